"""Perfetto's expected and actual frame timelines, held to what `judder report` says of a file."""

import collections
import random
import time

import pytest

from harness import cli, packets
from harness.converting import convert, merge, save
from harness.emulation import needs_own_memory
from harness.frame_timelines import FRAME_TIMELINE, TOKENS_PER_SURFACE, colours
from harness.programs import SANITIZER_FLAGS, wait_until
from harness.protobuf import message
from harness.scene import Scene, length, ns, report_of, totals
from harness.tracer import PROGRAMS, Tracer
from harness.traces import Trace, judge

JANK_OF_CAUSE = collections.defaultdict(lambda: "App Deadline Missed", {
    "compositor": "SurfaceFlinger Scheduling", "unknown": "Unknown Jank"})


def jank_of(missed):
    jank = JANK_OF_CAUSE[missed["cause"]]
    if missed["refreshes"]:
        return "Late Present", jank
    return "Dropped Frame", "Dropped Frame" if jank == "Unknown Jank" else f"{jank}, Dropped Frame"


def as_reported(sandbox, path):
    """Requires that the file's timelines agree with its report, and returns them."""
    timelines, report = Trace(path).frame_timelines(), report_of(sandbox, path)
    assert not any("skipped" in note for note in report["notes"])
    assert len(timelines.actual) == sum(sum(totals(one)[:2]) for one in report["surfaces"])
    assert sorted((row.layer.removesuffix(" (estimated)"), row.token % TOKENS_PER_SURFACE,
                   row.present, row.jank) for row in timelines.actual if row.jank != "None") == \
        sorted((missed["surface"], missed["frame"], *jank_of(missed))
               for missed in report["missed"])
    assert sorted((cause.frame, cause.name, cause.refreshes) for cause in timelines.causes) == \
        sorted((missed["frame"], missed["cause"], missed["refreshes"])
               for missed in report["missed"])
    return timelines


def work(surface, tick, cpu=3, asleep=0, gpu=2, shown=0, **details):
    """A frame that begins at the last tick, on a 100 Hz display. Returns its own."""
    submit = tick + cpu + asleep
    shown += (submit + gpu) // 10 * 10 + 10
    surface.app.span("draw", tick + 0.1, submit - 0.1, cpu=cpu - 0.2)
    surface.frame(tick, submit, **{"shown": shown, **details}, cpu=cpu, run_queue_ns=0,
                  gpu=[("scene", submit, submit + gpu)])
    return shown


def stuttering(name="map"):
    """Frames 21, 42 and 63 are late, and 84 is dropped."""
    scene = Scene()
    surface, tick = scene.surface(name), 0
    for trouble in [{"cpu": 33}, {"asleep": 20}, {"shown": 40}, None, {}]:
        for _ in range(20):
            tick = work(surface, tick)
        if trouble is None:
            surface.frame(tick, tick + 3, dropped=tick + 8, target=tick + 10)
        else:
            tick = work(surface, tick, **trouble)
    return scene


def converted(sandbox, scene):
    return convert(sandbox, save(sandbox, "scene.pftrace", scene), "out.pftrace")


def test_a_miss_has_its_times_its_jank_type_and_its_evidence(sandbox):
    path = converted(sandbox, stuttering())
    expected, actual, causes = as_reported(sandbox, path)
    assert [(row.token, row.jank, row.delay_us) for row in actual if row.delay_us] == [
        (21, "App Deadline Missed", 30_000), (42, "App Deadline Missed", 20_000),
        (63, "SurfaceFlinger Scheduling", 40_000)]
    assert [(row.ts, row.dur) for row in (expected[19], actual[19], expected[20], actual[20])] == [
        (ns(190), length(10))] * 2 + [(ns(200), length(10)), (ns(200), length(40))]
    assert (expected[83].dur, actual[83].dur) == (length(10), length(8))
    assert {(row.pid, row.layer, row.prediction) for row in actual} == {
        (100, "map", "Valid Prediction")}
    assert causes[0][:7] == (100, "map missed", ns(210), length(30), "app_cpu", 21, 3)
    assert [cause.name for cause in causes[1:3]] == ["app_blocked", "compositor"]
    assert "draw" in causes[0].explanation
    explained = sandbox.judder("report", path, "--frame", 21).stdout
    assert causes[0].explanation == explained.split("\n")[1]


