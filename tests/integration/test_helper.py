"""judder-helper with the real daemon: its rights, its faults, and what it refuses."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import pathlib
import signal
import socket
import stat

import pytest

from harness import helper as wire
from harness.cli import NOBODY, copy_programs, needs_root
from harness.gpu_apps import App, StandInGpu
from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.helper import ACCOUNT, Helper, request, socket_of
from harness.programs import TIMEOUT, new_sandbox, wait_until
from harness.service import Notifications, SocketUnit
from harness.traces import Trace

pytestmark = pytest.mark.skipif(not built_with("WITH_HELPER") or not built_with("WITH_FDINFO"),
                                reason="built without the helper or fdinfo")

CONFIG = "[session default]\nsources = fdinfo\nidle_period = 0\n"
GAME = 4000001
CAP_DAC_OVERRIDE, CAP_SYS_PTRACE = 1 << 1, 1 << 19
OWN, HELPED = 1000, 2000
HELP_BEGINS = "fdinfo comes through the helper"


def source(sandbox):
    return next(s for s in sandbox.status()["sources"] if s["name"] == "fdinfo")


def await_helper(sandbox, **wanted):
    return wait_until(lambda: wanted.items() <= (now := source(sandbox))["helper"].items() and now,
                      f"the helper to be {wanted}")


def snapshot(sandbox):
    path = sandbox.directory / "now.pftrace"
    sandbox.judder("snapshot", "-o", path)
    return Trace(path)


def process_status(pid):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.split() for key, value in (line.split(":", 1) for line in lines)}


def tree_env(sandbox, resident, n_clients=1, n_regions=1):
    """A machine of its own for each process shows whose readings are in the trace."""
    tree = GpuTree(sandbox.directory / f"root{resident}")
    tree.add_gpu("i915")
    for number in range(n_clients):
        tree.put(GAME, number, fdinfo(number, **{f"resident_local{region}": resident
                                                 for region in range(n_regions)}))
    return {"JUDDER_GPU_ROOT": os.fspath(tree)}


def await_history(sandbox, *wanted):
    """Of the game's memory, with None for a gap."""
    def history():
        levels = snapshot(sandbox).counters.where(unit="bytes")
        return tuple(key for key, _ in itertools.groupby(
            None if level.gap else level.value for level in levels))

    assert wait_until(lambda: len(now := history()) >= len(wanted) and now, wanted) == wanted


def await_log(daemon, words, times=1):
    """For a long wait, this is cheaper than asking."""
    wait_until(lambda: daemon.log().count(words) >= times, f"judderd to log '{words}'")


def helper_finding(sandbox):
    findings = json.loads(sandbox.judder("doctor", "--json", status=None).stdout)["findings"]
    return next(finding for finding in findings if finding["topic"] == "helper")


@needs_root
def test_a_daemon_without_rights_gets_another_users_usage(sandbox):
    if not int(process_status("self")["CapEff"][0], 16) & CAP_SYS_PTRACE:
        pytest.skip("root lacks CAP_SYS_PTRACE here")
    gpu = StandInGpu(sandbox.directory)
    node = gpu.node("game", fdinfo(resident_local0=4096))
    display = gpu.node("display", fdinfo(8, resident_local0=8192))
    for path in (node, display):
        os.chown(path, ACCOUNT.pw_uid, -1)  # the stand-in reads it with O_NOATIME
    game = App(sandbox, f"os.open({str(node)!r}, os.O_RDONLY)", user=4321, group=4321)
    os.chown(socket_of(sandbox).parent, NOBODY["user"], -1)
    sandbox.state.mkdir()
    os.chown(sandbox.state, NOBODY["user"], -1)
    judderd = copy_programs(sandbox.directory / "bin").with_name("judderd")
    with display.open() as for_vblanks:
        daemon = sandbox.start_daemon(CONFIG, env={"JUDDER_GPU_ROOT": gpu.env["JUDDER_GPU_ROOT"]},
                                      executable=judderd, pass_fds=[for_vblanks.fileno()], **NOBODY)
    wait_until(lambda: "are left out: let judder-helper" in source(sandbox)["detail"], "a search")
    assert source(sandbox)["helper"]["state"] == "absent"

    with Helper(sandbox, client="nobody", env=gpu.env) as helper:
        await_log(daemon, HELP_BEGINS)
        wait_until(lambda: snapshot(sandbox).counters.where(
            pid=game.pid, value=4096, name=f"GPU local0 resident (i915 {PDEV})"), "its memory")
        assert not snapshot(sandbox).counters.where(pid=daemon.process.pid)
        assert "through the helper" in sandbox.judder("status").stdout
        assert helper_finding(sandbox)["state"] == "ok"

        assert int(process_status(daemon.process.pid)["CapPrm"][0], 16) == 0
        held = process_status(helper.process.pid)
        assert int(held["CapPrm"][0], 16) == CAP_DAC_OVERRIDE | CAP_SYS_PTRACE
        assert set(held["Uid"]) == {str(ACCOUNT.pw_uid)} and held["Groups"] == []
        assert set(held["Gid"]) == {str(ACCOUNT.pw_gid)} and held["NoNewPrivs"] == ["1"]
        door = helper.path.stat()
        assert (door.st_uid, stat.S_IMODE(door.st_mode)) == (NOBODY["user"], 0o600)

        busy_threads = helper.threads()
        sandbox.judder("stop", "default")
        wait_until(lambda: helper.threads() < busy_threads, "its source to stop")
    assert not helper.path.exists()


