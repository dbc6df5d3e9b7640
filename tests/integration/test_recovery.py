"""After judderd is killed, the next one saves what the rings held."""

import json
import os
import random
import shutil
import signal
import struct
import time
import zlib

import pytest

from harness.programs import JUDDERD, TIMEOUT, wait_until
from harness.tracer import Tracer, check_account, events_in, snapshot, wait_for_producers
from harness.traces import Trace, judge

CONFIG = "[session default]\nbuffer = 1M\nsources = none\n"
PAGE = 4096
# Offsets in the header of trace/ring/format.h.
VERSION, CHECKSUM, BOOT_ID, STARTED, HEADER_END = 8, 20, 24, 128, 152
REPORT = "from before a crash: "
DAY_NS = 86400 * 10**9


def rings(sandbox):
    return sorted(os.listdir(sandbox.runtime / "rings"))


def incidents(sandbox):
    return json.loads(sandbox.judder("incidents", "--json").stdout)["incidents"]


def saved(sandbox):
    return [Trace(path) for path in sorted(sandbox.state.glob("snapshots/*.pftrace"))]


def marks(trace):
    return trace.instants.where(category="gfx").column("name")


def mark_and_kill(sandbox, daemon, name):
    app = Tracer(sandbox)
    app.instant(name)
    app.exit()
    sandbox.status()  # which drains it
    daemon.kill()


def await_reports(sandbox, daemon, count=1):
    wait_until(lambda: daemon.log().count(REPORT) >= count, "the recovery")
    sandbox.status()  # by then it has also dealt with the file
    return daemon


def restart(sandbox, config=CONFIG, reports=1, **options):
    return await_reports(sandbox, sandbox.start_daemon(config, **options), reports)


class Crash:
    """The ring of a killed daemon, with four events for each of the counts."""

    def __init__(self, sandbox, *counts):
        daemon = sandbox.start_daemon(CONFIG)
        self.app = Tracer(sandbox)
        self.app.paced_spans(counts[0])
        for count in counts[1:]:
            sandbox.judder("snapshot", "-o", "ends-the-chunk.pftrace")
            self.app.paced_spans(count)
        self.app.exit()
        self.wall_ns = time.time_ns()
        daemon.kill()
        self.ring = sandbox.runtime / "rings/default.ring"

    def patch(self, offset, data):
        with self.ring.open("r+b") as file:
            os.pwrite(file.fileno(), data, offset)

    def seal(self):
        self.patch(CHECKSUM, bytes(4))
        self.patch(CHECKSUM, struct.pack("I", zlib.crc32(self.ring.read_bytes()[:HEADER_END])))

    def make_it_an_earlier_releases(self):
        self.patch(CHECKSUM, bytes(4))
        self.patch(STARTED, bytes(HEADER_END - STARTED))


@pytest.fixture
def crash(sandbox):
    """4,000 events, in two chunks of two pages."""
    return Crash(sandbox, 500, 500)


@pytest.fixture
def long_crash(sandbox):
    """40,000 events, in chunks of eight pages. They take long to check."""
    return Crash(sandbox, 10_000)


def test_every_ring_is_saved_and_the_app_rejoins(sandbox):
    daemon = sandbox.start_daemon(CONFIG)
    sandbox.judder("start", "small.one", "--buffer", "64K", "--sources", "none")
    app = Tracer(sandbox)
    app.begin("still open")
    app.mixed(2000, "paced")
    live = [snapshot(sandbox, name) for name in ["default", "small.one"]]
    daemon.kill()

    restart(sandbox, reports=2)
    for before, after in zip(live, saved(sandbox), strict=True):
        assert check_account(after, app.pid, 20_001) == before.accounts.one(pid=app.pid)
        assert ([(s.name, s.ts, s.dur) for s in after.slices]
                == [(s.name, s.ts, s.dur) for s in before.slices])
        assert after.clocks[0] == before.clocks[0]
    assert live[1].accounts.one(pid=app.pid).overwritten > 0
    assert {(i["kind"], i["session"], i["detail"]) for i in incidents(sandbox)} == {
        ("recovered", name, "judderd did not stop cleanly") for name in ["default", "small.one"]}
    assert rings(sandbox) == ["default.ring"]

    wait_for_producers(sandbox, 1)
    wait_until(app.enabled, "the app to get its categories")
    app.instant("rejoined")
    assert marks(snapshot(sandbox)) == ["rejoined"]


def test_the_watchdogs_signal_leaves_the_ring_too(sandbox):
    daemon = sandbox.start_daemon(CONFIG, wrapper=["prlimit", "--core=0"])
    app = Tracer(sandbox)
    app.paced_spans(1)
    daemon.process.send_signal(signal.SIGABRT)
    daemon.process.wait(TIMEOUT)
    restart(sandbox)
    assert check_account(saved(sandbox)[0], app.pid, 4).kept == 4


