"""The rules of docs/metrics.md for judder's own frames, on traces with chosen times."""

import pytest

from harness.scene import Scene, ns, totals, values


@pytest.fixture
def scene():
    return Scene()


def misses(report):
    return [(miss["frame"], miss["refreshes"]) for miss in report["missed"]]


def has_note(report, text):
    return any(text in note for note in report["notes"])


def test_each_time_of_a_frame(sandbox, scene):
    surface = scene.surface()
    surface.frame(1, 5, 30, target=29, latched=22, cpu=3,
                  gpu=[("shadow", 6, 10), ("light", 8, 12), ("shadow", 9, 11), ("shadow", 15, 16)])
    surface.frame(31, 38, 40, target=36, gpu=[("light", 35, 37)])
    report = scene.report(sandbox)
    assert {name: metric["values"] for name, metric in report["metrics"].items()} == {
        "frame_time": [10], "fps": [100], "fps_low_1": [100], "fps_low_0_1": [100],
        "cpu_time": [3], "gpu_time": [7, 2], "gpu/shadow": [6], "gpu/light": [4, 2],
        "unaccounted": [1], "display_latency": [29, 9], "target_to_display": [1, 2],
        "submit_to_latch": [17], "latch_to_display": [8],
        "frames_drawn": [2], "frames_dropped": [0], "frames_superseded": [0],
        "frames_delayed": [1], "missed_refreshes": [1]}
    assert report["surfaces"] == [
        {"name": "map", "pid": 100, "timing": "presented", "metrics": report["metrics"]}]
    (miss,) = report["missed"]
    assert (miss["surface"], miss["frame"], miss["ts"], miss["cause"]) == (
        "map", 2, ns(31), "unknown")
    assert miss["evidence"].items() >= {
        "late_by_ms": 4, "refresh_ms": 10, "frame_time_ms": 10, "usual_cpu_time_ms": 3,
        "gpu_time_ms": 2, "usual_gpu_time_ms": 7}.items()


def test_rates(sandbox, scene):
    surface = scene.surface()
    surface.steady(10, 100)
    surface.frame(1000, 1030, 1040)
    surface.frame(1040, 1050, 1060)
    surface.steady(1070, 198)
    report = scene.report(sandbox)
    assert values(report, "fps") == [pytest.approx(299 / 3.03)]
    assert values(report, "fps_low_1") + values(report, "fps_low_0_1") == [50, 25]
    assert values(report, "fps_per_second") == [100, 96, 100]


def test_a_surface_with_no_presented_time_is_an_estimate(sandbox, scene):
    scene.surface().steady(20, 4, period=20, presented=False)
    report = scene.report(sandbox)
    assert (report["surfaces"][0]["timing"], values(report, "frame_time")) == ("submit", [20] * 3)
    assert values(report, "display_latency") is None and has_note(report, "estimates")


def test_one_presented_time_makes_those_the_ticks(sandbox, scene):
    surface = scene.surface()
    surface.steady(10, 600, presented=False)
    surface.steady(6010, 3)
    report = scene.report(sandbox)
    assert (values(report, "frame_time"), totals(report)) == ([10, 10], (3, 0, 0, 0))
    assert has_note(report, "neither presented nor dropped: 600")


@pytest.mark.parametrize("after, refreshes", [(2, 0), (2.000001, 1), (14.9, 1), (15, 2), (-5, 0)])
def test_late_with_a_target(sandbox, scene, after, refreshes):
    scene.surface().frame(0, 1, 20 + after, target=20)
    report = scene.report(sandbox)
    assert misses(report) == ([(1, refreshes)] if refreshes else [])
    assert values(report, "missed_refreshes") == [refreshes]


@pytest.mark.parametrize("options, period, gap, refreshes", [
    ({}, 10, 14.999999, 0), ({}, 10, 15, 1), ({}, 10, 40, 3), ({}, 20, 20, 0), ({}, 20, 30, 1),
    ({"variable": True}, 10, 17.9, 0), ({"variable": True}, 10, 18, 1),
    ({"variable": True}, 40, 59, 0), ({"variable": True}, 40, 60, 2),
    ({"refresh": 0}, 1, 8.9, 0), ({"refresh": 0}, 1, 9, 1), ({"refresh": 0}, 40, 120, 2)])
