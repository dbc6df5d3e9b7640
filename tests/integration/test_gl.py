"""The frames that the GL shim makes of an app's calls, on Mesa."""

import json
import subprocess

import pytest

from harness import gl
from harness.display import preload
from harness.gl import GL_APP, SHIM, SWAPS, each_api, frames_of, snapshot, surfaces_of
from harness.programs import BUILD, TIMEOUT, kernel_counts_waits, wait_until
from harness.vulkan import lavapipe

pytestmark = gl.needs_shim

RUN = "s" * SWAPS
GL_PLUGIN = [BUILD / "tests/run_plugin", BUILD / "tests/.libs/gl_plugin.so"]


@pytest.fixture
def record(sandbox, daemon, display):
    return lambda api, steps, app=(GL_APP,): gl.record(sandbox, display, *app, api, *steps.split())


def begin_between(frames, trace):
    """Whether each frame began between two of the times that the app printed."""
    times = iter(map(int, trace.stdout.split()))
    return [low < frame.ts < high for frame, low, high in zip(frames, times, times, strict=True)]


@each_api
def test_frames_lie_between_the_swaps(record, api):
    trace = record(api, "plain")
    assert surfaces_of(trace) == [("gl_app", RUN)]
    frames, swaps = frames_of(trace), trace.slices.where(category="frame.swap")
    assert set(swaps.column("name")) == {{"glx": "glXSwapBuffers", "egl": "eglSwapBuffers"}[api]}
    assert {frame.args["api"] for frame in frames} == {api}
    for before, swap, after in zip(frames, swaps, frames[1:]):
        assert before.end <= swap.ts < swap.end <= after.ts


@each_api
def test_a_frame_begins_at_its_first_drawing_call(record, api):
    draws = ["clear", "triangle", "instanced", "blit", "call-list", "compile-and-execute"]
    trace = record(api, "window swap " + " ".join(f"time {draw} time clear swap" for draw in draws))
    assert begin_between(frames_of(trace)[1:], trace) == [True] * len(draws)


@pytest.mark.parametrize("steps", [
    "time swap time",
    "compile time call-list time swap",
    "release clear bind time clear time swap",
    "release-thread clear bind time clear time swap",
    "pbuffer clear switch time clear time swap",
    "fail-to-bind time clear time swap",
    "time clear time release bind clear swap",
])
def test_what_does_not_begin_a_frame(record, steps):
    trace = record("egl", f"window swap {steps}")
    assert begin_between(frames_of(trace)[1:], trace) == [True]


@each_api
@pytest.mark.parametrize("app", [[GL_APP], GL_PLUGIN], ids=["linked", "RTLD_LOCAL"])
def test_each_way_to_get_a_function(record, api, app):
    ways = ["", "proc-address", "handles", "default"]
    steps = "window swap " + " ".join(f"{way} time clear time swap" for way in ways)
    trace = record(api, steps, app)
    assert surfaces_of(trace) == [(app[0].name, "s" * (1 + len(ways)))]
    assert begin_between(frames_of(trace)[1:], trace) == [True] * len(ways)


