"""The sources in the real daemon. A tree of files stands in for the GPU; tests/vm has vblank."""

import glob
import itertools
import pathlib
import time

import pytest

from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.programs import JUDDERD, wait_until
from harness.scene import report_of
from harness.traces import Trace, judge

pytestmark = pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")

BUSY = f"GPU render busy (i915 {PDEV})"
MEMORY = f"GPU local0 resident (i915 {PDEV})"
MIB = 1 << 20
GAME, SHELL = 4000001, 4000002
CONFIG = "[session default]\nsources = fdinfo\n[session plain]\nsources = none\n"


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def source(sandbox, name):
    return next(source for source in sandbox.status()["sources"] if source["name"] == name)


class Gpu:
    """A daemon that watches a game and an idle shell."""

    def __init__(self, sandbox, config=CONFIG):
        self.sandbox = sandbox
        self.tree = GpuTree(sandbox.directory / "root")
        self.tree.put(SHELL, 9, fdinfo(3, engine_render="77 ns"), "shell")
        self.daemon = sandbox.start_daemon(config, env={"JUDDER_GPU_ROOT": str(self.tree.root)})

    def set_game(self, busy_ns, resident_mib):
        self.tree.put(GAME, 5, fdinfo(engine_render=f"{busy_ns} ns",
                                      resident_local0=f"{resident_mib} MiB"))

    def snapshot(self, session="default"):
        path = self.sandbox.directory / f"{session}.pftrace"
        self.sandbox.judder("snapshot", session, "-o", path)
        return path

    def await_sample(self, session="default", **wanted):
        wait_until(lambda: Trace(self.snapshot(session)).counters.where(**wanted), str(wanted))


@pytest.fixture
def gpu(sandbox):
    return Gpu(sandbox)


def test_busy_lies_over_the_work_that_it_counted(gpu):
    work_ns = 2_000_000
    gpu.set_game(10**12, 1)
    gpu.await_sample(pid=GAME, name=BUSY)
    before = now()
    gpu.set_game(10**12 + work_ns, 2)
    after = now()
    gpu.await_sample(pid=GAME, name=MEMORY, value=2 * MIB)
    seen = now()
    gpu.await_sample(pid=GAME, name=MEMORY, ts=lambda ts: ts > seen)

    counters = Trace(gpu.snapshot()).counters
    samples = counters.where(pid=GAME, name=BUSY)
    ((busy, following),) = [pair for pair in itertools.pairwise(samples) if pair[0].value]
    assert busy.ts < after and before < following.ts
    assert busy.value / 100 * (following.ts - busy.ts) == pytest.approx(work_ns, rel=1e-3)
    assert (busy.process.name, busy.unit, busy.category) == ("game", "%", "gpu")
    # A level starts at the reading that ends the interval.
    assert counters.where(name=MEMORY, value=2 * MIB)[0].ts == following.ts

    # Idle time is a measured zero, and only the end is unknown.
    for rows in (samples, counters.where(pid=SHELL)):
        assert rows.column("gap") == [False] * (len(rows) - 1) + [True]
    assert {(s.process.name, s.value) for s in counters.where(pid=SHELL)} == {("shell", 0)}


def test_the_reports_mean_gives_back_the_work(gpu):
    work_ns = 10**7
    gpu.set_game(10**12, 1)
    gpu.await_sample(pid=GAME, name=BUSY)
    gpu.set_game(10**12 + work_ns, 1)
    gpu.await_sample(pid=GAME, name=BUSY, value=lambda value: value > 0)
    path = gpu.snapshot()
    samples = Trace(path).counters.where(pid=GAME, name=BUSY)
    busy = report_of(gpu.sandbox, path)["counters"][f"{BUSY} (game, pid {GAME})"]
    assert busy["avg"] / 100 * (samples[-1].ts - samples[0].ts) == pytest.approx(work_ns, rel=1e-3)
    assert (busy["unit"], busy["max"]) == ("%", max(samples.column("value")))


def test_memory_is_unknown_once_the_client_has_gone(gpu):
    gpu.set_game(0, 64)
    gpu.await_sample(pid=GAME, name=BUSY)
    assert source(gpu.sandbox, "fdinfo")["detail"].startswith("2 GPU clients")
    exited = now()
    gpu.tree.exit(GAME)
    gpu.await_sample(pid=GAME, name=MEMORY, gap=True)

    *held, last = Trace(gpu.snapshot()).counters.where(name=MEMORY)
    assert {(s.value, s.unit, s.gap) for s in held} == {(64 * MIB, "bytes", False)}
    assert last.gap and last.ts > exited


def test_perfetto_sees_the_same(gpu):
    gpu.set_game(0, 64)
    gpu.await_sample(pid=GAME, name=BUSY)
    assert set(judge(gpu.snapshot()).counters.where(pid=GAME).column("name")) == {BUSY, MEMORY}


