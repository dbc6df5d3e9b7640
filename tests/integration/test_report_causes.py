"""The rules of docs/reference/causes.md, on traces with chosen times."""

import csv
import json
import random
import re

import pytest

from harness.pipeline import Pipeline
from harness.scene import Scene, ns, report_of

DEVICE = "amdgpu 0000:03:00.0"
STALLS = {"cpu": "app_cpu", "between_cpu": "app_cpu", "sleep": "app_blocked",
          "core": "cpu_contention", "swap_core": "cpu_contention", "swap_cpu": "app_cpu",
          "gpu": "gpu", "compositor": "compositor"}
# A clock that follows the load: idle as the heavy frame starts, and then at its highest.
GOVERNED = {0: 500, 1000: 2400, 1100: 500, 1700: 2400, 1800: 500}


@pytest.fixture
def scene():
    return Scene()


def verdicts(report):
    return [(miss["cause"], miss["evidence"].get("missing")) for miss in report["missed"]]


def stall_once(scene, options=None, **stalls):
    pipeline = Pipeline(scene, **options or {})
    pipeline.steady(100)
    start = pipeline.now
    pipeline.frame(**stalls)
    pipeline.steady()
    return start


def samples(scene, name, values, process=0):
    """`values` maps each time to the value from then on; they are read every 100 ms."""
    track = scene.counter(name, process)
    for at in range(0, 2500, 100):
        scene.sample(track, ns(at), values[max(since for since in values if since <= at)])


@pytest.mark.parametrize("options", [
    {}, {"unmodified": True}, {"targets": True}, {"depth": 2}, {"depth": 2, "targets": True},
    {"unmodified": True, "without": ["presented"]}, {"unmodified": True, "fences": True},
    {"unmodified": True, "depth": 2, "without": ["presented"]},
    *({"unmodified": True, "spins": True, "depth": depth, "without": without}
      for depth in [1, 2] for without in [[], ["presented"]]),
], ids=str)
def test_each_stall_of_any_size_gets_its_cause(sandbox, scene, options):
    pipeline, chance, planted = Pipeline(scene, **options), random.Random(7), {}
    # Only the shim tells a wait in a frame's own swap from the compositor's.
    kinds = [kind for kind in STALLS if not kind.startswith("swap") or "unmodified" in options]
    for kind in kinds * 8:
        for _ in range(20):
            pipeline.frame(cpu=chance.random(), gpu=chance.random())
        least = 10 + 16 * (options.get("depth", 1) - 1) + 8 * (kind == "compositor")
        planted[pipeline.frame(**{kind: least + 150 * chance.random() ** 3})] = STALLS[kind]
    pipeline.steady()
    found = {}
    for miss in scene.report(sandbox, "--continuous")["missed"]:
        stalled = max(number for number in planted if number <= miss["frame"])
        assert miss["cause"] == planted[stalled], miss
        found[stalled] = miss["cause"]
    assert len(found) > 0.8 * len(planted) and set(found.values()) == set(planted.values())


@pytest.mark.parametrize("options, stall, verdict", [
    ({"without": ["cpu"]}, "cpu", ("unknown", "cpu_time")),
    ({"without": ["run_queue"]}, "sleep", ("unknown", "run_queue")),
    ({"without": ["run_queue"]}, "core", ("unknown", "run_queue")),
    ({"without": ["run_queue"]}, "cpu", ("app_cpu", None)),
    ({"without": ["gpu"]}, "gpu", ("unknown", "gpu_time")),
    ({"without": ["gpu"]}, "compositor", ("unknown", "gpu_time")),
    ({"without": ["gpu"]}, "sleep", ("app_blocked", None)),
    ({"without": ["gpu", "presented"]}, "gpu", ("unknown", "gpu_time")),
    ({"without": ["swap", "presented"]}, "compositor", ("unknown", "swap")),
    ({"without": ["swap", "presented"]}, "gpu", ("gpu", None)),
    ({"without": ["swap"]}, "between_sleep", ("app_blocked", None)),
    ({}, "gpu_queue", ("unknown", "gpu_clients")),
    ({"unmodified": True}, "acquire", ("compositor", None)),
], ids=str)
def test_what_the_data_cannot_tell_is_unknown(sandbox, scene, options, stall, verdict):
    stall_once(scene, options, **{stall: 60})
    assert verdicts(scene.report(sandbox, "--continuous")) == [verdict]


