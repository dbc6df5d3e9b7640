import pytest

from harness.foreign import error, event, frame_rows, notes_of, report, values, values_of
from harness.foreign_model import SERVICE

INT64_MAX = 2**63 - 1
REQUESTED = "requested_presentation_time_to_display_latency"
STAGES = ["RenderFrame", "ApplyScheduledSessionUpdates", "UpdateAndDeliverMetrics",
          "EngineRenderer::RenderLayers", "SSDO acceleration depth pre-pass",
          "SSDO acceleration lookup table generation", "Depth pre-pass",
          "Layout transition before SSDO sampling", "SSDO sampling",
          "Layout transition before SSDO filtering", "SSDO filter pass 1", "SSDO filter pass 2",
          "Lighting pass", "Transition to presentation layout"]


def gfx(name, ms, length=None, args=None):
    return event(name, "gfx", ms, length, args=args)


def update(ms, requested=0, **client):
    args = {"requested time": requested, **client}
    return [gfx("Session::ScheduleUpdate", ms, args=args),
            gfx("Session::ApplyScheduledUpdates", ms + 1, 1, args)]


def display(ms):
    """Shows what has been applied by `ms`, 6 ms later."""
    return [gfx("DisplaySwapchain::DrawAndPresent() present", ms, 1),
            gfx("Scenic Compositor", ms + 1, 2),
            gfx("escher::CommandBuffer::Retire::callback", ms + 4), gfx("VSYNC", ms + 6)]


def render(ms, number, expected_ns):
    return gfx("Render start", ms,
               args={"frame_number": number, "Expected presentation time": expected_ns})


def vsync(ms):
    return gfx("Display::OnVsync", ms, args={"Timestamp": ms * 10**6})


def presented(vsync_ms, number):
    return gfx("FramePresented", vsync_ms + 1,
               args={"frame_number": number, "presentation time": vsync_ms * 10**6})


def steady(count):
    return [record for n in range(count) for record in [
        render(10 * n, 100 + n, (10 * n + 8) * 10**6), vsync(10 * n + 8),
        presented(10 * n + 8, 100 + n)]]


def clients_in(found):
    return sorted(name.removesuffix("_" + REQUESTED) for name in found if name.endswith(REQUESTED))


def test_every_stage(sandbox):
    events = [gfx(name, 0, n) for n, name in enumerate(STAGES)]
    events += [event("RenderFrame", "other", 0, 9), gfx("RenderFrame", 1), gfx("Other", 0, 9)]
    assert values(sandbox, events) == {name: [n] for n, name in enumerate(STAGES)}


def test_only_a_frames_first_gpu_span_leaves_time_unaccounted(sandbox):
    events = [gfx("RenderFrame", ms, 2) for ms in (10, 20, 30, 40)]
    events += [gfx("Scenic Compositor", ms, 1) for ms in (5, 13, 17, 21, 25, 32, 45)]
    assert values(sandbox, events)["scenic_unaccounted"] == [1, 3]


def test_chromium_paces_unless_two_frames_are_presented(sandbox):
    events = [event("SwapBuffer", SERVICE, ms, 1) for ms in (0, 7)] + [gfx("FramePresented", 0)]
    assert values(sandbox, events)["frame_time"] == [7]
    assert values(sandbox, events + [gfx("FramePresented", 20)])["frame_time"] == [20]


def test_frames_at_one_moment_have_no_rate(sandbox):
    assert values(sandbox, [gfx("FramePresented", 5)] * 2) == {
        "frame_time": [0], "scenic_total_frames_drawn": [2], "scenic_total_frames_dropped": [0]}


def test_names_of_clients(sandbox):
    events = update(0) + update(0, session_id=2**64 - 1) + update(0, session_id=-INT64_MAX - 1)
    events += update(0, session_debug_name="é") + update(0, session_id=1.5) + display(4)
    found = report(sandbox, events)
    assert clients_in(found["metrics"]) == [f"_{-2**63}", "_0", f"_{2**64 - 1}", "é_0"]
    assert "lack of a client or a requested time: 2" in notes_of(found)


def test_requested_times_keep_64_bits(sandbox):
    scheduled, _ = update(0, 2**62)
    _, applied = update(0, 2**62 + 1)
    found = report(sandbox, [scheduled, applied] + display(4))
    assert clients_in(found["metrics"]) == []
    assert "followed to the display: 1" in notes_of(found)


