"""Display time on Wayland and X11. tests/vm has it for page flips."""

import itertools
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

from harness import gl, vulkan
from harness.display import preload, weston, xvfb
from harness.emulation import EMULATOR_THREADS, skip_if_emulated
from harness.presented import fates, monotonic, needs, submitted
from harness.programs import BUILD, TIMEOUT, wait_until
from harness.scene import report_of, totals
from harness.traces import Trace

SHIM = BUILD / ".libs/libjudder-gl.so"
OML_DRIVER = BUILD / "tests/.libs/oml_driver.so"
OML_REFRESH_NS = 10_000_000
# From the CPU's counter to the trace's clock, and back.
CLOCK_ERROR_NS = 20_000
# ASan's have SA_NODEFER, and with such a handler judder does not wait at exit.
WITHOUT_HANDLERS = ["env", "ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigbus=0:"
                    "handle_sigfpe=0"]


def trace_when(sandbox, condition, what):
    def snapshot():
        sandbox.judder("snapshot", "-o", "out.pftrace")
        trace = Trace(sandbox.directory / "out.pftrace")
        return condition(trace) and trace
    return wait_until(snapshot, what)


def await_presented(sandbox, count):
    return trace_when(sandbox, lambda trace: len(fates(trace, "presented")) >= count,
                      f"{count} presented frames")


def last_source(trace):
    frames = submitted(trace)
    return frames[max(frames)].args["display_source"]


def threads_of(process):
    names = []
    for path in pathlib.Path(f"/proc/{process.pid}/task").glob("*/comm"):
        try:
            names.append(path.read_text().strip())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return names


def on_wayland(env):
    return {**env, **preload(SHIM)}


@needs("gl", "wayland")
@pytest.mark.parametrize("app", ["weston-simple-egl", "es2gears_wayland"])
def test_wayland_times_are_the_compositors(sandbox, daemon, wayland, app):
    with (sandbox.directory / "protocol").open("w+") as log:
        sandbox.spawn(app, env={**on_wayland(wayland), "WAYLAND_DEBUG": "client"}, stderr=log)
        trace = await_presented(sandbox, 10)
        log.seek(0)
        told = [int(seconds) * 10**9 + int(ns) for seconds, ns in
                re.findall(r"feedback[@#]\d+\.presented\(0, (\d+), (\d+),", log.read())]
    frames, presented = submitted(trace), fates(trace, "presented")
    first = min(presented)
    assert first <= 4 and last_source(trace) == "wayland"
    for number, told_ns in zip(sorted(presented)[:10], told[:10], strict=True):
        shown = presented[number]
        # The clocks drift apart by up to 500 ppm while NTP slews one.
        assert shown.ts - presented[first].ts == pytest.approx(told_ns - told[0], rel=1e-3,
                                                               abs=CLOCK_ERROR_NS)
        assert frames[number].end < shown.ts
        assert (shown.args["refresh_ns"], shown.args["estimated"]) == (16_666_666, True)


@needs("gl", "wayland")
def test_an_uncapped_app_has_its_frames_superseded(sandbox, daemon, wayland):
    skip_if_emulated("no app draws faster than the display")
    sandbox.run("glmark2-es2-wayland", "--size", "64x64", "--benchmark", "build:duration=1",
                env=on_wayland(wayland))
    trace = await_presented(sandbox, 2)
    frames, presented = submitted(trace), fates(trace, "presented")
    discarded = fates(trace, "dropped")
    assert set(range(min(presented), max(presented) + 1)) <= {*presented, *discarded}
    assert frames[max(frames)].args["output"] == "headless"

    report = report_of(sandbox, "out.pftrace")
    drawn, dropped, superseded, _ = totals(report)
    assert drawn == len(presented) and superseded >= len(discarded) - dropped > 0
    # Nothing is missed unless this machine held up weston, or the app.
    gaps = {later: presented[later].ts - presented[earlier].ts
            for earlier, later in itertools.pairwise(sorted(presented))}
    for miss in report["missed"]:
        number = miss["frame"]
        if miss["dropped"]:
            assert frames[number + 1].end - frames[number].end > 8_000_000
        else:
            assert gaps[number] > min(gaps.values()) + 8_000_000


def assert_every_frame_is_counted(sandbox, record, count):
    """judder's waits are bounded, so a busy machine may need another try."""
    seen = []
    for _ in range(5):
        trace = record()
        pid = trace.slices.where(category="frame")[-1].pid
        seen.append(sorted(number for fate in ["presented", "dropped"]
                           for number in fates(trace, fate, pid=pid)))
        if seen[-1] == list(range(1, count + 1)):
            surface, = [surface for surface in report_of(sandbox, "out.pftrace")["surfaces"]
                        if surface["pid"] == pid]
            assert sum(totals(surface)[:3]) == count
            return
    pytest.fail(f"of {count} frames, these had a fate: {seen}")


@needs("gl", "wayland")
@pytest.mark.parametrize("command", [
    ["glmark2-es2-wayland", "--size=64x64", "--frame-end=swap",
     f"--benchmark=clear:nframes={gl.SWAPS}"],
    # Its last frame is discarded only after its last call to the compositor.
    [BUILD / "tests/gl_wayland", "surface"]], ids=["teardown", "exit"])
def test_every_gl_frame_is_counted_on_wayland(sandbox, daemon, wayland, command):
    if not shutil.which(command[0]):
        pytest.skip(f"there is no {command[0]}")
    assert_every_frame_is_counted(
        sandbox, lambda: gl.record(sandbox, wayland, *WITHOUT_HANDLERS, *command), gl.SWAPS)