def test_perfetto_colours_the_misses(sandbox):
    path = converted(sandbox, stuttering('</b> "größe" \x1b[31m' + "x" * 300))
    judge(path)
    assert {token: tag for token, tag in colours(path).items() if tag != "No Jank"} == {
        21: "Self Jank", 42: "Self Jank", 63: "Other Jank", 84: "Dropped Frame"}


def several_surfaces():
    scene = Scene()
    app = scene.app()
    app.surface("map").steady(10, 5)
    app.surface("video").steady(10, 5, presented=False)
    mailbox = scene.app(200).surface("game")
    mailbox.frame(0, 2, dropped=5)
    mailbox.frame(3, 5, shown=10)
    mailbox.frame(10, 12)
    # Its times are on other clocks.
    confused = scene.app(300).surface("confused")
    confused.frame(10, 12, shown=20, target=10**11)
    confused.frame(20, 22, shown=-10**6 + 1)
    return scene


def test_surfaces_are_told_apart_and_estimates_marked(sandbox):
    expected, actual, _ = as_reported(sandbox, converted(sandbox, several_surfaces()))
    assert sorted((row.pid, row.token, row.layer, row.prediction) for row in actual) == [
        *((100, n, "map", "Valid Prediction") for n in range(1, 6)),
        *((100, TOKENS_PER_SURFACE + n, "video (estimated)", "Unknown Prediction")
          for n in range(1, 6)),
        (200, 2, "game", "Valid Prediction"),
        *((300, n, "confused", "Valid Prediction") for n in (1, 2))]
    assert all(ns(0) <= row.ts <= row.ts + row.dur <= ns(50) for row in expected + actual)


def test_perfetto_keeps_every_surfaces_frames(sandbox):
    judge(converted(sandbox, several_surfaces()))


def test_converting_and_merging_do_not_double_them(sandbox):
    once = converted(sandbox, stuttering())
    timelines = Trace(once).frame_timelines()
    assert report_of(sandbox, once) == report_of(sandbox, "scene.pftrace")
    assert convert(sandbox, once, "twice.pftrace").read_bytes() == once.read_bytes()
    as_json = convert(sandbox, once, "out.json")
    assert "missed" not in as_json.read_text()
    assert Trace(convert(sandbox, as_json, "back.pftrace")).frame_timelines() == timelines
    assert merge(sandbox, once.read_bytes(), once.read_bytes())[0].frame_timelines() == timelines


def test_androids_frame_timelines_are_still_counted_as_skipped(sandbox):
    foreign = (packets.PROCESS + packets.THREAD + packets.event(5, 3, packets.ON_THREAD) +
               packets.packet((8, 5), (FRAME_TIMELINE, message((5, message((1, 1)))))))
    assert "packets skipped that hold no track event" in merge(sandbox, foreign)[1]


def long_scene(seed):
    """Apps that stutter, rest and replace their surfaces, in chunks of about a second."""
    pick = random.Random(seed)
    scene = Scene()
    steady, fitful = scene.surface("map"), scene.app(200).surface("panel")
    timed_at_submit = scene.app(300).surface("gears", refresh=0)
    worker = scene.thread(steady.app.process, 101, "worker")
    clock = scene.counter("GPU0 clock", unit="MHz")
    scene.sample(clock, ns(0), 800)
    tick = swapped = 0
    for number in range(1500):
        if number == 700:
            steady = steady.app.surface("map")
        if number == 1000:
            scene.suspend(tick + 1, tick + 99_000)
            tick = swapped = tick + 100_000
        start, trouble = tick, pick.choice([{"cpu": 25}, {"asleep": 30}, {"gpu": 18},
                                            {"shown": 20}] + [{}] * 60)
        tick = work(steady, tick, **trouble)
        if number % 900 < 50:
            work(fitful, start, **trouble)
        while number > 600 and swapped < tick:
            submit = swapped + pick.choice([2] * 50 + [40])
            timed_at_submit.frame(swapped, submit, cpu=submit - swapped, lead=0)
            timed_at_submit.app.span("swap", submit, submit + 28, category="frame.swap")
            swapped = submit + 28
        swapped = max(swapped, tick)
        for step in range(8 * (300 < number < 500)):
            steady.app.span("decode", start + step, start + step + 0.5, thread=worker)
        if number % 80 == 79:
            scene.end_chunk()
    return scene