def its_coming_death_and_return_each_leave_a_gap(sandbox):
    socket_of(sandbox)
    daemon = sandbox.start_daemon(CONFIG, env=tree_env(sandbox, OWN))
    await_history(sandbox, OWN)
    env = tree_env(sandbox, HELPED)
    with Helper(sandbox, env=env) as helper:
        await_log(daemon, HELP_BEGINS)
        await_history(sandbox, OWN, None, HELPED)
        helper.kill()
    await_history(sandbox, OWN, None, HELPED, None, OWN)
    assert "without the helper, which has hung up" in daemon.log()
    fix = await_helper(sandbox, state="absent")["helper"]["fix"]
    assert fix in sandbox.judder("status").stdout and fix == helper_finding(sandbox)["fix"]

    with Helper(sandbox, env=env):
        await_log(daemon, HELP_BEGINS, times=2)
        await_history(sandbox, OWN, None, HELPED, None, OWN, None, HELPED)
        assert snapshot(sandbox).instants.one(name="helper lost").args["source"] == "fdinfo"


def a_frozen_one_leaves_a_gap_from_its_last_reading(sandbox):
    with Helper(sandbox, env=tree_env(sandbox, HELPED)) as helper:
        daemon = sandbox.start_daemon(CONFIG, env=tree_env(sandbox, OWN))
        await_history(sandbox, HELPED)
        helper.process.send_signal(signal.SIGSTOP)
        await_log(daemon, "without the helper, which does not answer")
        await_helper(sandbox, state="failing", problem="does not answer")
        await_history(sandbox, HELPED, None, OWN)
        levels = snapshot(sandbox).counters.where(unit="bytes")
        assert levels.one(gap=True).ts - levels.where(value=HELPED)[-1].ts == pytest.approx(
            10**8, rel=0.01)
        helper.process.send_signal(signal.SIGCONT)
        await_log(daemon, HELP_BEGINS, times=2)
        await_history(sandbox, HELPED, None, OWN, None, HELPED)


def work_that_one_process_sees_ends_the_others_rest(sandbox, witness):
    if not built_with("WITH_SYSFS"):
        pytest.skip("built without sysfs")
    tree = GpuTree(sandbox.directory / "root")
    # Reading xe's fdinfo wakes the GPU, and so does reading amdgpu's sysfs.
    card = tree.add_gpu("xe" if witness == "sysfs" else "amdgpu", control="auto", delay_ms=100)
    tree.write(f"{card}/device/gpu_busy_percent", 0)
    tree.write(f"{card}/device/tile0/gt0/gtidle/idle_residency_ms", 1)
    tree.write(f"{card}/device/tile0/gt0/gtidle/name", "gt0-rc")
    ticks = itertools.count(1)

    def work():
        tree.put(GAME, 5, fdinfo(driver="xe", resident_gtt=1) if witness == "sysfs" else
                 fdinfo(driver="amdgpu", engine_gfx=f"{next(ticks) * 10**7} ns"))

    def has_outlasted_a_rest():
        work()
        wanted = {"unit": "bytes"} if witness == "sysfs" else {"name": f"GPU busy (amdgpu {PDEV})"}
        track = snapshot(sandbox).counters.where(**wanted)
        runs = [list(run) for gap, run in itertools.groupby(track, lambda s: s.gap) if not gap]
        return any(run[-1].ts - run[0].ts > 1.5e9 for run in runs)

    work()
    env = {"JUDDER_GPU_ROOT": os.fspath(tree)}
    with Helper(sandbox, env=env):
        sandbox.start_daemon("[session default]\nsources = fdinfo, sysfs\n", env=env)
        wait_until(has_outlasted_a_rest, "the other source to read for longer than a GPU lingers")
        assert source(sandbox)["helper"]["state"] == "used"


def work_that_judderd_sees_ends_the_helpers_rest(sandbox):
    work_that_one_process_sees_ends_the_others_rest(sandbox, "sysfs")


def work_that_the_helper_sees_ends_judderds_rest(sandbox):
    work_that_one_process_sees_ends_the_others_rest(sandbox, "fdinfo")


SLOW = [its_coming_death_and_return_each_leave_a_gap,
        a_frozen_one_leaves_a_gap_from_its_last_reading,
        work_that_judderd_sees_ends_the_helpers_rest, work_that_the_helper_sees_ends_judderds_rest]


@pytest.fixture(scope="module")
def outcomes():
    """Those mostly wait for judderd's timers, which they can do side by side."""
    def play(scenario):
        with new_sandbox() as sandbox:
            scenario(sandbox)

    with concurrent.futures.ThreadPoolExecutor(len(SLOW)) as pool:
        return {scenario: pool.submit(play, scenario) for scenario in SLOW}


