"""judderd and apps while nothing renders. Trees of files stand in for GPUs."""

import contextlib
import itertools
import os
import pathlib
import time

import pytest

from harness import top
from harness.gpu_drivers import MODELS
from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.helper import Helper
from harness.idle import await_idle, context_switches, idle_metrics, is_idle
from harness.programs import JUDDERD, SOURCE, wait_until
from harness.service import Notifications
from harness.storage import incidents
from harness.tracer import PROGRAMS, Tracer, snapshot, wait_for_producers

needs_sources = pytest.mark.skipif(not (built_with("WITH_SYSFS") and built_with("WITH_FDINFO")),
                                   reason="built without sysfs or fdinfo")

AMD = MODELS["amdgpu"]
CLOCK = f"GPU clock ({AMD.label})"
GAME = 4000001
SECOND = 10**9


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def await_feedings(systemd, count):
    """Close the socket afterwards: judderd would wait once ten messages lie unread."""
    while count > 0:
        count -= "WATCHDOG" in systemd.next()


class Machine:
    """An idle GPU, and a client of it that does nothing."""

    def __init__(self, sandbox, **power):
        self.sandbox = sandbox
        self.tree = GpuTree(sandbox.directory / "root")
        self.card = AMD.add_to(self.tree, changes={"device/gpu_metrics": idle_metrics()}, **power)
        self.set_work(0)
        self.env = {"JUDDER_GPU_ROOT": str(self.tree.root)}

    def set_work(self, ns):
        self.tree.put(GAME, 5, fdinfo(driver="amdgpu", pdev=PDEV, engine_gfx=f"{ns} ns",
                                      memory_vram="4 KiB"))

    def set_metrics(self, **changes):
        self.tree.write(f"{self.card}/device/gpu_metrics", idle_metrics(**changes))

    def start(self, idle_period, more="", sources="sysfs, fdinfo"):
        self.daemon = self.sandbox.start_daemon(
            f"[session default]\nsources = {sources}\nidle_period = {idle_period}\n{more}",
            env=self.env)
        await_idle(self.sandbox)

    def samples(self, since=0, **wanted):
        return snapshot(self.sandbox).counters.where(ts=lambda ts: ts > since, **wanted)

    def await_full_rate(self, since, **wanted):
        def has_close_readings():
            times = sorted(set(self.samples(since, **wanted).column("ts")))
            return any(later - earlier < SECOND for earlier, later in zip(times, times[2:]))
        wait_until(has_close_readings, f"readings at the full rate: {wanted}")


@needs_sources
def test_a_frame_top_and_a_session_each_end_idleness_without_waiting_for_a_beat(sandbox):
    machine = Machine(sandbox)
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    machine.start("1h")
    assert "every 1 h" in sandbox.judder("status").stdout

    since = now()
    app.frame(0, 0)
    machine.await_full_rate(since, name=CLOCK)
    machine.await_full_rate(since, pid=GAME, unit="bytes")
    await_idle(sandbox)

    watcher = top.Stream(sandbox)
    assert not is_idle(sandbox)
    watcher.until(lambda line: line["gpus"])
    sandbox.judder("start", "asked")
    watcher.process.kill()
    since = now()
    machine.set_metrics(gfxclk=500)
    wait_until(lambda: machine.samples(since + 4 * SECOND, name=CLOCK, value=500), "a late sample")
    assert not is_idle(sandbox)


@needs_sources
@pytest.mark.parametrize("is_helped", [False, True])
def test_a_clients_work_is_noticed_at_a_beat_and_none_of_it_is_lost(sandbox, is_helped):
    if is_helped and not built_with("WITH_HELPER"):
        pytest.skip("built without the helper")
    machine = Machine(sandbox)
    with Helper(sandbox, env=machine.env) if is_helped else contextlib.nullcontext():
        machine.start("2s", sources="fdinfo")
        since = now()
        wait_until(lambda: machine.samples(since + 2 * SECOND, unit="bytes"), "a second beat")
        assert len(machine.samples(since, unit="bytes")) <= 8 + (now() - since) / (2 * SECOND)

        since = now()
        machine.set_work(20_000_000)
        machine.await_full_rate(since, unit="bytes")
        busy = machine.samples(unit="%")
        machine.daemon.stop()
    assert not any(sample.gap for sample in busy[:-1])
    assert sum(a.value / 100 * (b.ts - a.ts) for a, b in itertools.pairwise(busy)) == pytest.approx(
        20_000_000, rel=1e-3)
    assert ("through the helper" in machine.daemon.log()) == is_helped
    assert "without the helper" not in machine.daemon.log()