def test_perfetto_reads_a_recovered_snapshot(sandbox, long_crash):
    long_crash.patch(11 * PAGE + 100, b"damage")
    restart(sandbox)
    judge(incidents(sandbox)[0]["path"])


def test_events_that_the_app_dropped_are_in_the_account(sandbox):
    daemon = sandbox.start_daemon(CONFIG.replace("1M", "64K"))
    app = Tracer(sandbox)
    app.paced_spans(1)
    daemon.process.send_signal(signal.SIGSTOP)
    app.spans(500_000)
    daemon.process.send_signal(signal.SIGCONT)
    (live,) = sandbox.session()["producers"]
    daemon.kill()
    restart(sandbox)
    assert saved(sandbox)[0].accounts.one(pid=app.pid).dropped == live["events"]["dropped"] > 0


def test_a_clean_stop_and_an_empty_ring_give_no_snapshot(sandbox):
    daemon = sandbox.start_daemon(CONFIG)
    Tracer(sandbox).paced_spans(1)
    daemon.stop()
    assert os.listdir(sandbox.runtime) == []
    sandbox.start_daemon(CONFIG).kill()
    (sandbox.runtime / "rings/unborn.next").write_text("of a reload that was under way")
    assert "its ring held no events" in restart(sandbox).log()
    assert rings(sandbox) == ["default.ring"] and saved(sandbox) == []


def test_a_ring_of_an_earlier_release_is_saved(sandbox, crash):
    crash.make_it_an_earlier_releases()
    assert "damaged" not in restart(sandbox).log()
    (trace,) = saved(sandbox)
    check_account(trace, crash.app.pid, 4000)
    assert trace.clocks[-1].boottime == max(span.end for span in trace.slices)
    assert abs(trace.clocks[-1].realtime - crash.wall_ns) < TIMEOUT * 10**9


@pytest.mark.parametrize("has_clocks", [True, False])
def test_a_ring_of_another_boot_keeps_that_boots_time(sandbox, crash, has_clocks):
    then_ns = crash.wall_ns - 10 * DAY_NS
    crash.patch(BOOT_ID, b"00000000")
    if has_clocks:
        crash.patch(STARTED + 16, struct.pack("Q", then_ns))
        crash.seal()
    else:
        crash.make_it_an_earlier_releases()
        os.utime(crash.ring, ns=(then_ns, then_ns))
    restart(sandbox)
    (trace,), (incident,) = saved(sandbox), incidents(sandbox)
    check_account(trace, crash.app.pid, 4000)
    assert all(abs(clocks.realtime - then_ns) < TIMEOUT * 10**9 for clocks in trace.clocks)
    assert "in an earlier boot" in incident["detail"]
    assert round(incident["age_seconds"] / 86400) == 10


@pytest.mark.parametrize("offset, data, words", [
    (11 * PAGE + 100, b"damage", "6 pages unreadable, at least"),
    (9 * PAGE + 100, b"damage", "8 pages unreadable, at least"),
    (16 * PAGE, bytes(PAGE), "damaged: at least"),
    (9 * PAGE + 8, b"\xff" * 4, "8 pages unreadable, at least"),
], ids=["in a chunk", "at its head", "its end zeroed", "a wrong length"])
def test_a_damaged_chunk_costs_only_itself(sandbox, long_crash, offset, data, words):
    long_crash.patch(offset, data)
    daemon = restart(sandbox)
    (trace,) = saved(sandbox)
    account = check_account(trace, long_crash.app.pid, 40_000)
    detail = trace.instants.one(category="judder", name="incident").args["detail"]
    assert words in detail and detail.partition("damaged: ")[2] in daemon.log()
    lost = int(detail.split()[-3])
    # A begin that a later end repeats is no longer missing.
    assert 0 <= lost - account.overwritten <= 2 and 0 < lost < 20_000
    assert max(span.depth for span in trace.slices) == 1
    assert not trace.slices.where(dur=None)


@pytest.mark.parametrize("offset", [0, BOOT_ID, STARTED + 7])
def test_a_damaged_header_costs_no_event(sandbox, crash, offset):
    crash.patch(offset, b"\x7f")
    restart(sandbox)
    check_account(saved(sandbox)[0], crash.app.pid, 4000)
    assert incidents(sandbox)[0]["detail"].endswith("ly; its ring was damaged: no sound header")


def test_a_truncated_ring_gives_what_is_left(sandbox, long_crash):
    os.truncate(long_crash.ring, 12 * PAGE + 2000)
    restart(sandbox)
    assert 10_000 < events_in(saved(sandbox)[0], long_crash.app.pid) < 40_000
    assert incidents(sandbox)[0]["detail"].endswith("1 page unreadable, 244 pages cut off")