def test_swaps_with_damage(record):
    trace = record("egl", "damage plain")
    assert surfaces_of(trace) == [("gl_app", RUN)]
    assert trace.slices.where(category="frame.swap").column("name") == [
        "eglSwapBuffersWithDamageKHR", "eglSwapBuffersWithDamageEXT"] * (SWAPS // 2)


@each_api
@pytest.mark.parametrize("steps, surfaces", [
    ("plain clear", [("gl_app", RUN + "c")]),
    ("plain clear vanish", [("gl_app", RUN + "o")]),
    ("plain clear fork swap", [("gl_app", RUN + "s")]),
    ("plain clear release end-surface modern-window frames clear end-surface vanish",
     [("gl_app", RUN + "c")] * 2),
    ("plain end-surface plain vanish", [("gl_app", RUN)] * 2),
    ("plain clear plain clear release end-display connect plain vanish",
     [("gl_app", RUN + "c"), ("gl_app", RUN), ("gl_app 2", RUN + "c")]),
    ("plain end-context clear release plain", [("gl_app", RUN + "c"), ("gl_app 2", RUN)]),
    ("window swap window swap clear switch clear swap switch swap",
     [("gl_app", "ss"), ("gl_app 2", "ss")]),
    ("pbuffer clear plain vanish", [("gl_app", RUN)]),
    ("window clear", [("gl_app", "c")]),
], ids=["exit", "_exit", "fork", "surface ends", "current surface ends", "display ends",
        "current context ends", "two at once", "a pbuffer never swaps",
        "a first frame begins at its drawing"])
def test_the_lives_of_surfaces(record, api, steps, surfaces):
    trace = record(api, steps)
    assert surfaces_of(trace) == surfaces
    assert len(trace.accounts) == 1


def test_a_destroyed_context_draws_until_it_is_released(record):
    # Mesa's EGL refuses such swaps.
    trace = record("glx", "window swap end-context time clear time swap release")
    assert begin_between(frames_of(trace)[1:], trace) == [True]


@each_api
def test_a_surface_for_each_thread(record, api):
    trace = record(api, "threads")
    assert surfaces_of(trace) == [(f"gl_app{n}", RUN) for n in ["", " 2", " 3", " 4"]]
    assert len({(frame.args["surface"], frame.args["tid"]) for frame in frames_of(trace)}) == 4


def test_a_failed_swap_is_a_dropped_frame_and_keeps_its_errors(record):
    trace = record("egl", "fail-swap")
    assert frames_of(trace).one().args["frame"] == 1
    assert trace.instants.one(category="frame", name="dropped").args["frame"] == 1


@pytest.mark.parametrize("steps, n_idle", [("rest clear swap", 1), ("clear rest swap", 0)])
def test_sleep_is_idle_only_between_frames(sandbox, record, steps, n_idle):
    record("glx", f"plain {steps} frames")
    report = json.loads(sandbox.judder("report", "--format=json", "out.pftrace").stdout)
    idle, slow = (sum(ms >= 300 for ms in report["metrics"].get(name, {}).get("values", []))
                  for name in ["idle_time", "frame_time"])
    assert (idle, slow) == (n_idle, 1 - n_idle)


def test_waiting_for_a_core_between_frames_is_no_rest(sandbox, record):
    if not kernel_counts_waits():
        pytest.skip("this kernel does not count a thread's waits for a core")
    before, frame = frames_of(record("glx", "window swap crowd clear swap"))
    # The thread ran for a fifth of the time at most, so the rest would be over 250 ms.
    assert 2 * frame.args["cpu_ns"] < frame.args["lead_ns"] <= frame.ts - before.end
    assert 2 * frame.args["cpu_ns"] < frame.args["run_queue_ns"] <= frame.end - before.end
    # The swap before it is neither in those nor left out.
    assert 0 < frame.args["prior_cpu_ns"] < frame.ts - before.end - frame.args["run_queue_ns"]
    assert frame.args["prior_run_queue_ns"] < frame.args["run_queue_ns"]
    report = json.loads(sandbox.judder("report", "--format=json", "out.pftrace").stdout)
    assert report["metrics"]["frame_time"]["values"][0] >= 400


def test_a_wait_in_the_driver_is_told_from_sleep(record):
    trace = record("egl", "window clear rest pixels swap")
    frame, read = frames_of(trace).one(), trace.slices.one(name="glReadPixels")
    assert read.dur < frame.args["driver_wait_ns"] < frame.dur - 300_000_000


def test_gpu_time_is_read_before_the_connection_goes(sandbox, daemon, display):
    """Afterwards, a call into the driver could crash."""
    trace = gl.record(sandbox, {**display, **lavapipe(), "GALLIUM_DRIVER": "zink"}, GL_APP, "egl",
                      *"pbuffer swap frames disconnect vanish".split())
    assert len(trace.slices.where(category="frame.gpu")) == SWAPS


@each_api
def test_pixels_and_errors_are_the_apps_own(sandbox, display, record, api):
    steps = ("plain compile call-list instanced pixels error swap make-error clear swap "
             "error error compile-and-execute blit pixels swap make-error release bind triangle "
             "swap error")
    trace = record(api, steps)
    without = sandbox.run(GL_APP, api, *steps.split(), env={**display, **preload()})
    assert (trace.stdout, trace.stderr) == (without.stdout, without.stderr)
    lines = without.stdout.splitlines()
    assert [line for line in lines if "error" in line] == ["error 0", "error 0x501"] * 2
    assert len({line for line in lines if "pixels" in line}) == 2


@each_api
def test_runs_without_a_daemon(sandbox, display, api):
    result = sandbox.run(GL_APP, api, "threads", env={**display, **preload(SHIM)})
    without = sandbox.run(GL_APP, api, "threads", env={**display, **preload()})
    assert result.stderr == without.stderr


class PausedApp:
    """Stands at each `wait` among its steps."""

    def __init__(self, sandbox, display, api, steps):
        self.process = sandbox.spawn(GL_APP, api, *steps.split(), env={**display, **preload(SHIM)},
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == "waiting\n"

    def go_on(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "waiting\n"

    def finish(self):
        self.process.communicate("\n", timeout=TIMEOUT)
        assert self.process.returncode == 0


@each_api
def test_a_daemon_appears_and_dies_in_the_middle_of_frames(sandbox, display, api):
    app = PausedApp(sandbox, display, api, "plain clear wait frames clear wait frames wait frames")
    daemon = sandbox.start_daemon()
    wait_until(lambda: sandbox.session()["producers"], "the app to join")
    # This returns once the app knows what the sessions record.
    sandbox.judder("start", "other")
    app.go_on()
    frames = frames_of(snapshot(sandbox))
    assert [frame.args["frame"] for frame in frames] == list(range(SWAPS + 1, 2 * SWAPS + 2))
    assert [frame.dur is None for frame in frames] == [False] * SWAPS + [True]
    daemon.kill()
    app.go_on()
    app.finish()


def test_a_session_stops_in_the_middle_of_a_frame(sandbox, daemon, display):
    app = PausedApp(sandbox, display, "egl", "plain clear wait frames clear wait frames")
    sandbox.judder("stop", "default")
    app.go_on()
    sandbox.judder("start", "default")
    app.finish()
    frames = frames_of(snapshot(sandbox))
    assert [frame.args["frame"] for frame in frames] == list(range(2 * SWAPS + 1, 3 * SWAPS + 1))
    assert None not in frames.column("dur")