def test_a_miss_at_submit_timing_names_the_frame_that_was_slow(sandbox, scene):
    stall_once(scene, {"unmodified": True, "without": ["presented"]}, gpu=100)
    (miss,) = scene.report(sandbox)["missed"]
    assert (miss["frame"], miss["evidence"]["earlier_frame"]) == (102, 101)
    assert miss["explanation"] == (
        'held up by frame 101: GPU 104 ms (usually 4); CPU 3.5 ms')


@pytest.mark.parametrize("cpu, verdict", [
    (23.2, ("app_cpu", None)), (7.2, ("unknown", "deadline"))])
def test_a_slight_overrun_is_blamed_only_on_a_stage_that_fills_the_frame(
        sandbox, scene, cpu, verdict):
    stall_once(scene, {"usual": {"cpu": cpu}}, cpu=0.5)
    assert verdicts(scene.report(sandbox)) == [verdict]


def test_an_app_that_never_meets_its_targets_is_blamed_for_its_largest_stage(sandbox, scene):
    Pipeline(scene, targets=True, usual={"cpu": 30}).steady(40)
    report = scene.report(sandbox)
    assert set(verdicts(report)) == {("app_cpu", None)} and len(report["missed"]) == 39


def test_a_frame_that_waited_no_longer_than_usual_is_shown_to_be_late_all_the_same(sandbox, scene):
    surface = scene.surface()
    for number in range(1, 22):
        begin = 16 * number + 16 * (number == 21)
        shown = begin + (32 if number == 10 else 48)
        surface.frame(begin, begin + 2, shown - 16 * (number < 10), cpu=2,
                      gpu=[("draw", begin + 2, begin + 3)],
                      run_queue_ns=0, prior_cpu_ns=0, prior_run_queue_ns=0)
    assert scene.report(sandbox, "--continuous")["missed"][-1]["explanation"].startswith(
        "ready in time, yet shown 32 ms after the last (usually 16)")


def uncapped(scene, cpu, swap):
    """Frames of 2 ms with submit times only, but for these times of some frame numbers."""
    app, now = scene.app(), 0
    surface = app.surface()
    for number in range(1, 40):
        submit = now + cpu.get(number, 1.5)
        surface.frame(now, submit, cpu=submit - now, gpu=[("draw", submit - 0.5, submit)], lead=0,
                      run_queue_ns=0, prior_cpu_ns=0, prior_run_queue_ns=0, driver_wait_ns=0)
        now = submit + swap.get(number, 0.5)
        app.span("swap", submit, now, category="frame.swap")


@pytest.mark.parametrize("cpu, swap, causes", [
    ({20: 7}, {20: 16}, ["compositor"]),
    ({20: 30}, {21: 16}, ["app_cpu", "compositor"]),
], ids=str)
def test_with_no_vsync_a_long_swap_is_not_an_earlier_frame_s_doing(
        sandbox, scene, cpu, swap, causes):
    uncapped(scene, cpu, swap)
    assert [(miss["cause"], miss["evidence"].get("earlier_frame"))
            for miss in scene.report(sandbox)["missed"]] == [(cause, None) for cause in causes]


def test_a_lasting_slowdown_does_not_become_the_usual(sandbox, scene):
    pipeline = Pipeline(scene, targets=True)
    pipeline.steady()
    for _ in range(40):
        pipeline.frame(gpu=30)
    missed = scene.report(sandbox)["missed"]
    assert len(missed) == 40 and missed[-1]["cause"] == "gpu"
    assert missed[-1]["evidence"]["usual_gpu_time_ms"] == 4


def test_frames_that_only_follow_a_late_one_carry_its_cause(sandbox, scene):
    surface = scene.surface()
    for number in range(1, 40):
        begin, extra = 10 * number + 10 * (number > 20), 10 * (number == 20)
        surface.frame(begin, begin + 2 + extra, begin + 10 + extra, target=10 * number + 10,
                      cpu=2 + extra, gpu=[("draw", begin + 2 + extra, begin + 3 + extra)],
                      run_queue_ns=0, prior_cpu_ns=0, prior_run_queue_ns=0)
    missed = scene.report(sandbox)["missed"]
    assert {miss["cause"] for miss in missed} == {"app_cpu"}
    assert [miss["evidence"].get("earlier_frame") for miss in missed] == [None] + [20] * 19


