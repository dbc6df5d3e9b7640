"""The GL shim in other people's apps and toolkits."""

import itertools
import re
import shutil
import signal
import subprocess

import pytest

from harness import gl
from harness.display import preload
from harness.emulation import skip_if_emulated
from harness.gl import LAYER, SHIM, SWAPS, frames_of, surfaces_of
from harness.programs import BUILD, JUDDER, SANITIZER_FLAGS, TIMEOUT

pytestmark = [gl.needs_shim, pytest.mark.usefixtures("daemon")]

RUN = "s" * SWAPS
HAS_WAYLAND_FEED = "#define WITH_WAYLAND " in (BUILD / "config.h").read_text()
# It would start a session bus, too.
SDL_ON_X11 = {"SDL_VIDEODRIVER": "x11", "DBUS_SESSION_BUS_ADDRESS": "disabled:",
              "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}


def installed(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def built(name):
    if not (BUILD / "tests" / name).exists():
        pytest.skip(f"configure did not find the libraries that {name} needs")
    return BUILD / "tests" / name


def assert_drawing_is_caught(trace):
    """These programs sleep for 1 ms between a clear and its swap."""
    assert min(frames_of(trace)[1:], key=lambda frame: frame.dur).dur >= 1e6


@pytest.mark.parametrize("app, server", [
    ("glxgears", "display"), ("es2gears_x11", "display"), ("es2gears_wayland", "wayland")])
def test_mesa_demos(sandbox, request, app, server):
    env = {**request.getfixturevalue(server), "LAYER_SWAPS": str(SWAPS)}
    trace = gl.record(sandbox, env, installed(app), libraries=[SHIM, LAYER])
    assert trace.stdout.split().count("swap") == SWAPS
    assert surfaces_of(trace) == [(app, RUN)]


@pytest.mark.parametrize("app, server", [
    ("glmark2", "display"), ("glmark2-es2-wayland", "wayland")])
def test_glmark2(sandbox, request, app, server):
    trace = gl.record(sandbox, request.getfixturevalue(server), installed(app), "--size=64x64",
                      "--frame-end=swap", f"--benchmark=clear:nframes={SWAPS}")
    assert surfaces_of(trace) == [(app, RUN)]


def test_weston_simple_egl(sandbox, wayland):
    app = sandbox.spawn(installed("weston-simple-egl"), stderr=subprocess.PIPE,
                        env={**wayland, **preload(SHIM), "WAYLAND_DEBUG": "client"})
    attaches = (line for line in app.stderr if re.search(r"-> wl_surface@\d+\.attach", line))
    n_attaches = len(list(itertools.islice(attaches, SWAPS)))
    app.send_signal(signal.SIGINT)
    n_attaches += len(list(attaches))
    assert app.wait(TIMEOUT) == 0 and n_attaches >= SWAPS
    assert surfaces_of(gl.snapshot(sandbox)) == [("weston-simple-egl", "s" * n_attaches)]


# Not on Wayland: SDL 2.26 crashes by itself under a headless weston.
@pytest.mark.parametrize("api, env, args", [
    ("glx", {}, []), ("egl", {"SDL_VIDEO_X11_FORCE_EGL": "1"}, ["es"])], ids=["GLX", "EGL"])
def test_sdl(sandbox, display, api, env, args):
    trace = gl.record(sandbox, {**display, **SDL_ON_X11, **env}, built("gl_sdl"), *args)
    assert surfaces_of(trace) == [("gl_sdl", RUN)]
    assert frames_of(trace)[0].args["api"] == api
    assert_drawing_is_caught(trace)


@pytest.mark.parametrize("teardown", [
    "release egl-surface window surface terminate disconnect",
    "surface roundtrip window egl-surface release roundtrip terminate disconnect",
    "surface roundtrip egl-surface roundtrip",
    "disconnect",
    "",
])
def test_libepoxy_on_wayland_with_any_teardown(sandbox, wayland, teardown):
    trace = gl.record(sandbox, {**wayland, "MALLOC_PERTURB_": "165"}, built("gl_wayland"),
                      *teardown.split())
    assert surfaces_of(trace) == [("gl_wayland", RUN)]
    if HAS_WAYLAND_FEED:  # Only feedback on the right wl_surface can tell this.
        assert len(trace.instants.where(category="frame", name="dropped")) >= SWAPS // 2
    assert_drawing_is_caught(trace)


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="ASan cannot start under MangoHud's dlsym")
@pytest.mark.parametrize("app", ["gl_app", "gl_sdl"])
@pytest.mark.parametrize("is_outside", [False, True], ids=["inside judder", "around judder"])
def test_mangohud(sandbox, display, app, is_outside):
    skip_if_emulated("MangoHud is this machine's")
    env = {**display, **SDL_ON_X11, "MANGOHUD_CONFIG": "fps_only", "LD_DEBUG": "libs"}
    hud, run = [installed("mangohud"), "--dlsym"], [JUDDER, "run", "--"]
    trace = gl.record(sandbox, env, *(hud + run if is_outside else run + hud), built(app),
                      *["glx", "plain"] * (app == "gl_app"), libraries=())
    assert re.search(r"calling init: .*/libMangoHud_dlsym.so", trace.stderr)
    assert surfaces_of(trace) == [(app, RUN)]