def test_rounds_give_the_verdicts_of_the_whole(sandbox):
    path = long_scene(1).write(sandbox.directory / "rounds.pftrace", annotate=True)
    in_rounds = as_reported(sandbox, path)
    whole = Trace(convert(sandbox, path, "whole.pftrace")).frame_timelines()
    assert len({cause.name for cause in whole.causes}) >= 4
    assert in_rounds.actual != whole.actual, "it was written in one round"
    assert [sorted(rows) for rows in in_rounds] == [sorted(rows) for rows in whole]


def test_a_round_keeps_only_so_many_surfaces_of_one_process(sandbox):
    scene = Scene()
    greedy = scene.app(100)
    for number in range(300):
        work(greedy.surface(f"invented {number}"), 0)
    work(scene.app(200).surface("map"), 0)
    scene.end_chunk()
    rows = Trace(scene.write(sandbox.directory / "a.pftrace", annotate=True)).frame_timelines()
    assert collections.Counter(row.layer.split()[0] for row in rows.actual) == {
        "invented": 256, "map": 1}


def test_a_recording_a_snapshot_and_a_recovered_ring(sandbox):
    daemon = sandbox.start_daemon("[session default]\nsources = none\n")
    cli.run(sandbox, "record", "-o", "stream.pftrace", "--", PROGRAMS / "timed_frames", 100, 3)
    sandbox.judder("snapshot", "-o", "snapshot.pftrace")
    daemon.kill()
    sandbox.start_daemon()
    (recovered,) = wait_until(lambda: list(sandbox.state.glob("snapshots/*.pftrace")), "recovery")
    paths = [sandbox.directory / "stream.pftrace", sandbox.directory / "snapshot.pftrace",
             recovered]
    for path in paths:
        assert [cause.frame for cause in as_reported(sandbox, path).causes] == [
            25, 26, 27, 75, 76, 77]
    for path in paths:
        judge(path)


def test_an_early_round_knows_of_judders_own_work(sandbox):
    sandbox.start_daemon("[daemon]\ncontinuous = map\n"
                         "[session default]\nbuffer = 32M\nsources = none\n")
    app = Tracer(sandbox)
    app.gpu_frames(20)
    frame, until = app.frame_begin(), time.monotonic() + 0.05
    wait_until(lambda: sandbox.judder("snapshot", "-o", "first.pftrace") and
               time.monotonic() > until, "the frame to be late")
    app.frame_submit(frame)
    for _ in range(40):
        app.gpu_frames(300)
        app.flush()
    sandbox.judder("snapshot", "-o", "long.pftrace")
    data = (sandbox.directory / "long.pftrace").read_bytes()
    assert 0 < data.find(b"coincided with judder saving a snapshot") < data.find(b"judder's work")


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="ASan holds on to what is freed")
def test_the_daemon_gives_back_the_memory_of_its_rounds(sandbox):
    needs_own_memory()

    def resident():
        return sandbox.status()["daemon"]["resident_bytes"]

    sandbox.start_daemon("[session default]\nbuffer = 32M\nsources = none\n")
    app = Tracer(sandbox)
    for _ in range(100):
        app.gpu_frames(300)
        app.flush()
    before = resident()
    for _ in range(3):
        sandbox.judder("snapshot", "-o", "long.pftrace")
    wait_until(lambda: resident() < before + (3 << 20), "the memory to be given back", timeout=10)


def test_perfetto_keeps_the_frames_of_both_holders_of_a_pid(sandbox, daemon):
    app = Tracer(sandbox)
    app.gpu_frames(3)
    app.flush()
    app.exec_again()
    app.gpu_frames(3)
    app.exit()
    sandbox.judder("snapshot", "-o", "a.pftrace")
    assert len(judge(sandbox.directory / "a.pftrace").frame_timelines().actual) == 6


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="the tests above cover its code")
def test_a_long_stream_has_them_before_it_ends(sandbox, daemon):
    path = sandbox.directory / "stream.pftrace"
    with path.open("wb") as file:
        judder = cli.spawn(sandbox, "record", "-o", "-", stdout=file)
    wait_until(lambda: path.stat().st_size, "the stream to begin")
    cli.draw_alone(sandbox, 70_000)
    wait_until(lambda: b"window (estimated)" in path.read_bytes(), "a round")
    judder.terminate()
    judder.wait()
    assert path.read_bytes().count(b"window (estimated)") == 2 * 70_000