@pytest.mark.parametrize("scenario", SLOW)
def test_over_time(outcomes, scenario):
    outcomes[scenario].result()


def test_it_follows_the_shortest_period(sandbox):
    with Helper(sandbox, env=tree_env(sandbox, HELPED)):
        sandbox.start_daemon(CONFIG + "sample_period = 1h\n")
        await_history(sandbox, HELPED)
        sandbox.judder("start", "fine", "--sources", "fdinfo", "--sample-period", "5ms")
        wait_until(lambda: sandbox.session("fine")["events"]["written"] > 20, "many samples")


def test_judderd_logs_once_why_a_source_in_it_gives_nothing(sandbox):
    root = sandbox.directory / "empty"
    root.mkdir()
    with Helper(sandbox, env={"JUDDER_GPU_ROOT": os.fspath(root)}):
        daemon = sandbox.start_daemon(CONFIG)
        await_log(daemon, f"recording without fdinfo for now: cannot read {root}/proc")
        sandbox.judder("stop", "default")
        sandbox.judder("start", "again", "--sources", "fdinfo")
        wait_until(lambda: "cannot read" in source(sandbox)["detail"], "the same answer")
        assert daemon.log().count("recording without fdinfo") == 1


@pytest.mark.parametrize("answer, problem", [
    (wire.greeting(wire.VERSION + 1), "is of another version"),
    (wire.greeting() + b"\xff" * 64, "is of another version"),
    (b"", "has hung up"),
], ids=["newer", "garbled", "mute"])
def test_the_daemon_reads_by_itself_beside_a_strange_helper(sandbox, answer, problem):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(socket_of(sandbox)))
        listener.listen()
        listener.settimeout(TIMEOUT)
        daemon = sandbox.start_daemon(CONFIG, env=tree_env(sandbox, OWN))
        with listener.accept()[0] as connection:
            assert connection.recv(64) == request()
            connection.sendall(answer)
    await_history(sandbox, OWN)
    assert f"without the helper, which {problem}" in daemon.log()


def read_to_end(connection):
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(1 << 20):
            pass


def test_a_bad_request_ends_only_its_own_connection(sandbox):
    faults = {
        "another version": request(version=2),
        "request is unknown": request(verb=4),
        "idle period is out of range": request(verb=wire.SET_BEAT, ns=999_999_999),
        "source that this build lacks": request(subject=3),
        "sample period is out of range": request(ns=999_999),
        "in the future": request(verb=wire.NOTE_BUSY, ns=2**63),
        "a second source" if built_with("WITH_TRACEFS") else "lacks":
            request() + request(subject=wire.TRACEFS),
    }
    with Helper(sandbox, env=tree_env(sandbox, HELPED)) as helper:
        sandbox.start_daemon(CONFIG)
        for words, fault in faults.items():
            with helper.connect() as connection:
                connection.sendall(fault[:5])
                assert connection.recv(24) == wire.greeting()
                connection.sendall(fault[5:])
                read_to_end(connection)
            assert words in helper.log().splitlines()[-1]

        with contextlib.ExitStack() as stack:
            answers = [stack.enter_context(helper.connect()).recv(24) for _ in range(8)]
        assert answers == [wire.greeting()] * 7 + [b""]
        await_history(sandbox, HELPED)


def test_it_holds_little_for_a_daemon_that_does_not_read(sandbox):
    with Helper(sandbox, env=tree_env(sandbox, HELPED, n_clients=100, n_regions=16)) as helper:
        with helper.connect() as connection:
            connection.sendall(request(ns=10**6))
            wait_until(lambda: "does not read" in helper.log(), "it to give up")
            read_to_end(connection)


def test_an_activated_one_feeds_the_watchdog_and_ends_when_unused(sandbox):
    with Notifications(sandbox) as notes, SocketUnit(sandbox, ["helper.sock"]) as unit:
        path = socket_of(sandbox)
        sandbox.start_daemon(CONFIG)
        env = {**notes.env, **tree_env(sandbox, HELPED), "WATCHDOG_USEC": "100000"}
        with Helper(sandbox, env=env, **unit.passing()) as helper:
            assert (notes.next(), notes.next()) == ({"READY": "1"}, {"WATCHDOG": "1"})
            sandbox.judder("stop", "default")
            while notes.next() != {"STOPPING": "1"}:
                pass
            assert helper.process.wait(TIMEOUT) == 0
        assert path.exists()


def test_it_replaces_neither_a_live_socket_nor_a_file(sandbox):
    with Helper(sandbox) as helper:
        assert "in use" in sandbox.run(*wire.command(), status=1).stderr
        with helper.connect() as connection:
            assert connection.recv(24) == wire.greeting()
    helper.path.write_text("kept")
    sandbox.run(*wire.command(), status=1)
    assert helper.path.read_text() == "kept"


@needs_root
def test_a_missing_user_comes_with_the_fix(sandbox):
    socket_of(sandbox)
    result = sandbox.run(wire.HELPER, "--user", "no-such-user", status=1)
    assert "useradd --system no-such-user" in result.stderr