@needs("vulkan", "wayland")
def test_every_vulkan_frame_is_counted_on_wayland(sandbox, daemon, wayland):
    assert_every_frame_is_counted(
        sandbox, lambda: vulkan.record(sandbox, wayland, "vkcube-wayland", "--c", 12), 12)


@needs("xcb")
def test_every_frame_is_counted_with_present(sandbox, daemon, display):
    command = [*WITHOUT_HANDLERS, BUILD / "tests/present_app", "hasty"]
    assert_every_frame_is_counted(
        sandbox, lambda: gl.record(sandbox, display, *command, libraries=[]), 24)


@needs("gl", "wayland")
def test_a_recording_that_starts_in_mid_run_does_not_wait(sandbox, wayland):
    protocol = sandbox.directory / "protocol"
    with protocol.open("w") as log:
        sandbox.spawn("weston-simple-egl", env={**on_wayland(wayland), "WAYLAND_DEBUG": "client"},
                      stderr=log)
    wait_until(lambda: protocol.read_text().count(".attach(") > 2, "frames")
    sandbox.start_daemon()
    trace = await_presented(sandbox, 3)
    assert 1 < min(submitted(trace)) < min(fates(trace, "presented"))


@needs("gl", "wayland")
def test_a_compositor_that_stops_goes_on_and_dies(sandbox, daemon):
    with weston() as (env, compositor):
        app = sandbox.spawn("weston-simple-egl", env=on_wayland(env))
        await_presented(sandbox, 3)
        compositor.send_signal(signal.SIGSTOP)
        before = len(fates(await_presented(sandbox, 3), "presented"))
        compositor.send_signal(signal.SIGCONT)
        trace = await_presented(sandbox, before + 5)
        assert not fates(trace, "dropped")
    assert app.wait(TIMEOUT) == 0


def start_present_app(sandbox, display, scenario):
    """Gives it, and what the server told it."""
    app = sandbox.spawn(BUILD / "tests/present_app", scenario, env=display, stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE)
    return app, {int(number): ust for number, ust in map(str.split, app.stdout)}


def finish(app):
    app.stdin.close()
    assert app.wait(TIMEOUT) == 0


@needs("xcb")
@pytest.mark.parametrize("scenario", ["fifo", "mid-run", "mailbox"])
def test_present_times_are_the_servers(sandbox, daemon, display, scenario):
    app, told = start_present_app(sandbox, display, scenario)
    # The app is at rest now, and its last frame still gets its time.
    trace = trace_when(sandbox, lambda trace: max(told) in fates(trace, "presented"), "the last")
    finish(app)
    presented, dropped = fates(trace, "presented"), fates(trace, "dropped")
    # The first ones may be over before the listener has connected.
    first = min([*presented, *dropped])
    assert first >= min(submitted(trace)) and last_source(trace) == "x11_present"
    assert {**dict.fromkeys(dropped, "skipped"),
            **{number: monotonic(trace, shown.ts) for number, shown in presented.items()}} == {
        number: ust if ust == "skipped" else pytest.approx(int(ust) * 1000, abs=CLOCK_ERROR_NS)
        for number, ust in told.items() if number >= first}
    assert dropped or scenario != "mailbox"
    assert presented[max(told)].args["refresh_ns"] == pytest.approx(16_666_667, rel=0.1)


@needs("xcb")
def test_a_destroyed_window_is_no_error_for_the_app(sandbox, daemon, display):
    app, _ = start_present_app(sandbox, display, "destroyed")
    wait_until(lambda: len(threads_of(app)) == 2 + EMULATOR_THREADS,
               "only libjudder's thread to be left")
    finish(app)
    assert last_source(trace_when(sandbox, submitted, "frames")) == "none"


@needs("xcb")
def test_the_listener_does_not_outlive_the_apps_threads(sandbox, daemon, display):
    app, _ = start_present_app(sandbox, {**display, "ASAN_OPTIONS": "detect_leaks=0"},
                               "thread-exit")
    assert "judder-x11" in threads_of(app)
    finish(app)


@needs("xcb")
def test_a_server_that_dies_ends_only_the_listener(sandbox, daemon):
    with xvfb() as display:
        app, _ = start_present_app(sandbox, display, "fifo")
        assert "judder-x11" in threads_of(app)
    wait_until(lambda: "judder-x11" not in threads_of(app), "the listener to end")
    finish(app)


def start_gears(sandbox, display, **env):
    return sandbox.spawn("glxgears", "-geometry", "32x32",
                         env={**display, **preload(SHIM, OML_DRIVER), **env})


@needs("gl", "xcb")
def test_oml_times_are_refreshes(sandbox, daemon, display):
    start_gears(sandbox, display)
    trace = await_presented(sandbox, 20)
    frames = submitted(trace)
    assert last_source(trace) == "oml_sync"
    measured = {number: shown for number, shown in fates(trace, "presented").items()
                if shown.args["refresh_ns"]}
    assert len(measured) >= 10
    for number, shown in measured.items():
        at_ns = monotonic(trace, shown.ts)
        assert at_ns == pytest.approx(round(at_ns, -7), abs=CLOCK_ERROR_NS)
        assert frames[number].end < shown.ts < frames[number + 1].end + OML_REFRESH_NS
        assert (shown.args["refresh_ns"], shown.args["estimated"]) == (OML_REFRESH_NS, True)


@needs("gl")
def test_without_present_or_oml_frames_are_estimates(sandbox, daemon, display):
    app = start_gears(sandbox, display, OML_IS_UNLISTED="1")
    trace = trace_when(sandbox, lambda trace: len(submitted(trace)) > 40 or app.poll(), "frames")
    assert app.poll() is None and last_source(trace) == "none"
    assert report_of(sandbox, "out.pftrace")["surfaces"][0]["timing"] == "submit"