def test_late_without_a_target(sandbox, scene, options, period, gap, refreshes):
    surface = scene.surface(**options)
    last = surface.steady(100, 20, period)
    surface.frame(last, last + 0.5, last + gap)
    surface.steady(last + gap + period, 5, period)
    assert misses(scene.report(sandbox)) == ([(21, refreshes)] if refreshes else [])


def test_the_cadence_follows_a_change_of_rate(sandbox, scene):
    surface = scene.surface()
    surface.steady(surface.steady(10, 30) + 20, 30, period=20)
    assert misses(scene.report(sandbox)) == [(frame, 1) for frame in range(31, 39)]


def test_the_refresh_comes_from_the_output_if_the_app_gives_none(sandbox, scene):
    surface = scene.surface(output="DP-2")
    scene.vsyncs(range(0, 400, 40), refresh=40)
    scene.vsyncs(range(0, 400, 4), refresh=4, output="DP-2")
    last = surface.steady(4, 20, period=4, presented=False)
    surface.frame(last, last + 12)
    assert misses(scene.report(sandbox)) == [(21, 2)]


def pause(scene, rest, period=10, **options):
    """Steady frames around a stretch with none in progress."""
    surface = scene.surface(**options)
    surface.steady(surface.steady(period, 20, period) + rest + period, 20, period)
    return surface


@pytest.mark.parametrize("period, rest, is_idle", [
    (10, 15, False), (10, 15.000001, True), (10, 5000, True), (200, 250, False), (200, 251, True)])
def test_a_rest_is_not_a_slow_frame(sandbox, scene, period, rest, is_idle):
    pause(scene, rest, period)
    report = scene.report(sandbox)
    assert values(report, "idle_time") == ([pytest.approx(rest + period)] if is_idle else None)
    assert max(values(report, "frame_time")) == period + (0 if is_idle else rest)
    assert len(report["missed"]) == (0 if is_idle else 1)
    if rest == 5000:
        assert (values(report, "fps"), values(report, "fps_per_second")) == ([100], None)


def test_a_surface_that_redraws_now_and_then_has_no_frame_rate(sandbox, scene):
    surface = scene.surface()
    for second in range(20):
        surface.frame(1000 * second, 1000 * second + 2, 1000 * second + 10)
    report = scene.report(sandbox)
    assert (values(report, "idle_time"), values(report, "fps")) == ([1000] * 19, None)
    assert totals(report) == (20, 0, 0, 0)


@pytest.mark.parametrize("submit", [1, 499])
def test_time_inside_a_frame_is_never_idle(sandbox, scene, submit):
    surface = scene.surface()
    last = surface.steady(10, 20)
    surface.frame(last, last + submit, last + 500)
    report = scene.report(sandbox)
    assert (values(report, "idle_time"), misses(report)) == (None, [(21, 49)])


@pytest.mark.parametrize("category", ["frame.swap", "gl"])
def test_time_inside_a_swap_is_never_idle(sandbox, scene, category):
    surface = scene.surface()
    last = surface.steady(20, 20, period=20, presented=False)
    surface.app.span("eglSwapBuffers", last - 0.001, last + 300, category=category)
    surface.frame(last + 300, last + 320)
    report = scene.report(sandbox)
    assert (values(report, "idle_time"), misses(report)) == (None, [(21, 15)])
    assert values(report, "cpu/eglSwapBuffers") is None


@pytest.mark.parametrize("next_frame", ["own", "other"])
def test_the_swap_of_a_later_frame_ends_no_rest(sandbox, scene, next_frame):
    surface = scene.surface()
    last = surface.steady(20, 20, period=20, presented=False)
    rest = {"own": 50, "other": 500}[next_frame]
    surface.app.span("eglSwapBuffers", last + rest + 1, last + rest + 19, category="frame.swap")
    surface.frame(last + rest + (20 if next_frame == "other" else 0), last + rest + 20)
    assert values(scene.report(sandbox), "idle_time") == [rest + 20]


@pytest.mark.parametrize("gap, is_idle, missed", [(10, False, []), (20, True, []),
                                                  (40, False, [(22, 3)])])
