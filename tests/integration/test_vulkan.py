"""The Vulkan layer's frames, and how it gets into an app. All of it runs on lavapipe."""

import re
from subprocess import PIPE

import pytest

from harness import cli
from harness.gl import snapshot, surfaces_of
from harness.presented import fates, submitted
from harness.programs import BUILD, SANITIZER_LIBRARIES, TIMEOUT
from harness.traces import Trace
from harness.vulkan import (APP, FRAMES, LAYER, STAND_IN, VALIDATION, draw_again, environment,
                            gpu_work, lavapipe, layer_chains, needs_app, needs_layer, record,
                            seen_by_stand_in, start_app)

LIBRARY = BUILD / ".libs/libjudder-vulkan.so"
VKCUBE = ["vkcube", "--width", "64", "--height", "64", "--c"]
ALL = list(range(1, FRAMES + 1))

pytestmark = needs_layer


def record_vkcube(sandbox, display, judder=cli.JUDDER, **env):
    """Through `judder record`, with nothing set up for the layer."""
    env = cli.environment(sandbox, **display, **lavapipe(), VK_LOADER_DEBUG="layer", **env)
    result = sandbox.run(judder, "record", "-o", "cube.pftrace", "--", *VKCUBE, 12, env=env)
    return Trace(sandbox.directory / "cube.pftrace"), result.stderr


def test_vkcube_has_as_many_frames_as_it_drew(sandbox, display):
    trace, _ = record_vkcube(sandbox, display)
    assert surfaces_of(trace) == [("vkcube", "s" * 12)]
    assert list(gpu_work(trace)) == list(range(1, 13))
    assert {(frame.args["api"], frame.args["gpu_source"], frame.args["display_source"])
            for frame in submitted(trace).values()} == {("vulkan", "timestamp_query", "none")}


def test_a_moved_judder_loads_its_layer_once(sandbox, display):
    judder = cli.copy_programs(sandbox.directory / "a b:$LIB")
    trace, _ = record_vkcube(sandbox, display, judder)
    assert surfaces_of(trace) == [("vkcube", "s" * 12)]
    trace, stderr = record_vkcube(sandbox, display, judder, XDG_DATA_DIRS=f"{BUILD}/share")
    assert surfaces_of(trace) == [("vkcube", "s" * 12)]
    assert layer_chains(stderr) == [[LAYER]] * 2


def test_it_can_be_switched_off(sandbox, display):
    trace, stderr = record_vkcube(sandbox, display, JUDDER_VULKAN_DISABLE="1")
    assert layer_chains(stderr) == [[], []] and not trace.slices


@pytest.mark.parametrize("before, after", [
    ("", f"/usr/local/share:/usr/share:{BUILD.resolve()}/share"),
    ("/mine:/yours", f"/mine:/yours:{BUILD.resolve()}/share"),
    (f"{BUILD}/share/:/mine", f"{BUILD}/share/:/mine"),
], ids=["unset", "set", "listed"])
def test_the_users_variables_are_kept(sandbox, daemon, before, after):
    env = cli.environment(sandbox, XDG_DATA_DIRS=before, VK_LAYER_PATH="/a", VK_INSTANCE_LAYERS="b")
    result = cli.run(sandbox, "run", "--", "printenv", "XDG_DATA_DIRS", "VK_LAYER_PATH",
                     "VK_INSTANCE_LAYERS", "JUDDER_VULKAN", env=env)
    assert result.stdout.split() == [after, "/a", "b", "1"]


def test_exports_one_call_and_needs_only_libjudder_and_libc(sandbox):
    symbols = sandbox.run("nm", "--dynamic", "--defined-only", "--just-symbols", LIBRARY).stdout
    assert symbols.split() == ["vkNegotiateLoaderLayerInterfaceVersion"]
    needed = re.findall(r"NEEDED +lib(\w+)\.so", sandbox.run("objdump", "-p", LIBRARY).stdout)
    assert set(needed) - set(SANITIZER_LIBRARIES) == {"judder", "c"}