@pytest.mark.parametrize("stalls, cause", [({}, "compositor"), ({"sleep": 30}, "app_blocked")])
def test_a_dropped_frame_and_the_late_one_after_it(sandbox, scene, stalls, cause):
    stall_once(scene, drop=True, **stalls)
    missed = scene.report(sandbox)["missed"]
    assert [(miss["dropped"], miss["cause"]) for miss in missed] == [(True, cause), (False, cause)]


@pytest.mark.parametrize("stall, inner_cpu, outer_cpu", [
    ("cpu", 51, 52), ("sleep", 1, 2), ("sleep", None, None)])
def test_the_innermost_span_that_grew_is_named(sandbox, scene, stall, inner_cpu, outer_cpu):
    pipeline = Pipeline(scene)
    for _ in range(20):
        pipeline.frame(spans=[("draw", 0.1, 2, 2), ("labels", 0.5, 1, 1)])
    pipeline.frame(spans=[("draw", 0.1, 52, outer_cpu), ("labels", 0.5, 51, inner_cpu)],
                   **{stall: 50})
    (miss,) = scene.report(sandbox)["missed"]
    assert miss["evidence"].items() >= {
        "span": "labels", "grown_ms": 51, "usual_grown_ms": 1}.items()


@pytest.mark.parametrize("grown, named", [("blur", "blur"), ("submit", None)])
def test_the_pass_that_grew_is_named_and_not_the_largest(sandbox, scene, grown, named):
    pipeline = Pipeline(scene, depth=2, usual={"gpu": 14})
    for extra in [0] * 20 + [30]:
        pipeline.frame(gpu=extra, passes=[("scene", 13), (grown, 1 + extra)])
    miss, = scene.report(sandbox)["missed"]
    assert (miss["cause"], miss["evidence"].get("gpu_pass")) == ("gpu", named)


@pytest.mark.parametrize("clock, throttled, verdict", [
    ({0: 800, 1700: 200}, {0: 0, 1700: 1}, ("gpu_throttled", None)),
    (None, {0: 0, 1700: 1}, ("gpu_throttled", None)),
    ({0: 800}, {0: 1}, ("gpu", None)),
    (None, {0: 1}, ("gpu", None)),
    ({0: 800, 1700: 760}, {0: 0, 1700: 1}, ("gpu", None)),
    ({0: 800, 1700: 200}, {0: 0}, ("gpu", None)),
    ({0: 800, 1700: 200}, None, ("unknown", "throttling")),
    ({0: 800, 2100: 200}, {0: 0, 2100: 1}, ("gpu", None)),
    ({0: 800, 1700: 200}, {0: 1}, ("gpu_throttled", None)),
    ({0: 800, 1000: 0, 1100: 800, 1700: 200}, {0: 1}, ("gpu_throttled", None)),
    ({0: 800, 1300: 200}, {0: 0, 1300: 1}, ("gpu_throttled", None)),
    (GOVERNED, {0: 1}, ("gpu", None)),
    (GOVERNED, {0: 0, 1700: 1, 1800: 0}, ("gpu", None)),
    (GOVERNED, None, ("gpu", None)),
], ids=str)
def test_throttling_is_blamed_only_if_it_took_the_time(sandbox, scene, clock, throttled, verdict):
    assert stall_once(scene, gpu=100) == 1600
    for name, values in [("clock", clock), ("throttled", throttled)]:
        if values:
            samples(scene, f"GPU {name} ({DEVICE})", values)
    assert verdicts(scene.report(sandbox)) == [verdict]


