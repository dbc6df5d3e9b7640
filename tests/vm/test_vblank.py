"""The vblank source on a real kernel's vkms."""

import itertools

import pytest

from harness.gpu_tree import built_with
from harness.presented import fates, submitted
from harness.scene import report_of, values
from harness.traces import Trace, judge

pytestmark = pytest.mark.vm

# Total width x total height / pixel clock, from VESA's timings.
PERIOD_640X480 = 800 * 525 / 25.175e6 * 1e9
PERIOD_800X600 = 1056 * 628 / 40e6 * 1e9
PERIOD_1024X768 = 1344 * 806 / 65e6 * 1e9


def vsyncs(seen, window=(0, 2**63)):
    return Trace(seen.trace).instants.where(name="vsync", ts=lambda ts: window[0] < ts < window[1])


def assert_refreshes(instants, period_ns):
    """vkms stamps its timer's deadline, but skips some under emulation."""
    assert len(instants) >= 5
    assert {(v.track, v.category, v.args["output"], v.args["refresh_ns"]) for v in instants} == {
        ("Virtual-1", "vblank", "Virtual-1", int(period_ns + 1e-6))}
    for earlier, later in itertools.pairwise(instants):
        refreshes = later.args["sequence"] - earlier.args["sequence"]
        assert later.ts - earlier.ts == pytest.approx(refreshes * period_ns, abs=1000 + refreshes)


@pytest.mark.parametrize("phase, period_ns", [("first_mode", PERIOD_1024X768),
                                              ("second_mode", PERIOD_800X600),
                                              ("unblanked", PERIOD_800X600)])
def test_the_period_is_the_modes(scenario, phase, period_ns):
    seen = scenario("display_life")
    assert_refreshes(vsyncs(seen, getattr(seen, phase)), period_ns)


def test_no_stale_event_is_recorded(scenario):
    seen = scenario("display_life")
    assert vsyncs(seen, seen.blank) == []
    for earlier, later in itertools.pairwise(vsyncs(seen)):
        refreshes = later.args["sequence"] - earlier.args["sequence"]
        assert refreshes >= 1
        # A modeset makes the count jump.
        if refreshes == 1:
            assert later.args["refresh_ns"] == earlier.args["refresh_ns"]
            assert later.ts - earlier.ts == pytest.approx(later.args["refresh_ns"], abs=1000)


def test_vblanks_are_recorded_while_the_daemon_is_stopped(scenario):
    seen = scenario("display_life")
    assert_refreshes(vsyncs(seen, seen.stall)[:10], PERIOD_1024X768)


def test_a_card_may_appear_later_and_is_not_opened_while_dark(scenario):
    seen = scenario("display_life")
    assert not seen.without_card["available"]
    assert "no DRM card" in seen.without_card["detail"]
    assert seen.clients_while_dark == {}


@pytest.mark.parametrize("app", ["kmscube", "weston"])
def test_a_daemon_started_first_leaves_the_display_to(scenario, app):
    seen = scenario(f"before_{app}")
    assert seen.clients_before == {"judderd": False}
    assert seen.shown
    assert seen.clients[app]
    assert vsyncs(seen, seen.while_shown)


def test_fdinfo_finds_the_card_in_the_real_proc(scenario):
    if not built_with("WITH_FDINFO"):
        pytest.skip("built without the fdinfo source")
    assert scenario("before_kmscube").fdinfo["detail"] == (
        "0 GPU clients: the GPU is asleep, or its driver reports no usage")


def test_the_text_console_comes_back_after_an_app(scenario):
    seen = scenario("text_console")
    assert seen.shown
    assert seen.pictures == ["[fbcon]"]
    assert_refreshes(vsyncs(seen, seen.afterwards), PERIOD_1024X768)


@pytest.mark.parametrize("user", ["as_root", "in_group_video"])
def test_record_holds_vsyncs_and_frames(scenario, user):
    seen = scenario(f"record_{user}")
    assert_refreshes(vsyncs(seen), PERIOD_640X480)
    if built_with("WITH_GL"):
        frames = Trace(seen.trace).slices.where(name="frame", dur=lambda dur: dur is not None)
        assert len(frames) >= 120
        assert {frame.process.name for frame in frames} == {"kmscube"}
        assert len(vsyncs(seen, (frames[0].ts, frames[-1].end))) >= 10


def test_the_report_counts_the_refreshes_without_a_frame(scenario, sandbox):
    if not built_with("WITH_GL"):
        pytest.skip("built without the GL shim")
    seen = scenario("record_as_root")
    first, *_, last = vsyncs(seen)
    trace = Trace(seen.trace)
    ticks = ([shown.ts for shown in fates(trace, "presented").values()] or
             [frame.end for frame in submitted(trace).values()])
    ticks = [tick for tick in ticks if first.ts < tick < last.ts][1:]
    start = report_of(sandbox, seen.trace)["start"]
    # Between two vsyncs, since a presented time is one of them to within a microsecond.
    report = report_of(sandbox, seen.trace, "--from", f"{ticks[0] + 10_000 - start}ns",
                       "--to", f"{ticks[-1] + 10_000 - start}ns")
    # kmscube waits for each flip, so every frame after the first has one of these to itself.
    refreshes = (ticks[-1] - ticks[0]) / PERIOD_640X480
    assert values(report, "frames_drawn") == [len(ticks) - 1]
    assert values(report, "empty_vsyncs") == [pytest.approx(refreshes - len(ticks) + 1, abs=2)]


def test_perfetto_sees_the_same(scenario):
    assert judge(scenario("record_as_root").trace).instants.where(name="vsync")


def test_a_daemon_outside_group_video_says_why_and_starts_once_it_can_open_the_node(scenario):
    seen = scenario("outside_group_video")
    assert not seen.refused["available"]
    assert "group video" in seen.refused["detail"]
    assert seen.log.count("group video") == 1
    assert_refreshes(vsyncs(seen, seen.allowed), PERIOD_1024X768)


def test_a_suspended_gpu_is_not_opened(scenario):
    seen = scenario("suspended_gpu")
    assert seen.clients_while_suspended == {}
    assert list(seen.clients_after.values()) == [False]


def test_a_card_without_vblank_is_named_and_the_other_recorded(scenario):
    seen = scenario("card_without_vblank")
    assert seen.both["available"]
    assert seen.both["detail"] == ("/dev/dri/card0: Virtual-1 at 60.00 Hz; "
                                   "/dev/dri/card1: its driver has no vblank support")
    assert_refreshes(vsyncs(seen, seen.afterwards), PERIOD_1024X768)