def test_extreme_args_do_not_overflow(sandbox):
    events = update(-100, INT64_MAX) + update(-100, -INT64_MAX - 1) + display(-96)
    events += [render(0, 1, -INT64_MAX - 1), render(0, -INT64_MAX, INT64_MAX), vsync(5), vsync(10),
               presented(10, INT64_MAX)]
    found = values(sandbox, events)
    assert found["_0_" + REQUESTED] == pytest.approx([-90 - INT64_MAX / 1e6, 10], abs=0.01)
    assert found["scenic_total_mispredicted_frames"] == [1]


@pytest.mark.parametrize("expected_ns, misses", [(8_000_000, 0), (7_999_999, 1)])
def test_late_is_over_two_ms(sandbox, expected_ns, misses):
    found = values(sandbox, [render(0, 1, expected_ns), vsync(5), vsync(10), presented(10, 1)])
    assert found["scenic_total_mispredicted_frames"] == [misses]
    assert found["scenic_total_frames_delayed"] == [misses]


@pytest.mark.parametrize("name", ["Render start", "Display::OnVsync", "FramePresented"])
def test_late_frames_are_not_counted_without_args(sandbox, name):
    found = report(sandbox, [dict(e, args={}) if e["name"] == name else e for e in steady(3)])
    assert sorted(name for name in found["metrics"] if "total" in name) == [
        "scenic_total_empty_vsync_intervals", "scenic_total_frames_drawn",
        "scenic_total_frames_dropped"]
    assert "no count of late frames" in notes_of(found) and "an arg: 3" in notes_of(found)


def test_a_row_for_each_frame_presented(sandbox):
    events = steady(2) + [render(20, 102, 28 * 10**6), vsync(28), vsync(38), presented(38, 102)]
    assert [(row["frame"], row["outcome"], row["frame_time"])
            for row in frame_rows(sandbox, events)] == [
        ("100", "drawn", ""), ("101", "drawn", "10"), ("102", "delayed", "20")]


def test_an_update_finds_its_vsync_after_the_window(sandbox):
    events = update(0) + display(4) + update(20) + display(25) + update(40) + display(46)
    found = report(sandbox, events, "--from", "1ms", "--to", "21ms")
    assert values_of(found)["_0_" + REQUESTED] == [11]
    assert "followed" not in notes_of(found)


@pytest.mark.parametrize("start, end", [(8.5, 48.5), (7, 47), (9.5, 49.5), (10, 50)])
def test_a_window_invents_no_empty_vsync_or_late_frame(sandbox, start, end):
    found = values(sandbox, steady(8), "--from", f"{start}ms", "--to", f"{end}ms")
    assert found["scenic_total_frames_drawn"] == [4]
    assert found["scenic_total_empty_vsync_intervals"] == [0]
    assert found["scenic_total_mispredicted_frames"] == [0]
    assert found["frame_time"] == [10] * 3


def test_seconds_count_from_the_first_frame_in_the_window(sandbox):
    events = [gfx("FramePresented", ms) for ms in (0, 600, 700, 1599, 1600, 2600, 3700)]
    assert values(sandbox, events, "--from", "0.5s", "--to", "3s")["fps_per_second"] == [3, 1]


def test_an_empty_window_has_no_metrics(sandbox):
    assert values(sandbox, steady(3) + update(0) + display(4), "--from", "1s") == {}


def three_clients():
    return [record for name, number in [("map", 1), ("map", 2), ("clock", 3)]
            for record in update(0, session_debug_name=name, session_id=number)] + display(4)


@pytest.mark.parametrize("surface, clients", [("map", ["map_1", "map_2"]), ("map_2", ["map_2"])])
def test_surface_picks_clients(sandbox, surface, clients):
    found = values(sandbox, three_clients() + steady(2), "--surface", surface)
    assert clients_in(found) == clients
    assert found["frame_time"] == [10] and found["Escher GPU time/Scenic Compositor"] == [2]


def test_an_unknown_client_lists_the_known(sandbox):
    assert "'clock_3', 'map_1', 'map_2'" in error(sandbox, three_clients(), "--surface", "ma")


def test_many_clients_share_events_and_every_frame_is_late(sandbox):
    count = 2000
    events = [record for n in range(count) for record in update(0, session_id=n)] + display(4)
    events += [render(0, n, 0) for n in range(count)] + [vsync(n + 1) for n in range(count)]
    found = values(sandbox, events + [presented(count, count)])
    assert [found[f"_{n}_{REQUESTED}"] for n in range(count)] == [[10]] * count
    assert found["scenic_total_mispredicted_frames"] == [count * (count - 1)]