def test_files_that_are_no_rings_get_a_line_each_and_hold_up_nothing(sandbox, crash):
    folder = crash.ring.parent
    newer = bytearray(crash.ring.read_bytes())
    newer[VERSION] = 2
    (folder / "z-newer.ring").write_bytes(newer)
    (folder / "noise.ring").write_bytes(random.Random(1).randbytes(5 * PAGE))
    (folder / "a b.ring").touch()
    (folder / "link.ring").symlink_to(sandbox.directory / "judder.conf")
    os.mkfifo(folder / "fifo.ring")
    log = restart(sandbox, reports=6).log()
    for session, cause in [("z-newer", "it has format 2"), ("fifo", "it is not a regular file"),
                           ("noise", "it holds no readable event (no sound header, 4 pages"),
                           ("unknown", "it holds no readable event"), ("link", "Too many levels")]:
        assert f"'{session}' {REPORT}cannot recover its ring: {cause}" in log
    assert len(saved(sandbox)) == 1 and rings(sandbox) == ["default.ring", "unreadable"]
    assert (folder / "unreadable").read_bytes() == newer


def die_reading(sandbox, attempt):
    """Runs a daemon that is killed as it reads the first crash's ring."""
    if not shutil.which("strace") or sandbox.run("strace", "true", status=None).returncode != 0:
        pytest.skip("needs strace, and the right to trace")
    result = sandbox.run("strace", "-f", "-o", "/dev/null", "-e", "inject=pread64:signal=KILL",
                         "-P", sandbox.runtime / f"rings/1.{attempt}.default.left", JUDDERD,
                         "--config", "judder.conf", "--state-dir", sandbox.state, status=-9)
    assert "judderd: ready" in result.stderr


def test_a_kill_during_the_recovery_loses_nothing(sandbox, crash):
    for attempt in [1, 2]:
        die_reading(sandbox, attempt)
    restart(sandbox, reports=2)
    (trace,) = saved(sandbox)
    check_account(trace, crash.app.pid, 4000)


def test_a_death_between_the_save_and_the_removal_gives_one_snapshot(sandbox, crash):
    ring = crash.ring.read_bytes()
    restart(sandbox).stop()
    crash.ring.parent.mkdir()
    crash.ring.with_name("1.1.default.left").write_bytes(ring)
    log = restart(sandbox).log()
    (incident,) = incidents(sandbox)
    assert f"already saved as {incident['path']}" in log and rings(sandbox) == ["default.ring"]


def test_a_ring_that_kills_its_reader_is_given_up(sandbox, crash):
    for attempt in [1, 2, 3]:
        die_reading(sandbox, attempt)
    assert "died each of the 3 times" in restart(sandbox, reports=2).log()
    assert rings(sandbox) == ["default.ring", "unreadable"]


def test_a_ring_waits_for_a_disk_that_has_no_room(sandbox, crash):
    full = CONFIG + "[daemon]\nmin_free_space = 1000000G\n"
    for _ in range(3):  # as many as the deaths that it may take
        daemon = restart(sandbox, full)
        assert "will be tried again" in daemon.log() and "min_free_space" in daemon.log()
        daemon.stop()
    daemon = restart(sandbox, full)
    assert saved(sandbox) == []
    daemon.reload(CONFIG)
    await_reports(sandbox, daemon, 2)
    check_account(saved(sandbox)[0], crash.app.pid, 4000)
    assert rings(sandbox) == ["default.ring"]


def test_a_crash_loop_fills_neither_the_disk_nor_the_runtime_directory(sandbox):
    daemon = sandbox.start_daemon(CONFIG)
    for life in range(9):
        mark_and_kill(sandbox, daemon, f"life {life}")
        daemon = restart(sandbox)
    assert sorted(marks(trace) for trace in saved(sandbox)) == [[f"life {i}"] for i in range(5)]
    assert "5 recoveries within the hour" in daemon.log() and len(rings(sandbox)) == 3

    daemon.kill()  # its empty ring must not displace one with events
    shutil.rmtree(sandbox.state)  # and with it the count of crashes
    restart(sandbox, reports=2)
    assert sorted(marks(trace) for trace in saved(sandbox)) == [["life 5"], ["life 8"]]


def test_a_runtime_directory_with_room_for_one_ring_is_enough(sandbox, crash):
    if sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("needs to make a mount namespace")
    old = crash.ring.rename(sandbox.directory / "default.ring")
    (sandbox.directory / "big.conf").write_text("[session default]\nbuffer = 2M\n")
    # First a daemon whose ring cannot fit anyway, which must not take the old one with it.
    script = (f'mount -t tmpfs -o size=1500k none "$0" && cp --sparse=never {old} "$0" && '
              f'! "$1" --config big.conf --state-dir {sandbox.state} && exec "$@"')
    restart(sandbox, wrapper=["unshare", "--mount", "sh", "-c", script, crash.ring.parent])
    check_account(saved(sandbox)[0], crash.app.pid, 4000)
