"""The vblank source on a real kernel's DRM core, with the virtual cards of modules/test_display."""

import itertools

import pytest

from harness.scene import report_of, values
from harness.traces import Trace

pytestmark = pytest.mark.vm

MS = 10**6


def within(times, window):
    return [at for at in times if window[0] < at < window[1]]


def vsyncs(seen, window=(0, 2**63), **wanted):
    return Trace(seen.trace).instants.where(name="vsync", **wanted,
                                            ts=lambda ts: window[0] < ts < window[1])


def rates(instants):
    assert all(v.track == v.args["output"] for v in instants)
    return {(v.track, round(1e9 / v.args["refresh_ns"]), v.args["variable_refresh"])
            for v in instants}


def assert_steady(instants, at_least):
    assert len(instants) >= at_least
    for earlier, later in itertools.pairwise(instants):
        refreshes = later.args["sequence"] - earlier.args["sequence"]
        assert refreshes > 0
        assert later.ts - earlier.ts == pytest.approx(refreshes * later.args["refresh_ns"],
                                                      abs=1000)


@pytest.mark.parametrize("phase", ["rest", "second_rest"])
def test_the_interrupt_is_off_while_nothing_renders(scenario, phase):
    seen = scenario("frames_and_rests")
    # The kernel turns it off at the vblank after the last that was wanted.
    assert len(within(seen.interrupts, getattr(seen, phase))) <= 1
    assert vsyncs(seen, getattr(seen, phase)) == []


def test_a_short_animation_after_a_rest_has_its_vsyncs(scenario):
    seen = scenario("frames_and_rests")
    assert len(within(seen.interrupts, seen.animation)) >= 5
    assert_steady(vsyncs(seen, seen.animation), 5)


def test_a_frame_a_second_does_not_hold_the_interrupt(scenario):
    seen = scenario("frames_and_rests")
    frame, following = Trace(seen.trace).slices.where(name="frame",
                                                      ts=lambda ts: within([ts], seen.clock))
    assert vsyncs(seen, (frame.ts, following.ts))
    assert within(seen.interrupts, (frame.end + 400 * MS, following.ts)) == []


def test_a_long_frame_has_its_vsyncs(scenario):
    seen = scenario("frames_and_rests")
    assert_steady(vsyncs(seen, (seen.long_frame[0] + 500 * MS, seen.long_frame[1])), 10)


def test_the_report_counts_the_refreshes_of_the_rests(scenario, sandbox):
    seen = scenario("frames_and_rests")
    assert_steady(vsyncs(seen), 50)
    first, *_, last = Trace(seen.trace).slices.where(name="frame")
    start = max(first.ts, vsyncs(seen)[0].ts)
    report = report_of(sandbox, seen.trace)
    # Under emulation, two frames may fall in one refresh.
    refreshes, frames = (last.end - start) * 60 / 1e9, values(report, "frames_drawn")[0]
    assert refreshes - frames - 2 <= values(report, "empty_vsyncs")[0] <= refreshes - frames / 2


def test_an_untraced_animation_starts_its_output_alone(scenario):
    seen = scenario("untraced_flips")
    assert_steady(vsyncs(seen, seen.animation, track="DP-1"), 5)
    assert vsyncs(seen, seen.animation, track="DP-2") == []


def test_the_event_loop_gives_up_master_first_and_waits_for_no_modeset(scenario):
    first, *others = scenario("untraced_flips").loop_ioctls
    assert first == "DROP_MASTER"
    assert set(others) <= {"AUTH_MAGIC", "CRTC_QUEUE_SEQUENCE", "SET_CLIENT_CAP",
                           "MODE_GETPLANERESOURCES"}


@pytest.mark.parametrize("phase, expected", [
    ("clones", {("DP-1", 60, False), ("DP-2", 50, False), ("DP-3", 50, False)}),
    ("variable", {("DP-1", 60, True), ("DP-2", 50, False)}),
    ("replugged", {("DP-3", 75, False)}),
    ("unbound", set()),
    ("rebound", {("DP-1", 30, False)})])
def test_each_output_has_its_track(scenario, phase, expected):
    seen = scenario("two_cards")
    instants = vsyncs(seen, getattr(seen, phase))
    # The kernel numbers connectors across cards, so the second card's first is DP-4.
    assert rates(instants) == expected | {("DP-4", 40, False)}
    for name, _, is_variable in rates(instants):
        if not is_variable:
            assert_steady(instants.where(track=name), 2)


def test_status_names_every_output(scenario):
    assert scenario("two_cards").source["detail"] == (
        "/dev/dri/card0: DP-1 at 60.00 Hz, DP-2 and DP-3 at 50.00 Hz; "
        "/dev/dri/card1: DP-4 at 40.00 Hz; /dev/dri/card2: it has no outputs")


def test_clones_share_their_vblanks(scenario):
    seen = scenario("two_cards")
    assert (vsyncs(seen, seen.clones, track="DP-2").column("ts") ==
            vsyncs(seen, seen.clones, track="DP-3").column("ts") != [])


def test_a_variable_refresh_keeps_its_own_times(scenario):
    seen = scenario("two_cards")
    quarters = [round(4 * (later.ts - earlier.ts) / later.args["refresh_ns"], 2)
                for earlier, later in itertools.pairwise(vsyncs(seen, seen.variable, track="DP-1"))
                if later.args["sequence"] == earlier.args["sequence"] + 1]
    assert {4} != set(quarters) <= {4, 7, 10} and quarters


def test_queued_events_are_dropped_when_an_output_goes(scenario):
    seen = scenario("two_cards")
    assert vsyncs(seen, (seen.blanking[1], seen.unbound[1]), track="DP-1") == []
    assert vsyncs(seen, (seen.unbound_at, 2**63), track="DP-3") == []
    for name in ("DP-1", "DP-2", "DP-3"):
        times = vsyncs(seen, track=name).column("ts")
        assert len(set(times)) == len(times)


def test_one_cards_troubles_leave_the_other_alone(scenario):
    assert_steady(vsyncs(scenario("two_cards"), track="DP-4"), 40)


def test_a_modeset_during_a_rest_is_noticed_before_the_next_vsync(scenario):
    seen = scenario("modeset_at_rest")
    instants = vsyncs(seen, (seen.animation[0], 2**63))
    assert rates(instants) == {("DP-2", 40, False)}
    assert_steady(instants, 5)


def test_vsyncs_lie_on_their_own_side_of_a_suspend(scenario):
    seen = scenario("system_suspend")
    suspend = Trace(seen.trace).slices.one(name="suspend")
    assert seen.before[1] < suspend.ts and suspend.dur > 500 * MS
    assert vsyncs(seen, (suspend.ts, suspend.end)) == []
    assert_steady(vsyncs(seen, (0, suspend.ts)), 10)
    assert_steady(vsyncs(seen, (suspend.end, 2**63)), 10)


def test_doctor_lists_the_outputs_and_turns_no_interrupt_on(scenario):
    seen = scenario("doctor")
    assert {node: (found["state"], found["detail"]) for node, found in seen.root.items()} == {
        "/dev/dri/card0": ("ok", "DP-1 at 60.00 Hz, DP-2 blanked, DP-3 unplugged"),
        "/dev/dri/card1": ("ok", "DP-4 off, DP-5 off, DP-6 off; whether its driver has vblank "
                                 "shows only once the card is in use")}
    assert seen.interrupts == []


def test_doctor_names_the_nodes_group(scenario):
    assert scenario("doctor").nobody["/dev/dri/card0"]["fix"] == "usermod -aG video nobody"