@needs_app
@pytest.mark.parametrize("options, acquire_call, submit_call", [
    ([], "vkAcquireNextImageKHR", "vkQueueSubmit"),
    (["--version-2"], "vkAcquireNextImage2KHR", "vkQueueSubmit2"),
], ids=["1", "2"])
def test_a_frame_runs_from_acquire_to_present(sandbox, daemon, display, options, acquire_call,
                                              submit_call):
    trace = record(sandbox, display, APP, "plain", *options)
    assert surfaces_of(trace) == [("vulkan_app", "s" * FRAMES)]
    for frame, acquire, submit, present, (work,) in zip(
            submitted(trace).values(),
            trace.slices.where(category="frame.acquire", name=acquire_call),
            trace.slices.where(category="frame.submit", name=submit_call),
            trace.slices.where(category="frame.swap", name="vkQueuePresentKHR"),
            gpu_work(trace).values(), strict=True):
        # Spans and frames read different clocks, which agree to within a few us.
        assert frame.ts - 20_000 < acquire.ts < submit.ts < frame.end + 20_000
        assert abs(present.ts - frame.end) < present.ts - acquire.ts
        assert trace.flows.one(source=submit).target is work
        assert work.args["queue"] == "graphics" and work.ts > submit.ts - 20_000


@needs_app
def test_the_surface_goes_on_through_new_swapchains(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "recreate", "--frames", 3)
    assert surfaces_of(trace) == [("vulkan_app", "sssc" * 3)]


@needs_app
@pytest.mark.parametrize("fault, letters, n_acquires, dropped", [
    ("timeout", "ssssssss", 9, []),
    ("stale-acquire", "sscssssss", 9, []),
    ("stale-present", "ssssssss", 8, [3]),
])
def test_a_failed_acquire_or_present(sandbox, daemon, display, fault, letters, n_acquires, dropped):
    trace = record(sandbox, display, APP, "plain", stand_in=fault)
    assert surfaces_of(trace) == [("vulkan_app", letters)]
    assert len(trace.slices.where(category="frame.acquire")) == n_acquires
    assert list(fates(trace, "dropped")) == dropped


@needs_app
@pytest.mark.parametrize("options", [[], ["--version-2"]], ids=["no results", "results"])
def test_one_present_for_two_windows(sandbox, daemon, display, options):
    trace = record(sandbox, display, APP, "two-windows", *options, stand_in="stale-present")
    assert len(trace.slices.where(category="frame.swap")) == FRAMES
    for name in ["vulkan_app", "vulkan_app 2"]:
        assert list(submitted(trace, track=name)) == ALL
        work = gpu_work(trace, args=lambda args: args["surface"] == name)
        assert [len(intervals) for intervals in work.values()] == [1] * FRAMES
    dropped = trace.instants.one(name="dropped").args
    assert (dropped["surface"], dropped["frame"]) == ("vulkan_app 2", 3)


@needs_app
def test_a_gl_engines_surface_has_a_name_of_its_own(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "plain", "--engine", "mesa zink")
    assert surfaces_of(trace) == [("vulkan_app (Vulkan)", "s" * FRAMES)]


@needs_app
def test_pixels_are_the_same(sandbox, daemon, display):
    command = [APP, "plain", "--pixels", "--labels"]
    trace = record(sandbox, display, *command)
    without = sandbox.run(*command, env=environment(sandbox, display, layer=False))
    assert list(gpu_work(trace, "scene")) == ALL
    assert len({line.split()[-1] for line in trace.stdout.splitlines()}) == FRAMES
    assert (trace.stdout, trace.stderr) == (without.stdout, without.stderr)


@needs_app
@pytest.mark.parametrize("categories", [None, "*,-frame.gpu"], ids=["no daemon", "no GPU times"])
def test_nothing_is_made_or_submitted_unless_it_is_recorded(sandbox, display, categories):
    if categories:
        sandbox.start_daemon(f"[session default]\ncategories = {categories}\n")
    with_layer, without = (
        sandbox.run(APP, "labels", env=environment(sandbox, display, stand_in="", layer=layer))
        for layer in [True, False])
    assert seen_by_stand_in(with_layer.stdout) == seen_by_stand_in(without.stdout)
    if categories:
        assert list(submitted(snapshot(sandbox))) == ALL