@pytest.mark.parametrize("stall, engine, device, other, own, cause", [
    ("gpu", "gfx", DEVICE, {0: 0, 1600: 90, 1700: 0}, {0: 25}, "gpu_contention"),
    ("gpu", "gfx", DEVICE, {0: 0, 1600: 90, 1700: 0}, None, "gpu_contention"),
    ("gpu", "gfx", DEVICE, {0: 0, 1000: 99, 1300: 0, 1600: 60, 1700: 0}, None, "gpu_contention"),
    ("gpu_queue", "gfx", DEVICE, {0: 70}, None, "gpu_contention"),
    ("gpu", "gfx", DEVICE, {0: 70}, {0: 25, 1600: 5, 1700: 25}, "gpu_contention"),
    ("gpu", "gfx", DEVICE, {0: 70}, None, "gpu"),
    ("gpu", "gfx", DEVICE, {0: 5}, {0: 25, 1600: 95, 1700: 25}, "gpu"),
    ("gpu", "dec", DEVICE, {0: 0, 1600: 90, 1700: 0}, {0: 25}, "gpu"),
    ("gpu", "render", "i915 0000:00:02.0", {0: 0, 1600: 90, 1700: 0}, {0: 25}, "gpu"),
    ("gpu", "gfx", DEVICE, {0: 0, 2000: 90}, {0: 25}, "gpu"),
], ids=str)
def test_another_client_is_the_cause_only_if_it_took_the_time(
        sandbox, scene, stall, engine, device, other, own, cause):
    pipeline = Pipeline(scene)
    pipeline.steady(100)
    pipeline.frame(**{stall: 80})
    pipeline.steady(40)
    samples(scene, f"GPU {engine} busy ({device})", other, scene.process(300, "miner"))
    if own:
        samples(scene, f"GPU gfx busy ({DEVICE} #2)", own, pipeline.app.process)
    (miss,) = scene.report(sandbox)["missed"]
    named = (miss["evidence"].get("other_client"), miss["evidence"].get("other_pid"))
    assert (miss["cause"], named) == (cause, ("miner", 300) if cause != "gpu" else (None, None))


def test_a_light_steady_client_is_not_blamed_for_all_that_it_did_in_a_sample(sandbox, scene):
    stall_once(scene, gpu_queue=16)
    samples(scene, f"GPU gfx busy ({DEVICE})", {0: 12}, scene.process(300, "clock"))
    assert verdicts(scene.report(sandbox)) == [("unknown", "gpu_clients")]


def test_judder_owns_up_to_its_work_at_the_time(sandbox, scene):
    pipeline = Pipeline(scene)
    for _ in range(2):
        pipeline.steady()
        start = pipeline.now
        pipeline.frame(core=50)
    scene.span(scene.notes, ns(start + 5), ns(start + 30), "saving a snapshot",
               category="judder.work")
    first, second = scene.report(sandbox)["missed"]
    assert "judder" not in first["explanation"] and second["cause"] == "cpu_contention"
    assert second["explanation"].endswith("; coincided with judder saving a snapshot")


@pytest.fixture
def drive(sandbox, scene):
    """A trace with misses of three causes, in two states."""
    pipeline = Pipeline(scene, usual={"cpu": 4, "gpu": 3})
    states = scene.lane("state", pipeline.app.process)
    for state, stalls in [("menu", [{"cpu": 20}, {"cpu": 36}]),
                          ("route\x1b[31m", [{"cpu": 20}, {"sleep": 20}, {"gpu": 101}])]:
        scene.instant(states, ns(pipeline.now), state, "judder.state")
        for stall in stalls:
            pipeline.steady()
            throttled_at = pipeline.now // 100 * 100
            pipeline.frame(**stall)
    for name, values in [("clock", (800, 200)), ("temperature", (70, 91)),
                         ("throttled", (0, 1)), ("thermal throttled", (0, 1))]:
        samples(scene, f"GPU {name} ({DEVICE})", dict(zip([0, throttled_at + 100], values)))
    return scene.write(sandbox.directory / "drive.pftrace")


