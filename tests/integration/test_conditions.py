"""Each kind of `when`, in the real daemon. tests/unit/live/ has their rules in detail."""

import json
import shutil
import signal

import pytest

from harness.gpu_drivers import HWMON, MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import wait_until
from harness.tracer import PROGRAMS, Tracer, freeze, wait_for_producers

needs_sysfs = pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")


def start(sandbox, sources="none", env=None, **triggers):
    """Each trigger is its `when`, and any further keys on further lines."""
    return sandbox.start_daemon(
        f"[session default]\nsources = {sources}\nsample_period = 20ms\n" + "".join(
            f"[trigger {name}]\nafter = 0\nwhen = {when}\n" for name, when in triggers.items()),
        env=env)


def firings(sandbox):
    return {trigger["name"]: trigger["fired"]
            for trigger in sandbox.status()["triggers"] if trigger["when"]}


def await_firing(sandbox, daemon, name):
    """By the log, since asking the daemon for its status would make it look."""
    line = wait_until(lambda: next((line for line in daemon.log().splitlines()
                                    if f"trigger '{name}' fired" in line), None), name)
    return line.partition(" fired")[2]


def test_live_verdicts_are_those_of_the_report(sandbox):
    start(sandbox, missed="missed_frames > 0 in 1ms", long="frame_time > 15ms")
    app = Tracer(sandbox)
    app.uneven_frames(120)
    sandbox.judder("snapshot", "-o", "all.pftrace")
    report = sandbox.judder("report", "all.pftrace", "--format", "json")
    metrics = json.loads(report.stdout)["metrics"]
    expected = {"missed": metrics["frames_delayed"]["values"][0],
                "long": sum(ms > 15 for ms in metrics["frame_time"]["values"])}
    assert min(expected.values()) > 0 and metrics["idle_time"]["values"]
    assert firings(sandbox) == expected


def test_filters_choose_apps_and_surfaces(sandbox):
    start(sandbox, any="cpu_time > 1ns", named="cpu_time > 1ns\napp = kiosk, nav*\nsurface = m?p",
          other_app="cpu_time > 1ns\napp = tracer", other_surface="cpu_time > 1ns\nsurface = ma")
    app = Tracer(sandbox, shutil.copy(PROGRAMS / "tracer", sandbox.directory / "navigator"))
    app.frame_submit(app.frame_begin(0))
    wait_until(lambda: firings(sandbox)["any"], "the frame")
    assert firings(sandbox) == {"any": 1, "named": 1, "other_app": 0, "other_surface": 0}


@pytest.mark.parametrize("where", ["not submitted", "still in its swap"])
def test_a_frame_that_never_finishes_fires_once(sandbox, where):
    daemon = start(sandbox, hang="unfinished_frame > 200ms\napp = stuck",
                   finished="unfinished_frame > 30s")
    app = Tracer(sandbox, shutil.copy(PROGRAMS / "tracer", sandbox.directory / "stuck"))
    if where == "not submitted":
        app.frame_begin(0)
    else:
        app.frame_into_swap()
    freeze(app.process)
    assert f"for stuck: frame 1 {where} after" in await_firing(sandbox, daemon, "hang")
    assert firings(sandbox) == {"hang": 1, "finished": 0}


def test_every_long_span_fires_on_the_quick_path_too(sandbox):
    daemon = start(sandbox, quick="span inner >= 1ns", slow='span "half *" > 30ms',
                   short="span * > 1h")
    app = Tracer(sandbox)
    sandbox.judder("start", "second")
    app.spans(500)
    app.cpu_span()
    assert "span half asleep took" in await_firing(sandbox, daemon, "slow")
    assert firings(sandbox) == {"quick": 500, "slow": 1, "short": 0}


def test_an_apps_level_holds_without_further_samples(sandbox):
    daemon = start(sandbox, leak="counter textures > 100 for 100ms", long="counter tex* > 1 for 1h")
    app = Tracer(sandbox)
    app.level(150)
    assert "for tracer: textures at 150 for" in await_firing(sandbox, daemon, "leak")
    assert firings(sandbox) == {"leak": 1, "long": 0}


def test_a_new_trigger_sees_the_levels_that_are_still_recorded(sandbox):
    daemon = start(sandbox)
    app = Tracer(sandbox)
    app.level(150)
    wait_until(lambda: sandbox.session()["events"]["written"], "the level")
    config = sandbox.directory / "judder.conf"

    def reload_with(text):
        count = daemon.log().count("reloaded the config")
        config.write_text(config.read_text() + text)
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: daemon.log().count("reloaded the config") > count, "the reload")

    reload_with("[trigger leak]\nwhen = counter textures > 100 for 10ms\n")
    assert "textures at 150 for" in await_firing(sandbox, daemon, "leak")
    reload_with("[session default]\ncategories = -gfx\n")
    reload_with("[trigger stale]\nwhen = counter textures > 100\n")
    assert firings(sandbox) == {"leak": 1, "stale": 0}


@needs_sysfs
def test_a_hot_gpu_fires(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    card = MODELS["amdgpu without gpu_metrics"].add_to(tree)
    daemon = start(sandbox, "sysfs", {"JUDDER_GPU_ROOT": str(tree.root)},
                   warm="counter GPU temperature > 50", throttling="throttled",
                   hot="counter GPU temperature > 90 for 100ms")
    await_firing(sandbox, daemon, "warm")
    assert firings(sandbox) == {"warm": 1, "hot": 0, "throttling": 0}
    tree.write(f"{card}/{HWMON}/temp1_input", 95000)
    assert "GPU temperature (amdgpu 0000:03:00.0) at 95" in await_firing(sandbox, daemon, "hot")


@needs_sysfs
def test_a_throttled_gpu_fires(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    MODELS["xe"].add_to(tree)
    daemon = start(sandbox, "sysfs", {"JUDDER_GPU_ROOT": str(tree.root)}, slow="throttled for 50ms")
    assert "GPU throttled (xe " in await_firing(sandbox, daemon, "slow")


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGABRT])
def test_only_a_death_without_goodbye_fires(sandbox, death):
    daemon = start(sandbox, crash="producer_died")
    polite, replaced, doomed = Tracer(sandbox), Tracer(sandbox), Tracer(sandbox)
    for app in polite, replaced, doomed:
        app.spans(1)
    wait_for_producers(sandbox, 3)
    polite.exit()
    replaced.exec_again()
    wait_for_producers(sandbox, 1)
    assert firings(sandbox) == {"crash": 0}
    doomed.process.send_signal(death)
    assert await_firing(sandbox, daemon, "crash") == " for tracer: died without saying goodbye"