def finish(app):
    output, errors = app.communicate(timeout=TIMEOUT)
    assert (app.returncode, output, errors) == (0, "", "")


@needs_app
def test_recording_may_start_and_stop_at_any_time(sandbox, display):
    sandbox.start_daemon("[session default]\ncategories = other\n")
    app = start_app(sandbox, display, "plain", "--labels", validate=True)
    for _ in range(2):
        sandbox.judder("start", "frames")
        draw_again(app)
        sandbox.judder("stop", "frames", "-o", "out.pftrace")
        draw_again(app)
        trace = Trace(sandbox.directory / "out.pftrace")
        frames = list(submitted(trace))
        assert len(frames) == FRAMES
        # The last ones may have been on the GPU still.
        assert set(frames[:-4]) <= set(gpu_work(trace, "scene")) <= set(frames)
    finish(app)


@needs_app
def test_the_daemon_may_die(sandbox, daemon, display):
    app = start_app(sandbox, display, "labels", "--frames", 20, validate=True)
    assert gpu_work(snapshot(sandbox), "heavy")
    daemon.kill()
    for _ in range(3):
        draw_again(app)
    finish(app)


@needs_app
def test_a_lost_device_is_the_apps_to_handle(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "plain", stand_in="lost")
    assert trace.stdout.endswith("the device was lost\n")
    assert surfaces_of(trace) == [("vulkan_app", "ssssc")]
    assert set(gpu_work(trace)) <= {1, 2, 3, 4}


@needs_app
def test_a_submit_that_fails_with_our_additions_is_made_without(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "plain", stand_in="no-memory")
    assert list(submitted(trace)) == ALL
    assert list(gpu_work(trace)) == [1, 2, 3, 4, 6, 7, 8]


@needs_app
def test_a_submit_that_may_have_run_in_part_is_not_made_again(sandbox, daemon, display):
    app = sandbox.spawn(APP, "plain", stderr=PIPE,
                        env=environment(sandbox, display, stand_in="unknown-error"))
    assert " gave -13\n" in app.communicate(timeout=TIMEOUT)[1]


@needs_app
def test_a_device_that_refuses_our_extensions_is_made_without(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "plain", stand_in="refuse,timing,wait")
    assert list(gpu_work(trace)) == ALL
    assert seen_by_stand_in(trace.stdout)["calibrations"] == 0 and not fates(trace, "presented")


def complaints(trace):
    return re.findall(r"Validation (?:Error|Warning|Performance Warning): \[ (\S+)", trace.stdout)


@needs_app
def test_the_validation_finds_a_hazard(sandbox, daemon, display):
    trace = record(sandbox, display, APP, "hazard", "--frames", 1, validate=True)
    assert complaints(trace) == ["SYNC-HAZARD-WRITE-AFTER-WRITE"]


@needs_app
@pytest.mark.parametrize("command, stand_in", [
    ([*VKCUBE, 40], "timing"),
    ([APP, "plain", "--version-2", "--labels", "--frames", 80], ""),
    ([APP, "labels", "--frames", 25], ""),
    ([APP, "blocked", "--frames", 2], ""),
    ([APP, "two-windows"], "timing"),
    ([APP, "recreate", "--frames", 12, "--pause", 30], "wait"),
], ids=["vkcube", "version 2", "labels", "blocked", "two windows", "recreate"])
def test_the_validation_beneath_us_is_silent(sandbox, daemon, display, command, stand_in):
    trace = record(sandbox, display, *command, stand_in=stand_in, validate=True,
                   env={"VK_LOADER_DEBUG": "layer"})
    assert layer_chains(trace.stderr) == [[LAYER, VALIDATION, STAND_IN]] * 2
    # These apps have no queries, so ours have gone through the validation to the stand-in.
    assert seen_by_stand_in(trace.stdout)["query_pools"] > 0 and gpu_work(trace)
    assert bool(trace.instants.where(name="presented")) == (stand_in == "timing")
    assert not complaints(trace), trace.stdout
