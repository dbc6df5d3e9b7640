"""Display time from the Vulkan layer. The two Vulkan extensions are the stand-in's."""

import re
from statistics import median

import pytest

from harness.gl import surfaces_of
from harness.gpu_tree import built_with
from harness.presented import fates, monotonic, submitted
from harness.scene import report_of, totals
from harness.vulkan import APP, MS, gpu_work, needs_app, printed, record

REFRESH_NS = 20 * MS
# From the CPU's counter to the trace's clock, and back.
CLOCK_ERROR_NS = 20_000
UNREPORTED = 4  # presents that may still be on their way when their swapchain ends

pytestmark = [needs_app, pytest.mark.usefixtures("daemon")]


def shown(trace):
    """The stand-in's time for each frame; 0 if it was replaced."""
    times = map(int, re.findall(r"^stand-in shown (\d+)$", trace.stdout, re.M))
    return dict(zip(submitted(trace), times, strict=True))


def errors(trace):
    """How much later each frame is said to have been shown than it was."""
    truth = shown(trace)
    return {frame: monotonic(trace, instant.ts) - truth[frame]
            for frame, instant in fates(trace, "presented").items()}


def last_source(trace):
    return list(submitted(trace).values())[-1].args["display_source"]


@pytest.mark.skipif(not built_with("WITH_WAYLAND"), reason="configured with --disable-wayland")
def test_on_wayland_the_compositor_tells(sandbox, wayland):
    trace = record(sandbox, wayland, "vkcube-wayland", "--c", 16, stand_in="timing,wait")
    assert surfaces_of(trace) == [("vkcube-wayland", "s" * 16)] and len(gpu_work(trace)) == 16
    assert last_source(trace) == "wayland"
    presented = fates(trace, "presented")
    assert len(presented) + len(fates(trace, "dropped")) >= 16 - UNREPORTED and presented
    assert all(instant.ts > submitted(trace)[frame].end for frame, instant in presented.items())


@pytest.mark.parametrize("options", [[], ["--display-timing"]], ids=["ours", "the app's"])
def test_display_timing(sandbox, display, options):
    trace = record(sandbox, display, APP, "plain", "--frames", 12, *options, stand_in="timing,wait")
    assert last_source(trace) == "display_timing"
    assert set(errors(trace)) >= set(range(1, 13 - UNREPORTED))
    assert all(abs(error) < CLOCK_ERROR_NS for error in errors(trace).values())
    assert {(instant.args["refresh_ns"], instant.args["estimated"])
            for instant in fates(trace, "presented").values()} == {(REFRESH_NS, False)}
    assert list(printed(trace, "shown_ns")) == (list(errors(trace)) if options else [])


@pytest.mark.parametrize("stand_in, options", [
    ("wait", []), ("wait", ["--present-ids"]), ("wait,silent-timing", []),
], ids=["our ids", "the app's ids", "after two silent sources"])
def test_present_wait(sandbox, display, stand_in, options):
    """Mesa's software renderers do not use X11 Present, so that is tried first in vain."""
    count = 44 if "silent" in stand_in else 28
    trace = record(sandbox, display, APP, "plain", "--frames", count, *options, stand_in=stand_in)
    assert last_source(trace) == "present_wait" and len(errors(trace)) > 5
    assert -CLOCK_ERROR_NS < median(errors(trace).values()) < REFRESH_NS / 2
    assert all(instant.args["estimated"] for instant in fates(trace, "presented").values())
    assert not fates(trace, "dropped")


@pytest.mark.parametrize("stand_in", ["timing", "wait"])
def test_a_mailboxs_replaced_images_are_superseded(sandbox, display, stand_in):
    trace = record(sandbox, display, APP, "plain", "--mode", "mailbox", "--frames", 120, "--pause",
                   4, stand_in=stand_in)
    truth, presented, dropped = shown(trace), fates(trace, "presented"), fates(trace, "dropped")
    assert presented and dropped and all(truth[frame] for frame in presented)
    # A thread that wakes a whole refresh late cannot tell.
    wrong = [frame for frame in dropped if truth[frame]]
    assert len(wrong) <= (len(presented) // 2 if stand_in == "wait" else 0)
    assert totals(report_of(sandbox, "out.pftrace"))[2] > len(dropped) / 2


@pytest.mark.parametrize("options", [
    ["recreate", "--frames", 12], ["plain", "--frames", 36, "--no-cleanup"]], ids=["new", "exit"])
def test_waiting_ends_before_its_swapchain_does(sandbox, display, options):
    """Else the stand-in aborts."""
    trace = record(sandbox, display, APP, *options, stand_in="wait")
    assert last_source(trace) == "present_wait" and len(submitted(trace)) == 36