@needs_sources
def test_heat_fires_its_trigger_and_the_watchdog_is_fed(sandbox):
    machine = Machine(sandbox)
    with Notifications(sandbox) as systemd:
        machine.env.update(systemd.env, WATCHDOG_USEC="3000000")
        machine.start("1s", '[trigger hot]\nwhen = counter "GPU temperature" > 90\nafter = 0\n')
        await_feedings(systemd, 4)
    assert is_idle(sandbox)
    machine.set_metrics(edge=95)
    (incident,) = wait_until(lambda: incidents(sandbox), "the trigger")
    assert incident["trigger"] == "hot"


def test_apps_and_the_watchdog_do_not_wait_for_a_beat(sandbox):
    """By the log, since asking the daemon for its status would make it look."""
    triggers = {"called": "", "hang": "when = unfinished_frame > 8s",
                "died": "when = producer_died"}
    with Notifications(sandbox) as systemd:
        daemon = sandbox.start_daemon(
            "[session default]\nsources = none\nidle_period = 1h\n"
            + "".join(f"[trigger {name}]\nafter = 0\n{when}\n" for name, when in triggers.items()),
            env={**systemd.env, "WATCHDOG_USEC": "1000000"})
        app = Tracer(sandbox)
        app.spans(1)
        await_feedings(systemd, 8)
    await_idle(sandbox)
    for name, cause in [("called", lambda: app.trigger("called")),
                        ("hang", lambda: app.frame_begin(0)), ("died", app.process.kill)]:
        cause()
        wait_until(lambda: f"trigger '{name}' fired" in daemon.log(), name)


@needs_sources
@pytest.mark.skipif(not built_with("WITH_HELPER"), reason="built without the helper")
def test_a_lost_helper_is_looked_for_once_idleness_ends(sandbox):
    machine = Machine(sandbox)
    with Helper(sandbox, env=machine.env) as helper:
        machine.start("1h", sources="fdinfo")
        daemon = machine.daemon
        wait_until(lambda: "through the helper" in daemon.log(), "the helper")
        helper.kill()
    wait_until(lambda: "without the helper" in daemon.log(), "its loss")
    with Helper(sandbox, env=machine.env):
        sandbox.judder("start", "asked", "--sources", "none")
        wait_until(lambda: daemon.log().count("through the helper") == 2, "its return")
        daemon.stop()


@needs_sources
def test_a_gpu_that_wakes_to_work_is_noticed_by_its_own_counters(sandbox):
    """It can sleep, so it is read only just after it has woken, and in rare looks."""
    machine = Machine(sandbox, status="suspended", control="auto", delay_ms=3_600_000)
    machine.start("2s", sources="sysfs")
    since = now()
    machine.set_metrics(gfx_activity=80)
    machine.tree.write(f"{machine.card}/device/power/runtime_status", "active")
    machine.await_full_rate(since, name=CLOCK, gap=False)
    assert not is_idle(sandbox)


@pytest.mark.parametrize("keys, period", [
    ("", "10s"), ("sample_period = 50ms", "0"), ("idle_period = 0", "0"),
    ("sample_period = 50ms\nidle_period = 5s", "5s"),
    ("idle_period = 5s\nsample_period = 50ms", "5s")])
def test_a_rate_that_is_named_holds_unless_the_idle_one_is_named_too(sandbox, keys, period):
    config = sandbox.directory / "judder.conf"
    config.write_text((SOURCE / "conf/judder.conf").read_text())
    (sandbox.directory / "judder.conf.d").mkdir()
    (sandbox.directory / "judder.conf.d/own.conf").write_text(f"[session default]\n{keys}\n")
    assert f"\nidle_period = {period}\n" in sandbox.run(
        JUDDERD, "--config", config, "--check-config").stdout


@pytest.mark.parametrize("period", ["999ms", "61m"])
def test_an_idle_period_out_of_range_is_refused(sandbox, period):
    config = sandbox.directory / "judder.conf"
    config.write_text(f"[session default]\nidle_period = {period}\n")
    assert "1s to 1h" in sandbox.run(JUDDERD, "--config", config, "--check-config", status=1).stderr