def test_a_cancelled_frame_excuses_one_refresh(sandbox, scene, gap, is_idle, missed):
    surface = scene.surface()
    last = surface.steady(10, 20)
    surface.frame(last, last + 1, cancelled=True)
    surface.frame(last + 2, last + 9, last + gap)
    report = scene.report(sandbox)
    assert (values(report, "idle_time"), misses(report)) == ([gap] if is_idle else None, missed)


def test_cancelled_frames_are_a_rest_and_no_miss(sandbox, scene):
    surface = scene.surface()
    last = surface.steady(10, 20)
    for begin in range(last, last + 100, 10):
        surface.frame(begin, begin + 9, target=begin + 10, cancelled=True)
    surface.steady(last + 110, 5)
    report = scene.report(sandbox)
    assert (values(report, "idle_time"), totals(report)) == ([110], (25, 0, 0, 0))


@pytest.mark.parametrize("option, declared, is_idle", [
    ("--continuous", "", False), ("--continuous=video, m*", "", False),
    ("--continuous=video", "", True), ("--spans", "map", False), ("--spans", "video", True)])
def test_a_continuous_surface_never_rests(sandbox, scene, option, declared, is_idle):
    pause(scene, 100)
    scene.finish(1000, continuous=declared)
    report = scene.report(sandbox, option)
    assert misses(report) == ([] if is_idle else [(21, 10)])
    assert has_note(report, "names none of the surfaces") == (option == "--continuous=video")


def test_a_suspend_is_idle_even_inside_a_frame(sandbox, scene):
    surface = scene.surface()
    last = surface.steady(10, 20)
    surface.frame(last, last + 9002, last + 9010, target=last + 10, latched=last + 9005,
                  gpu=[("light", last, last + 9003)], cpu=2)
    surface.app.span("draw", last + 0.5, last + 9002)
    scene.suspend(last + 1, last + 9001)
    report = scene.report(sandbox, "--continuous")
    assert (values(report, "idle_time"), report["missed"]) == ([9010], [])
    assert values(report, "display_latency") == [10] * 20
    assert [values(report, name) for name in ["cpu_time", "span/draw", "cpu/draw", "gpu_time"]] == [
        [2], [1.5], None, None]


@pytest.mark.parametrize("options", [{"variable": True}, {"refresh": 0}])
def test_a_dropped_frame_with_no_fixed_refresh(sandbox, scene, options):
    surface = scene.surface(**{"refresh": 7, **options})
    last = surface.steady(7, 20, period=7)
    surface.frame(last, last + 6, dropped=last + 7)
    surface.steady(last + 14, 5, period=7)
    assert totals(scene.report(sandbox)) == (25, 1, 0, 0)


def test_a_superseded_frame_whose_begin_is_not_in_the_trace(sandbox, scene):
    surface = scene.surface()
    surface.frame(None, None, 10)
    surface.steady(10, 3)
    assert totals(scene.report(sandbox)) == (3, 0, 1, 0)


def test_a_dropped_frame(sandbox, scene):
    surface = scene.surface()
    last = surface.steady(10, 20)
    surface.frame(last, last + 9, dropped=last + 10)
    surface.steady(last + 20, 5)
    report = scene.report(sandbox)
    assert (totals(report), misses(report)) == ((25, 1, 0, 1), [(21, 0), (22, 1)])
    assert [miss["dropped"] for miss in report["missed"]] == [True, False]


@pytest.mark.parametrize("latency", [1, 25])
@pytest.mark.parametrize("told", ["dropped", "shown", None])
def test_frames_that_give_way_are_superseded(sandbox, scene, told, latency):
    surface = scene.surface()
    surface.frame(0, 9, 9 + latency)
    for start in range(10, 400, 10):
        shown = start + 9 + latency
        for begin in (start, start + 3):
            surface.frame(begin, begin + 3, **({told: shown} if told else {}))
        surface.frame(start + 6, start + 9, shown)
    report = scene.report(sandbox)
    assert (totals(report), report["missed"]) == ((40, 0, 78, 0), [])
    assert values(report, "frame_time") == [10] * 39