def test_a_session_gets_only_its_sources(gpu):
    gpu.await_sample(pid=SHELL)
    assert Trace(gpu.snapshot("plain")).counters == []


def test_a_later_session_gets_a_level_that_has_not_changed(gpu):
    gpu.set_game(0, 64)
    gpu.await_sample(name=MEMORY)
    gpu.sandbox.judder("start", "later")
    gpu.await_sample("later", name=MEMORY, value=64 * MIB)


def test_sessions_share_reads_and_each_has_its_own_period(sandbox):
    work_ns, period_ns = 200_000, 200_000_000
    gpu = Gpu(sandbox, "[session default]\nsources = fdinfo\nsample_period = 200ms\n")
    gpu.set_game(10**12, 1)
    sandbox.judder("start", "fast", "--sources", "fdinfo", "--sample-period", "1ms")
    assert {session["name"]: session["sample_period_seconds"]
            for session in sandbox.status()["sessions"]} == {"default": 0.2, "fast": 0.001}
    gpu.await_sample("fast", pid=GAME, name=BUSY)
    start = now()
    gpu.set_game(10**12 + work_ns, 1)
    wait_until(lambda: now() > start + 4 * period_ns, "four periods to pass")
    gpu.await_sample("fast", pid=GAME, name=BUSY, value=lambda value: value > 0)
    slow, fast = (Trace(gpu.snapshot(name)).counters for name in ("default", "fast"))

    for counters in (slow, fast):
        pairs = itertools.pairwise(counters.where(pid=GAME, name=BUSY))
        assert sum(a.value / 100 * (b.ts - a.ts) for a, b in pairs) == pytest.approx(
            work_ns, rel=1e-2)
    slow_times, fast_times = (
        counters.where(name=MEMORY, ts=lambda ts: start < ts <= start + 3 * period_ns).column("ts")
        for counters in (slow, fast))
    assert 1 <= len(slow_times) <= 4 and len(fast_times) > 4 * len(slow_times)
    assert set(slow_times) < set(fast_times)


def test_a_long_period_starts_at_once_and_a_snapshot_has_all_of_it(sandbox):
    gpu = Gpu(sandbox)
    gpu.set_game(0, 64)
    sandbox.judder("start", "slow", "--sources", "fdinfo", "--sample-period", "1h")
    gpu.await_sample("slow", name=MEMORY, value=64 * MIB)
    gpu.set_game(10**6, 64)
    gpu.await_sample("slow", pid=GAME, name=BUSY, value=lambda value: value > 0)


@pytest.mark.parametrize("value, message", [
    ("0", "1ms to 1h"), ("999us", "1ms to 1h"), ("2h", "1ms to 1h"), ("10Hz", "such as 250ms")])
def test_a_bad_period_is_refused_with_the_rule(sandbox, value, message):
    assert message in sandbox.judder("start", "x", "--sample-period", value, status=2).stderr
    config = sandbox.directory / "bad.conf"
    config.write_text(f"[session x]\nsample_period = {value}\n")
    refusal = sandbox.run(JUDDERD, "--check-config", "--config", config, status=1).stderr
    assert "bad.conf:2" in refusal and message in refusal


def test_a_source_runs_only_while_a_session_uses_it(sandbox):
    gpu = Gpu(sandbox, "[session plain]\nsources = none\n")

    def has_thread():
        tasks = pathlib.Path(f"/proc/{gpu.daemon.process.pid}/task")
        return "fdinfo" in sandbox.run("sh", "-c", f"cat {tasks}/*/comm", status=None).stdout

    for _ in range(2):
        assert not source(sandbox, "fdinfo")["running"]
        sandbox.judder("start", "extra")
        gpu.await_sample("extra", pid=SHELL)
        assert has_thread()
        sandbox.judder("stop", "extra")
        wait_until(lambda: not has_thread(), "the source's thread to end")


def test_a_wrong_root_is_named(sandbox):
    sandbox.start_daemon(env={"JUDDER_GPU_ROOT": str(sandbox.directory / "nowhere")})
    status = source(sandbox, "fdinfo")
    assert not status["available"]
    assert "nowhere/proc" in status["detail"] and "JUDDER_GPU_ROOT" in status["detail"]


@pytest.mark.skipif(bool(glob.glob("/sys/class/drm/card*") + glob.glob("/sys/class/accel/*")),
                    reason="this machine has a GPU")
def test_without_a_gpu_each_source_says_so_once(sandbox, daemon):
    sources = sandbox.status()["sources"]
    assert sources
    for status in sources:
        assert status["running"] and not status["available"]
        assert status["detail"].startswith("this machine has no")
        assert daemon.log().count(f"{status['name']} for now: {status['detail']}\n") == 1