def test_misses_are_grouped_by_cause_and_state_the_worst_first(sandbox, drive):
    groups = report_of(sandbox, drive)["missed_by_cause"]
    assert [(group["cause"], group["app_state"], group["frames"], group["refreshes"],
             group["worst"]["frame"]) for group in groups] == [
        ("gpu_throttled", "route\x1b[31m", 1, 7, 105), ("app_cpu", "menu", 2, 3, 42),
        ("app_cpu", "route\x1b[31m", 1, 1, 63), ("app_blocked", "route\x1b[31m", 1, 1, 84)]
    text = sandbox.judder("report", drive).stdout
    assert "\x1b" not in text
    assert (text.index('gpu_throttled in state "route?[31m": 1 frame, 7 refreshes')
            < text.index('app_cpu in state "menu": 2 frames, 3 refreshes')
            < text.index("frame 42 of map") < text.index("frame 21 of map"))


def test_of_misses_that_cost_the_same_the_longest_is_the_worst(sandbox, scene):
    uncapped(scene, {20: 12, 24: 20, 28: 14, 32: 18}, {})
    group, = scene.report(sandbox)["missed_by_cause"]
    assert (group["frames"], group["refreshes"], group["worst"]["frame"]) == (4, 4, 24)
    text = sandbox.judder("report", "scene.pftrace").stdout
    assert re.findall(r"frame (\d+) of map", text) == ["24", "32", "28"]


def test_frames_that_share_a_number_keep_their_own_verdicts(sandbox, scene):
    app, now = scene.app(), 0
    for n_frames, stall in [(30, "cpu"), (25, None), (22, "sleep")]:
        surface = app.surface()
        for number in range(1, n_frames + 1):
            extra = 30 if stall and number == 20 else 0
            surface.frame(now, now + 2 + extra, now + 10 + extra, run_queue_ns=0,
                          cpu=2 + extra * (stall == "cpu"))
            now += 10 + extra
    frames = scene.report(sandbox, "--frame", 20)["frames"]
    assert [frame.get("cause") for frame in frames] == ["app_cpu", None, "app_blocked"]

    def report(*options, status=0):
        return sandbox.judder("report", "scene.pftrace", *options, status=status)

    assert re.findall("frame 20 of map (.*)", report("--frame", 20).stdout) == [
        "missed 3 refreshes: app_cpu", "missed 3 refreshes: app_blocked", "was not missed"]
    assert [row["cause"] for row in csv.DictReader(report("--format=csv").stdout.splitlines())
            if row["frame"] == "20"] == ["app_cpu", "", "app_blocked"]
    assert "run from 1 to 30" in report("--frame", 31, status=1).stderr


def test_one_frame_is_explained(sandbox, drive):
    lines = sandbox.judder("report", drive, "--frame", "105").stdout.splitlines()
    assert lines[:2] == ["frame 105 of map missed 7 refreshes: gpu_throttled",
                         "GPU 104 ms (usually 3), clock 800 -> 200 MHz at 91 C; CPU 4 ms"]
    assert ["104", "3.00", "GPU", "work"] in [line.split() for line in lines]
    assert sandbox.judder("report", drive, "--frame", "5").stdout.startswith(
        "frame 5 of map was not missed\n")
    (frame,) = report_of(sandbox, drive, "--frame", "105")["frames"]
    assert (frame["outcome"], frame["evidence"]["throttled"], frame["values"]["gpu_time"]) == (
        "delayed", "thermal", 104)


@pytest.mark.parametrize("options, status, message", [
    (["--frame", "999"], 1, "there is no frame 999: those of map run from 1 to 105"),
    (["--frame", "-3"], 2, "give a frame's number"),
    (["--frame", "3x"], 2, "give a frame's number"),
    (["--frame", "3", "--format", "csv"], 2, "only the formats text and json"),
])
def test_a_frame_that_cannot_be_explained(sandbox, drive, options, status, message):
    result = sandbox.judder("report", drive, *options, status=status)
    assert not result.stdout and message in result.stderr


def test_causes_survive_conversion_and_saving(sandbox, drive):
    report = report_of(sandbox, drive)
    converted, saved = sandbox.directory / "drive.json", sandbox.directory / "saved.json"
    sandbox.judder("convert", drive, "-o", converted)
    saved.write_text(json.dumps(report))
    for other in (report_of(sandbox, converted), report_of(sandbox, saved)):
        assert other["missed"] == report["missed"]
        assert other["missed_by_cause"] == report["missed_by_cause"]
    assert "gpu_throttled" in sandbox.judder("report", saved, "--frame", "105").stdout