def is_watching(pid, directory):
    """Whether the process has an inotify watch on it."""
    with contextlib.suppress(FileNotFoundError):
        return any(f" ino:{directory.stat().st_ino:x} " in info.read_text()
                   for info in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir())


def is_asleep(pid):
    return all(") S " in stat.read_text()
               for stat in pathlib.Path(f"/proc/{pid}/task").glob("*/stat"))


def test_an_app_sleeps_until_there_is_a_daemon_and_again_after_it(sandbox):
    sandbox.runtime = sandbox.directory / "deep/down/run"
    sandbox.env["JUDDER_RUNTIME_DIR"] = str(sandbox.runtime)
    sandbox.runtime.parent.parent.mkdir()
    app = Tracer(sandbox, env={"MALLOC_PERTURB_": "254"})  # as if its heap had been used
    app.spans(1)
    wait_until(lambda: is_watching(app.pid, sandbox.directory / "deep"), "the app to watch")

    def stays_asleep():
        before = context_switches(app.pid)
        time.sleep(1.2)  # longer than between two attempts to connect
        return is_asleep(app.pid) and context_switches(app.pid) == before
    wait_until(stays_asleep, "the app to stay asleep")

    sandbox.runtime.parent.mkdir()
    daemon = sandbox.start_daemon()
    wait_for_producers(sandbox, 1)
    wait_until(lambda: not is_watching(app.pid, sandbox.runtime), "the app to stop watching")
    daemon.kill()
    wait_until(lambda: is_watching(app.pid, sandbox.runtime), "the app to watch again")
    sandbox.start_daemon()
    wait_for_producers(sandbox, 1)
    app.exit()


def test_an_app_joins_though_its_folder_was_replaced(sandbox):
    """The kernel tells of a folder's own removal only once nobody has it open."""
    folders = linked, held, moved = [sandbox.directory / name / "in/run"
                                     for name in ("linked", "held", "moved")]
    (sandbox.directory / "target").mkdir()
    linked.parents[1].symlink_to("target")
    apps = []
    for folder in folders:
        folder.mkdir(parents=True)
        apps.append(Tracer(sandbox, env={"JUDDER_RUNTIME_DIR": str(folder)}))
        apps[-1].spans(1)
    for app, folder in zip(apps[1:], [held, moved]):
        wait_until(lambda: is_watching(app.pid, folder) and is_asleep(app.pid), "the app to watch")

    with contextlib.ExitStack() as stack:
        stack.callback(os.close, os.open(held, os.O_DIRECTORY))
        held.rmdir()
        moved.parents[1].rename(sandbox.directory / "away")
        linked.parents[1].unlink()
        for folder in folders:
            folder.mkdir(parents=True)
            sandbox.env["JUDDER_RUNTIME_DIR"] = str(folder)
            daemon = sandbox.start_daemon("[session default]\nsources = none\n")
            wait_for_producers(sandbox, 1)
            daemon.stop()
    for app in apps:
        app.exit()


def test_a_busy_folder_does_not_keep_a_waiting_app_busy(sandbox):
    app = Tracer(sandbox, env={"JUDDER_RUNTIME_DIR": str(sandbox.directory / "missing")})
    app.spans(1)
    wait_until(lambda: is_watching(app.pid, sandbox.directory), "the app to watch")
    since, (before, _) = now(), context_switches(app.pid)
    for number in range(300):
        (sandbox.directory / f"other-{number}").touch()
        time.sleep(0.001)
    assert context_switches(app.pid)[0] - before <= 20 + 100 * (now() - since) / SECOND
    app.exit()


def test_an_app_that_cannot_watch_keeps_trying(sandbox):
    log = sandbox.directory / "calls"
    app = Tracer(sandbox, "strace", "-f", "-o", log, "-e", "trace=inotify_init1", "-e",
                 "inject=inotify_init1:error=EMFILE", PROGRAMS / "tracer",
                 env={"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"})
    app.spans(1)
    wait_until(lambda: "EMFILE" in log.read_text(), "the app to be refused")
    sandbox.start_daemon()
    wait_for_producers(sandbox, 1)
    app.exit()
