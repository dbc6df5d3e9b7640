"""The GL shim, in real apps on Mesa."""

import collections
import re

import pytest

from harness.display import preload
from harness.programs import BUILD, SANITIZER_FLAGS, wait_until
from harness.traces import Trace

SHIM = BUILD / ".libs/libjudder-gl.so"
GL_APP = BUILD / "tests/gl_app"
GL_PLUGIN = [BUILD / "tests/run_plugin", BUILD / "tests/.libs/gl_plugin.so"]
LAYER = BUILD / "tests/.libs/gl_layer.so"
SWAPS = 10  # for each window of gl_app
SWAP_CALL = {"glx": "glXSwapBuffers", "egl": "eglSwapBuffers"}

pytestmark = pytest.mark.skipif(not SHIM.exists(), reason="configured with --disable-gl")
each_api = pytest.mark.parametrize("api", SWAP_CALL)


def snapshot(sandbox):
    sandbox.judder("snapshot", "-o", "out.pftrace")
    return Trace(sandbox.directory / "out.pftrace")


@pytest.fixture
def record(sandbox, daemon, display):
    def run(*command):
        sandbox.run(*command, env={**display, **preload(SHIM)})
        return snapshot(sandbox)
    return run


def frames_by_surface(trace):
    surfaces = collections.defaultdict(list)
    for frame in trace.slices.where(category="frame"):
        surfaces[frame.args["surface_id"]].append(frame)
    return list(surfaces.values())


def check_surfaces(trace, api, names, swaps=SWAPS):
    """Each surface has one submitted frame and one span for each swap."""
    surfaces = frames_by_surface(trace)
    assert sorted(frames[0].args["surface"] for frames in surfaces) == names
    for frames in surfaces:
        assert [frame.args["frame"] for frame in frames] == list(range(1, swaps + 1))
        assert not any(frame.args.get("cancelled") for frame in frames)
    spans = trace.slices.where(category="frame.swap", depth=0)
    assert spans.column("name") == [SWAP_CALL[api]] * swaps * len(names)
    assert not trace.slices.where(dur=None)


@each_api
def test_frames_lie_between_the_swaps(record, api):
    trace = record(GL_APP, api, "plain")
    check_surfaces(trace, api, ["gl_app"])
    (frames,) = frames_by_surface(trace)
    for before, swap, after in zip(frames, trace.slices.where(category="frame.swap"), frames[1:]):
        assert before.end <= swap.ts < swap.end <= after.ts


@each_api
def test_swap_from_get_proc_address(record, api):
    check_surfaces(record(GL_APP, api, "proc-address"), api, ["gl_app"])


@each_api
@pytest.mark.parametrize("scenario", ["plain", "proc-address"])
def test_gl_opened_rtld_local(record, api, scenario):
    check_surfaces(record(*GL_PLUGIN, api, scenario), api, ["run_plugin"])


@pytest.mark.parametrize("app, libraries, env", [
    ([GL_APP], [LAYER, SHIM], {}),
    ([GL_APP], [SHIM, LAYER], {}),
    ([GL_APP], [SHIM, LAYER], {"LAYER_USES_EGL": "1"}),
], ids=["before ours", "after ours", "swapping inside our swap"])
def test_another_shim(sandbox, daemon, display, app, libraries, env):
    result = sandbox.run(*app, "glx", "plain", env={**display, **preload(*libraries), **env})
    assert result.stdout == "swap\n" * SWAPS
    trace = snapshot(sandbox)
    check_surfaces(trace, "glx", [app[0].name])
    assert not trace.slices.where(name="eglSwapBuffers")


@each_api
def test_destroying_a_surface_cancels_its_frame_and_frees_its_name(record, api):
    check_surfaces(record(GL_APP, api, "recreate"), api, ["gl_app", "gl_app"])


@each_api
def test_closing_the_display_ends_its_surfaces(record, api):
    check_surfaces(record(GL_APP, api, "close-display"), api, ["gl_app", "gl_app 2"])


@each_api
def test_a_surface_for_each_thread(record, api):
    trace = record(GL_APP, api, "threads")
    check_surfaces(trace, api, ["gl_app", "gl_app 2", "gl_app 3", "gl_app 4"])
    assert len({frames[0].args["tid"] for frames in frames_by_surface(trace)}) == 4


@each_api
def test_a_child_leaves_its_parents_frame_alone(record, api):
    trace = record(GL_APP, api, "fork")
    check_surfaces(trace, api, ["gl_app"], swaps=2 * SWAPS)
    assert len(trace.accounts) == 1


def test_a_failed_swap_is_a_dropped_frame_and_keeps_its_errors(record):
    trace = record(GL_APP, "egl", "failed-swap")
    assert trace.slices.one(category="frame").args["frame"] == 1
    assert trace.instants.one(category="frame", name="dropped").args["frame"] == 1


@pytest.mark.parametrize("app, api", [("glxgears", "glx"), ("es2gears_x11", "egl")])
def test_mesa_demos(sandbox, daemon, display, app, api):
    def trace_with_frames():
        assert process.poll() is None
        trace = snapshot(sandbox)
        return len(trace.slices.where(category="frame", track=app)) > SWAPS and trace

    process = sandbox.spawn(app, env={**display, **preload(SHIM)})
    trace = wait_until(trace_with_frames, "frames")
    frames = trace.slices.where(category="frame", pid=process.pid, dur=lambda dur: dur is not None)
    swaps = trace.slices.where(category="frame.swap", name=SWAP_CALL[api], pid=process.pid)
    # The snapshot may fall between a frame's submit and its swap.
    assert len(frames) - len(swaps) in (0, 1)


@each_api
def test_runs_without_a_daemon(sandbox, display, api):
    result = sandbox.run(GL_APP, api, "threads", env={**display, **preload(SHIM)})
    without = sandbox.run(GL_APP, api, "threads", env={**display, **preload()})
    assert result.stderr == without.stderr


def test_does_nothing_in_a_shell(sandbox, daemon):
    script = "ls /proc/$$/fd; ls /proc/$$/task | wc -l; grep -cE 'lib(E?GL|X11)' /proc/$$/maps; :"
    assert sandbox.run("bash", "-c", script, env=preload(SHIM)).stdout.split() == [
        "0", "1", "2", "1", "0"]
    assert not snapshot(sandbox).accounts


def test_wrappers_fail_cleanly_where_there_is_no_gl(sandbox, daemon):
    sandbox.run(BUILD / "tests/no_gl", env=preload(SHIM))
    assert not snapshot(sandbox).accounts


def test_exports_only_what_it_wraps(sandbox):
    table = sandbox.run("readelf", "--wide", "--dyn-syms", SHIM).stdout
    symbols = re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\S+)", table)
    wrapped = re.compile(r"e?gl[A-Z]|X[A-Z]|(xcb|wl|gbm)_|drm[A-Z]")
    assert {name for name in symbols if not wrapped.match(name)} - {"ioctl"} == {"dlsym"}


def test_needs_only_libjudder_and_libc(sandbox):
    needed = re.findall(r"NEEDED +lib(\w+)\.so", sandbox.run("objdump", "-p", SHIM).stdout)
    assert set(needed) - ({"asan", "ubsan"} if SANITIZER_FLAGS else set()) == {"judder", "c"}
