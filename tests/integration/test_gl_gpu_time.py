"""GPU time under the GL shim, on Mesa. test_query_timer.c has what only other GPUs do."""

import statistics

import pytest

from harness.display import SOFTWARE_MESA, preload
from harness.emulation import skip_if_emulated
from harness.programs import BUILD
from harness.scene import report_of, values
from harness.traces import Trace
from harness.vulkan import lavapipe

SHIM = BUILD / ".libs/libjudder-gl.so"
APP = BUILD / "tests/gl_gpu_app"
ROUNDS, TIMED_ROUNDS = 7, 50
SOFTPIPE, ZINK = {"GALLIUM_DRIVER": "softpipe"}, {"GALLIUM_DRIVER": "zink"}
ES_2 = {"MESA_GLES_VERSION_OVERRIDE": "2.0"}
NO_QUERIES = {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_disjoint_timer_query"}

pytestmark = pytest.mark.skipif(not SHIM.exists(), reason="configured with --disable-gl")
each_profile = pytest.mark.parametrize("profile", ["compatible", "core", "es"])


class Run:
    def __init__(self, sandbox, *args, env=None):
        self.lines = sandbox.run(APP, *args, env={
            **SOFTWARE_MESA, **preload(SHIM), **(env or {})}).stdout.splitlines()
        sandbox.judder("snapshot", "-o", "out.pftrace")
        self.trace = Trace(sandbox.directory / "out.pftrace")
        (self.surface,) = report_of(sandbox, "out.pftrace")["surfaces"]

    def values(self, name):
        return values(self.surface, name)

    def shares_of_wall_time(self):
        """Of each frame that the app waited for. Load on the machine stretches both alike."""
        return [gpu * 1e6 / int(wall)
                for gpu, wall in zip(self.values("gpu_time"), self.lines, strict=True)]


@each_profile
def test_four_times_the_work_takes_about_four_times_as_long(sandbox, daemon, profile):
    run = Run(sandbox, profile, "loads")
    times = run.values("gpu_time")
    assert run.surface["gpu_source"] == "timer_query"
    assert 2.5 < min(times[1::2]) / min(times[0::2]) < 6


@pytest.mark.parametrize("threads", ["0", "2"])
def test_it_is_about_the_time_that_the_app_waits_for_the_gpu(sandbox, daemon, threads):
    shares = Run(sandbox, "core", "loads", env={"LP_NUM_THREADS": threads}).shares_of_wall_time()
    assert sorted(shares)[len(shares) * 3 // 4] > 0.7 and max(shares) < 1.01


@each_profile
def test_sleep_is_no_gpu_time_even_after_a_flush(sandbox, daemon, profile):
    run = Run(sandbox, profile, "sleeps")
    times = run.values("gpu_time")
    assert len(times) == ROUNDS and min(run.values("frame_time")) >= 50
    assert statistics.median(times[0::2]) < 5 and statistics.median(times[1::2]) < 5


@pytest.mark.parametrize("profile, env", [
    ("core", SOFTPIPE), ("core", ZINK), ("es2", {**ZINK, **ES_2}),
    ("gl2", {"MESA_GL_VERSION_OVERRIDE": "2.1"})], ids=["softpipe", "zink", "ES 2", "GL 2.1"])
def test_nor_is_it_on_other_drivers_and_versions(sandbox, daemon, profile, env):
    if "zink" in env.values():
        env = {**env, **lavapipe(), **preload(SHIM)}
    times = Run(sandbox, profile, "sleeps", env=env).values("gpu_time")
    assert len(times) == ROUNDS and statistics.median(times[0::2]) < 5


def test_es_1_has_fences(sandbox, daemon):
    run = Run(sandbox, "es1", "sleeps")
    assert run.surface["gpu_source"] == "fence"
    assert len(run.values("submit_to_gpu_finish")) == ROUNDS + 1


def test_softpipes_time_is_that_of_its_drawing_calls(sandbox, daemon):
    shares = Run(sandbox, "core", "loads", "16", "8", env=SOFTPIPE).shares_of_wall_time()
    assert sorted(shares)[len(shares) * 3 // 4] > 0.7 and max(shares) < 1.01


@pytest.mark.parametrize("ending", ["destroy", "terminate"])
def test_the_last_frame_of_a_released_context(sandbox, daemon, ending):
    skip_if_emulated("a first frame takes longer than the shim waits for it")
    assert len(Run(sandbox, "core", ending, env={"LP_NUM_THREADS": "2"}).values("gpu_time")) == 1


def test_work_on_another_target_counts(sandbox, daemon):
    run = Run(sandbox, "core", "targets")
    assert statistics.median(run.values("gpu_time")) > statistics.median(map(int, run.lines)) / 2e6
    assert len(run.trace.slices.where(category="frame.gpu")) == 2 * ROUNDS


@each_profile
def test_debug_groups_are_passes(sandbox, daemon, profile):
    run = Run(sandbox, profile, "groups")
    assert {name for name in run.surface["metrics"] if name.startswith("gpu/")} == {
        "gpu/submit", "gpu/scene", "gpu/light", "gpu/heavy"}
    light, heavy, scene = (run.values(f"gpu/{name}") for name in ["light", "heavy", "scene"])
    assert len(light) == TIMED_ROUNDS and 2.5 < min(heavy) / min(light) < 6
    assert scene == run.values("gpu_time") == pytest.approx(list(map(sum, zip(light, heavy))))


def test_a_flow_joins_each_flush_or_swap_to_its_work(sandbox, daemon):
    trace = Run(sandbox, "core", "sleeps").trace
    pairs = [(flow.source, flow.target) for flow in trace.flows]
    calls = [call.name for pair in pairs for call in pair if call.category != "frame.gpu"]
    assert len(pairs) == len(trace.slices.where(category="frame.gpu"))
    assert sorted(calls) == ["eglSwapBuffers"] * ROUNDS + ["glFlush"] * (ROUNDS // 2)


@pytest.mark.parametrize("profile, env", [
    ("compatible", {}), ("core", {}), ("es", {}), ("core", {"mesa_glthread": "true"})])
def test_the_app_sees_the_same_state_errors_and_pixels(sandbox, daemon, profile, env):
    alone = sandbox.run(APP, profile, "own-state", env={**SOFTWARE_MESA, **preload(), **env})
    run = Run(sandbox, profile, "own-state", env=env)
    assert run.lines == alone.stdout.splitlines()
    assert run.lines[1::2] == [
        f"error {'500' if i == 2 else '0'}, {int(i >= 2)} messages, kept 1 1, passed 1"
        for i in range(ROUNDS)]
    assert len(run.values("gpu_time")) == ROUNDS + 1


@pytest.mark.parametrize("config, has_queries", [
    (None, False), ("[session default]\ncategories = *,-frame.gpu", False), ("", True)],
    ids=["no daemon", "GPU time not recorded", "recorded"])
def test_queries_are_made_only_for_a_session(sandbox, config, has_queries):
    if config is not None:
        sandbox.start_daemon(config)
    first_name = sandbox.run(APP, "core", "names", env={**SOFTWARE_MESA, **preload(SHIM)}).stdout
    assert (first_name != "1\n") == has_queries


def test_without_queries_fences_tell_when_the_gpu_finished(sandbox, daemon):
    run = Run(sandbox, "es", "loads", env={**NO_QUERIES, "LP_NUM_THREADS": "2"})
    frames = run.trace.slices.where(category="frame", name="frame")
    finishes = run.trace.instants.where(category="frame.gpu", name="finished")
    assert (run.surface["gpu_source"], run.values("gpu_time")) == ("fence", None)
    # The last one shows that the queue was drained at exit.
    assert [finish.args["frame"] for finish in finishes] == [
        frame.args["frame"] for frame in frames]
    shares = [(finish.ts - frame.ts) / int(wall)
              for frame, finish, wall in zip(frames[1:], finishes[1:], run.lines, strict=True)]
    assert 0.8 < statistics.median(shares) < 2
    assert len(run.values("submit_to_gpu_finish")) == len(frames)