def test_an_uncapped_app_misses_nothing_where_repaints_are_slower_than_refreshes(sandbox, scene):
    surface = scene.surface(refresh=16)
    for repaint in range(25, 500, 25):
        surface.frame(repaint - 25, repaint - 14, dropped=repaint - 13)
        surface.frame(repaint - 13, repaint - 1, repaint + 16)
    assert totals(scene.report(sandbox)) == (19, 0, 19, 0)


@pytest.mark.parametrize("period", [20, 500])
def test_a_slow_cadence_hides_no_drop_once_the_app_speeds_up(sandbox, scene, period):
    surface = scene.surface()
    last = surface.steady(period, 20, period=period)
    surface.frame(last, last + 9, dropped=last + 10)
    surface.steady(last + 20, 5)
    assert totals(scene.report(sandbox))[1:3] == (1, 0)


@pytest.mark.parametrize("n_before", [1, 20])
def test_the_gaps_of_an_app_that_rests_hide_no_drop(sandbox, scene, n_before):
    surface = scene.surface()
    last = 500 * n_before
    for tick in range(500, last + 1, 500):
        surface.steady(tick, 1)
    surface.frame(last, last + 9, dropped=last + 10)
    surface.steady(last + 20, 1)
    surface.steady(last + 500, 1)
    assert totals(scene.report(sandbox))[1:3] == (1, 0)


def test_a_frame_with_a_target_is_never_superseded(sandbox, scene):
    surface = scene.surface()
    surface.frame(0, 1, target=10, dropped=3)
    surface.frame(1, 2, 10, target=10)
    assert totals(scene.report(sandbox)) == (1, 1, 0, 0)


def test_an_uncapped_app_is_late_once_when_the_display_stalls(sandbox, scene):
    surface = scene.surface()
    for begin in range(400):
        is_shown = begin % 10 == 8 and not 200 < begin < 230
        surface.frame(begin, begin + 1, **{"shown" if is_shown else "dropped": begin + 2})
    surface.frame(400, 401, 410)
    report = scene.report(sandbox)
    assert (totals(report), misses(report)) == ((38, 0, 363, 1), [(239, 3)])


def test_frames_that_finish_out_of_turn(sandbox, scene):
    surface = scene.surface()
    for start in (0, 20, 1040):
        surface.frame(start, start + 20)
        surface.frame(start + 1, start + 10)
    report = scene.report(sandbox)
    assert (values(report, "frame_time"), values(report, "idle_time")) == ([10] * 4, [1010])


@pytest.mark.parametrize("jitter", [0, 0.3, -0.3])
def test_empty_vsyncs(sandbox, scene, jitter):
    surface = scene.surface()
    scene.vsyncs(range(0, 200, 10))
    for begin, shown in [(15, 30), (30, 40), (40, 70), (70, 80)]:
        surface.frame(begin, begin + 2, shown + jitter)
    assert values(scene.report(sandbox), "empty_vsyncs") == [3]


@pytest.mark.parametrize("sequences, empty", [([1, 2, 7, 8], 3), ([1, 2, 900, 901], 0)])
def test_unrecorded_refreshes_count_if_the_time_agrees(sandbox, scene, sequences, empty):
    surface = scene.surface()
    scene.vsyncs([10, 20, 70, 80], sequences=sequences)
    for begin, shown in [(5, 10), (10, 20), (20, 40), (40, 70), (70, 80)]:
        surface.frame(begin, begin + 2, shown)
    assert values(scene.report(sandbox), "empty_vsyncs") == [empty]


