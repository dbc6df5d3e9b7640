"""A daemon that is killed, or whose calls fail, while it saves."""

import concurrent.futures
import contextlib
import os
import pathlib
import random
import stat
import subprocess
import time
import zlib

import pytest

from harness.programs import JUDDER, SANITIZER_FLAGS, TIMEOUT, Sandbox, wait_until
from harness.protobuf import fields
from harness.storage import AT_ONCE, config, contents, cost, fill, fire, incidents, save, storage
from harness.tracer import freeze, thaw
from harness.traces import COMPRESSED, Trace

BUDGET = 512 * 1024
# The sanitizers make each start slow, and say nothing of a process that is killed.
KILLS = 20 if SANITIZER_FLAGS else 100
# Most of a kill is spent waiting, so they are shared among daemons that run side by side.
DEVICES = 4


def check_whole(path):
    """Every packet unpacks, and the last has the note that ends a snapshot."""
    label, *rest = (dict(fields(packet)) for _, packet in fields(path.read_bytes()))
    assert b"judder_version" in [zlib.decompress(packet[COMPRESSED]) for packet in rest][-1]


def sizes_being_written(pid, directory):
    descriptors = pathlib.Path(f"/proc/{pid}/fd").iterdir()
    return [link.stat().st_size for link in descriptors
            if os.readlink(link).startswith(f"{directory}/")
            and link.lstat().st_mode & stat.S_IWUSR]


def freeze_while_saving(process, directory, moments):
    """Tries seeded moments until the daemon has a snapshot open. Returns how much is written."""
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        time.sleep(moments.uniform(0, 0.02))
        freeze(process)
        if sizes := sizes_being_written(process.pid, directory):
            return max(sizes)
        thaw(process)
    pytest.fail("the daemon was never caught saving")


def kill_during_snapshots(sandbox, seed):
    """Returns how many files it checked, and the share of one that was written at each kill."""
    directory, moments = sandbox.state / "snapshots", random.Random(seed)
    seen, sizes = set(), []
    for _ in range(KILLS // DEVICES):
        daemon = sandbox.start_daemon(config(disk_budget=BUDGET))
        app = fill(sandbox, 4000)
        asker = sandbox.spawn("sh", "-c", 'while "$0" snapshot; do :; done', JUDDER,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        if moments.random() < 0.3:
            assert asker.stdout.readline()
        sizes.append(freeze_while_saving(daemon.process, directory, moments))
        daemon.kill()
        asker.communicate(timeout=TIMEOUT)
        app.exit()
        for path in set(directory.glob("*.pftrace")) - seen:
            check_whole(path)
            seen.add(path)

    daemon = sandbox.start_daemon(config(disk_budget=BUDGET))
    fill(sandbox, 4000)
    whole = save(sandbox).stat().st_size
    daemon.stop()
    assert cost(directory.iterdir()) <= BUDGET
    assert {path.suffix for path in directory.iterdir()} == {".pftrace"}
    return len(seen), [size / whole for size in sizes]


def test_every_file_is_whole_after_100_kills_during_snapshots(sandbox):
    def run_device(seed):
        (sandbox.directory / str(seed)).mkdir()
        with contextlib.closing(Sandbox(sandbox.directory / str(seed))) as device:
            return kill_during_snapshots(device, seed)

    with concurrent.futures.ThreadPoolExecutor(DEVICES) as pool:
        checked, shares = zip(*pool.map(run_device, range(DEVICES)))
    shares = sum(shares, [])
    assert sum(checked) > 0 and len(shares) == KILLS
    assert any(0 < share < 0.9 for share in shares), "no kill left a file half written"
    assert Trace(min(sandbox.directory.rglob("*.pftrace"))).instants.one(name="snapshot")


def attach_strace(sandbox, daemon, *options):
    log = sandbox.directory / "strace.log"
    tracer = sandbox.spawn("strace", "-f", "-y", "-o", log, "-p", daemon.process.pid, *options,
                           stderr=subprocess.PIPE)
    if "attached" not in tracer.stderr.readline():
        pytest.skip("needs to attach strace")
    return tracer, log


def start_with_full_budget(sandbox):
    daemon = sandbox.start_daemon(config(disk_budget="8K"))
    for _ in range(2):
        save(sandbox)
    return daemon, contents(sandbox.state / "snapshots")


# The state file comes first, with two syncs, one link and a plain rename.
@pytest.mark.parametrize("call, nth", [("fsync", 3), ("linkat", 2), ("renameat2", 1)])
def test_a_failure_in_the_last_steps_evicts_nothing(sandbox, call, nth):
    daemon, before = start_with_full_budget(sandbox)
    tracer, _ = attach_strace(sandbox, daemon, f"--inject={call}:error=EIO:when={nth}")
    assert "Input/output error" in sandbox.judder("snapshot", status=1).stderr
    assert contents(sandbox.state / "snapshots") == before
    tracer.terminate()
    tracer.wait(TIMEOUT)


@pytest.mark.parametrize("call, nth, is_saved", [("/^rename", 1, False), ("renameat2", 1, False),
                                                 ("fsync", 4, True)])
def test_the_next_start_tidies_up_after_a_kill_in_the_last_steps(sandbox, call, nth, is_saved):
    daemon, before = start_with_full_budget(sandbox)
    attach_strace(sandbox, daemon, f"--inject={call}:signal=KILL:when={nth}")
    sandbox.judder("snapshot", status=1)
    daemon.process.wait(TIMEOUT)
    assert len(list(sandbox.state.rglob("*"))) == 5

    sandbox.start_daemon(config(disk_budget="8K"))
    wait_until(lambda: storage(sandbox).get("files") == 2, "the count")
    assert len(list(sandbox.state.rglob("*"))) == 4
    assert (contents(sandbox.state / "snapshots") != before) == is_saved


def test_the_event_loop_leaves_the_disk_to_other_threads(sandbox):
    daemon = sandbox.start_daemon(config("[trigger tap]\n" + AT_ONCE, disk_budget="8K"))
    tracer, log = attach_strace(sandbox, daemon, "--trace=%file,%desc", "--string-limit=0")
    for _ in range(2):
        save(sandbox)
        fire(sandbox, "tap")
    assert len(incidents(sandbox)) == 2
    tracer.terminate()
    tracer.wait(TIMEOUT)
    threads = {int(line.split()[0]) for line in log.read_text().splitlines()
               if str(sandbox.state) in line}
    assert threads and daemon.process.pid not in threads