@pytest.mark.parametrize("begin", [25, 1012], ids=["long frame", "rest"])
def test_refreshes_count_while_the_interrupt_is_off(sandbox, scene, begin):
    """The first frame after the gap is shown before the first vsync that is recorded."""
    surface = scene.surface()
    times = [*range(10, 130, 10), 1030, 1040]
    scene.vsyncs(times, sequences=[at // 10 for at in times])
    for start, shown in [(5, 10), (10, 20), (begin, 1020), (1020, 1030)]:
        surface.frame(start, shown - 2, shown)
    assert values(scene.report(sandbox), "empty_vsyncs") == [99]


@pytest.mark.parametrize("jump, slept, empty", [
    pytest.param(60_030, 0, 60_029, id="a display faster than its mode"),
    pytest.param(20_000, 0, 19_999, id="blanked for a while"),
    pytest.param(61_000, 0, 0, id="too many for the time"),
    pytest.param(10_000, 500_000, 9_999, id="around a suspend"),
    pytest.param(60_000, 500_000, 0, id="through a suspend")])
def test_the_kernels_count_spans_a_long_rest(sandbox, scene, jump, slept, empty):
    surface = scene.surface()
    scene.vsyncs([10, 20, 600_020], sequences=[1, 2, 2 + jump])
    if slept:
        scene.suspend(1000, 1000 + slept)
    for shown in (10, 20, 600_020):
        surface.frame(shown - 5, shown - 2, shown)
    assert values(scene.report(sandbox), "empty_vsyncs") == [empty]


def test_the_mode_after_a_rest_is_that_of_the_next_vsync(sandbox, scene):
    scene.vsyncs([0], refresh=40)
    scene.vsyncs([1012], refresh=4)
    scene.surface().frame(990, 1010, target=998)
    assert misses(scene.report(sandbox)) == [(1, 3)]


@pytest.mark.parametrize("refresh", [0, 4], ids=["refresh not given", "given as fixed"])
@pytest.mark.parametrize("variable, missed, empty", [(False, [(21, 1)], 1), (True, [], 0)])
def test_a_long_interval_of_a_variable_refresh_is_no_miss(sandbox, scene, refresh, variable,
                                                          missed, empty):
    surface = scene.surface(refresh=refresh)
    times = [*range(4, 84, 4), 88]
    scene.vsyncs(times, refresh=4, sequences=[at // 4 for at in times], variable_refresh=variable)
    surface.frame(surface.steady(4, 20, period=4), 87, 88)
    report = scene.report(sandbox)
    assert (misses(report), values(report, "empty_vsyncs")) == (missed, [empty])


def test_empty_vsyncs_leave_out_lost_frames_and_add_up(sandbox, scene):
    surface = scene.surface()
    scene.vsyncs(range(0, 2000, 10))
    for shown in [*range(30, 500, 10), *range(1500, 2000, 10)]:
        surface.frames += 100 * (shown == 1500)
        surface.frame(shown - 25, shown - 20, shown)
    assert [values(scene.report(sandbox, *options), "empty_vsyncs")
            for options in [[], ["--to", "255ms"], ["--from", "255ms"]]] == [[2], [2], [0]]


def test_each_frame_is_judged_on_its_own_output(sandbox, scene):
    surface = scene.surface(output="slow")
    scene.vsyncs(range(0, 900, 20), refresh=20, output="slow")
    scene.vsyncs(range(0, 900, 4), refresh=4, output="fast")
    last = surface.steady(19, 20, period=20, presented=False)
    surface.frame(last, last + 25)
    surface.output = "fast"
    surface.frame(last + 25, last + 50)
    report = scene.report(sandbox)
    assert (misses(report), values(report, "empty_vsyncs")) == ([(22, 1)], [2])


def test_empty_vsyncs_between_submits(sandbox, scene):
    surface = scene.surface()
    scene.vsyncs(range(0, 200, 10))
    for submit in (18, 19, 21, 58):
        surface.frame(submit - 1, submit)
    assert values(scene.report(sandbox), "empty_vsyncs") == [2]


@pytest.mark.parametrize("output, others", [(None, []), (None, ["A", "B"]), ("C", ["A"])])
def test_no_empty_vsyncs_without_those_of_its_output(sandbox, scene, output, others):
    scene.surface(output=output).steady(10, 5)
    for name in others:
        scene.vsyncs(range(0, 100, 10), output=name)
    assert values(scene.report(sandbox), "empty_vsyncs") is None


def test_spans_inside_a_frame(sandbox, scene):
    surface = scene.surface()
    app = surface.app
    surface.frame(10, 30)
    surface.frame(40, 50)
    app.span("main loop", 5, 60)
    app.span("layout", 11, 15)
    app.span("layout", 12, 13)
    app.span("layout", 16, 17, category="other")
    app.span("paint", 18, 24, cpu=2.5)
    app.span("between", 32, 38)
    app.span("paint", 45, 55)
    app.span("elsewhere", 12, 14, thread=scene.thread(app.process, 101, "loader"))
    report = scene.report(sandbox)
    assert {name: values(report, name) for name in report["metrics"] if "cpu/" in name} == {
        "cpu/layout": [5], "cpu/paint": [2.5, 5]}
    assert values(report, "span/layout") == [4, 1, 1] and has_note(report, "no thread time")
    assert "span/frame" not in report["metrics"]
    assert "span/layout" not in report["surfaces"][0]["metrics"]


def test_missing_frames_are_no_slow_frame(sandbox, scene):
    surface = scene.surface()
    surface.steady(10, 20)
    surface.frames += 7
    surface.steady(280, 20)
    report = scene.report(sandbox, "--continuous")
    assert (values(report, "frame_time"), values(report, "idle_time")) == ([10] * 38, None)
    assert has_note(report, "frames are missing from the trace: 1")


@pytest.mark.parametrize("has_loss", [False, True])
def test_a_frame_whose_fate_may_have_been_lost(sandbox, scene, has_loss):
    surface = scene.surface()
    last = surface.steady(10, 20)
    surface.frame(last, last + 9)
    surface.steady(last + 20, 5)
    if has_loss:
        surface.app.lose_events(last + 10)
    assert misses(scene.report(sandbox)) == ([] if has_loss else [(22, 1)])


def test_a_trace_that_starts_and_ends_inside_frames(sandbox, scene):
    surface = scene.surface()
    surface.frames = 5000
    surface.frame(None, None, 10, gpu=[("light", 1, 2)])
    last = surface.steady(20, 3)
    surface.frame(last, None, target=last + 10)
    scene.finish(last + 50)
    report = scene.report(sandbox)
    assert (totals(report), values(report, "frame_time")) == ((4, 0, 0, 0), [10] * 3)
    assert values(report, "gpu_time") is None and not has_note(report, "last frame")
    scene.finish(last + 3000)
    assert has_note(scene.report(sandbox), "the last frame of map began 3 s before")
    assert "never finished" in sandbox.judder("report", "scene.pftrace").stdout.splitlines()[1]


@pytest.mark.parametrize("shown", [-900_000, 10**12])
def test_a_time_on_another_clock_gets_a_note(sandbox, scene, shown):
    scene.surface().frame(1, 2, shown)
    assert has_note(scene.report(sandbox), "CLOCK_MONOTONIC nanoseconds: 1")


def test_a_surface_that_is_made_again_goes_on(sandbox, scene):
    app = scene.app()
    for start in (10, 100, 200):
        app.surface("map").steady(start, 5)
    (surface,) = scene.report(sandbox)["surfaces"]
    assert (totals(surface), values(surface, "frame_time")) == ((15, 0, 0, 0), [10] * 12)


def test_the_rates_per_second_of_all_surfaces_are_limited(sandbox, scene):
    app = scene.app()
    for number in range(12):
        app.surface(f"s{number}").steady(9e7, 2, period=9e7)
    report = scene.report(sandbox)
    assert sum("fps_per_second" in surface["metrics"] for surface in report["surfaces"]) == 11
    assert has_note(report, "too long for fps_per_second: 1")


def test_frames_are_numbered_from_one(sandbox, scene):
    surface = scene.surface()
    surface.frames = -1
    surface.steady(10, 4)
    report = scene.report(sandbox)
    assert totals(report) == (3, 0, 0, 0)
    assert has_note(report, "ignored for naming no surface or frame: 2")


def test_surfaces_are_kept_apart(sandbox, scene):
    one, other = scene.app(100), scene.app(200)
    one.surface("map").steady(10, 5)
    one.surface("map").steady(20, 6, period=20)
    other.surface("map").steady(30, 9, period=30)
    scene.app(100, "after exec").surface("map").steady(540, 7, period=40)
    report = scene.report(sandbox)
    assert [(s["pid"], values(s, "frame_time")) for s in report["surfaces"]] == [
        (200, [30] * 8), (100, [40] * 6), (100, [20] * 5), (100, [10] * 4)]
    assert values(report, "frame_time") == [30] * 8
