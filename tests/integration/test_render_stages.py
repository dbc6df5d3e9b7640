"""GPU work as Perfetto's render stages: judder's own, and other writers'."""

import math

import pytest

from harness.converting import convert, figures, merge, save
from harness.packets import (BEGIN, CLEARED, END, NEEDS_STATE, ON_THREAD, PROCESS, THREAD, event,
                             packet, snapshot, track)
from harness.protobuf import message as m
from harness.scene import Scene, values
from harness.trace_script import Script
from harness.tracer import Tracer, check_account
from harness.traces import Trace, judge, query
from test_convert_foreign import convert as convert_packets
from test_convert_round_trip import assert_report_survives

FLOW = 2**63


@pytest.fixture(params=[Trace, judge], ids=["decoded", "judged"])
def load(request):
    return request.param


def work(trace):
    return [(s.pid, s.track, s.name, s.ts, s.dur, s.args)
            for s in trace.slices.where(category="frame.gpu")]


def arrows(trace):
    return sorted((f.source.name, f.target.name) for f in trace.flows)


def app(script, pid=100, ts=0):
    """Its thread, and three lanes of its queue."""
    process = script.process(pid, "app", ts)
    return (script.thread(process, pid, "app"),
            *(script.lane("GPU graphics", process) for _ in range(3)))


def submits():
    script = Script()
    thread, first, second, third = app(script)
    script.stage(first, 2100, 2900, "all", flows=[FLOW + 1], args={"frame": 1})
    script.stage(second, 2100, 2400, "shadow", flows=[FLOW + 1])
    script.stage(second, 2400, 2800, "light", flows=[FLOW + 1])
    script.span(thread, 2000, 2050, "submit", category="frame.submit", flows=[FLOW + 1])
    # GL starts on a frame before its swap.
    script.stage(third, 2700, 3500, "early", flows=[FLOW + 2])
    script.span(thread, 3000, 3050, "swap", category="frame.swap", flows=[FLOW + 2])
    script.span(thread, 4000, 4050, "work is lost", category="frame.submit", flows=[FLOW + 3])
    script.stage(first, 5000, 5100, "submit is lost", flows=[FLOW + 4])
    script.stage(second, 5010, 5020, "its pass", flows=[FLOW + 4])
    script.stage(first, 6000, 6000, "no flow")
    script.span(thread, 7000, 7050, "fenced", category="frame.swap", flows=[FLOW + 5])
    script.instant(first, 7100, "finished", "frame.gpu", flows=[FLOW + 5])
    return script


ARROWS = [("fenced", "finished"), ("submit", "all"), ("submit", "light"), ("submit", "shadow"),
          ("swap", "early")]


def test_each_submit_has_an_arrow_to_its_work(sandbox, load):
    trace = load(save(sandbox, "in.pftrace", submits()))

    assert arrows(trace) == ARROWS
    assert trace.slices.where(queue="GPU graphics (pid 100)").column("name") == [
        "all", "shadow", "light", "early", "submit is lost", "its pass", "no flow"]


@pytest.mark.parametrize("between", ["between.json", "between.pftrace"])
def test_work_and_arrows_come_back_from_a_conversion(sandbox, between):
    original = save(sandbox, "in.pftrace", submits())
    assert sandbox.judder("convert", original, "-o", between).stderr == ""
    back = Trace(convert(sandbox, between, "back.pftrace"))

    assert (work(back), arrows(back)) == (work(Trace(original)), ARROWS)
    assert all(back.slices.where(category="frame.gpu").column("queue"))


def test_perfetto_finds_the_work_and_its_flows_in_json(sandbox):
    path = convert(sandbox, save(sandbox, "in.pftrace", submits()), "out.json")

    assert query(path, "select count() from slice where category = 'frame.gpu'") == [(8,)]
    assert query(path, """select a.name, b.name from flow join slice a on a.id = slice_out
                          join slice b on b.id = slice_in where b.ts < 4000 order by b.id""") == [
        ("submit", "all"), ("all", "shadow"), ("shadow", "light"), ("early", "swap")]


def test_args_keep_their_types(sandbox, load):
    args = {"int": -2**63, "uint": 2**64 - 1, "real": 0.1, "inf": -math.inf, "too_late": True,
            "surface": "12", "word": "true", "text": "größe\n", "empty": ""}
    script = Script()
    script.stage(app(script)[1], 2000, 3000, "x" * 2000, args=args)
    back = convert(sandbox, save(sandbox, "in.pftrace", script), "back.pftrace")

    stage = load(back).slices.one(name="x" * 2000)
    assert repr(stage.args) == repr(args)


def test_queues_of_one_name_stay_with_their_processes(sandbox):
    script = Script()
    # The first starts before its process is known; the last has the first's pid, as after exec.
    for pid, since, start in [(100, 2000, 1500), (200, 1000, 1500), (100, 5000, 5500)]:
        script.stage(app(script, pid, since)[1], start, start + 1000, f"since {since}")
    path = save(sandbox, "in.pftrace", script)

    for trace in judge(path), Trace(convert(sandbox, path, "back.pftrace")):
        assert len(set(trace.slices.column("process"))) == 3
    assert query(path, """select t.name, count(), count(distinct upid) from gpu_slice
                          join gpu_track t on t.id = track_id group by t.id order by 1""") == [
        ("GPU graphics (pid 100)", 2, 2), ("GPU graphics (pid 200)", 1, 1)]


def test_a_queue_stays_one_through_endless_names(sandbox):
    script = Script()
    lanes = [app(script, pid)[1] for pid in (100, 200)]
    # Long ones, which fill the writer's table soon.
    names = [f"{n:01000}" for n in range(1100)]
    for n, name in enumerate(names):
        script.stage(lanes[n % 7 == 0], 2000 + n, 2001 + n, name)
    path = save(sandbox, "in.pftrace", script)

    assert Trace(path).slices.column("name") == names
    assert query(path, "select count(), count(distinct track_id) from gpu_slice") == [(1100, 2)]


@pytest.fixture
def recorded(sandbox, daemon):
    """An app, and its two snapshots, of which the second has two more frames."""
    tracer = Tracer(sandbox)
    for name in ("first.pftrace", "second.pftrace"):
        tracer.gpu_frames(2)
        sandbox.judder("snapshot", "-o", name)
    return tracer, sandbox.directory / "first.pftrace", sandbox.directory / "second.pftrace"


def assert_has_four_frames(trace):
    stages = trace.slices.where(category="frame.gpu", track="GPU graphics", queue=bool)
    assert sorted((s.args["frame"], s.name, s.dur) for s in stages) == [
        (frame, *stage) for frame in (1, 2, 3, 4)
        for stage in [("all", 10), ("light", 5), ("shadow", 4)]]
    frame_of = {s: n for n, s in enumerate(trace.slices.where(name="submit"), 1)}
    assert [f.target for f in trace.flows if frame_of[f.source] == f.target.args["frame"]] == stages


def test_a_snapshot_has_render_stages(sandbox, recorded, load):
    tracer, _, path = recorded
    trace = load(path)

    assert_has_four_frames(trace)
    assert trace.slices.where(name="all")[0].args == {
        "surface": "map", "surface_id": 1, "frame": 1, "queue": "graphics"}
    check_account(trace, tracer.pid, 4 * 7)


def test_passes_are_drawn_below_the_work_that_holds_them(sandbox, daemon):
    tracer = Tracer(sandbox)
    tracer.gpu_frames(9)
    sandbox.judder("snapshot", "-o", "in.pftrace")

    # A drain between a pass and its submit's work can turn one frame over, but not most.
    stages = Trace(sandbox.directory / "in.pftrace").slices.where(category="frame.gpu")
    assert stages.column("name")[::3].count("all") > 4
    rows = query(sandbox.directory / "in.pftrace", """
        select name, layout_depth from experimental_slice_layout(
            (select group_concat(id) from gpu_track)) join slice using (id)""")
    assert min(rows.count(row) for row in [("all", 0), ("shadow", 1), ("light", 1)]) > 4


def test_a_snapshots_report_and_arrows_survive_conversion(sandbox, recorded):
    report = assert_report_survives(sandbox, recorded[2], "a.json", "b.pftrace", "c.pftrace")

    assert values(report, "gpu_time") == [10e-6] * 4 and values(report, "gpu/light") == [5e-6] * 4
    assert_has_four_frames(Trace(sandbox.directory / "c.pftrace"))


def test_merged_snapshots_have_each_stage_once(sandbox, recorded):
    assert_has_four_frames(merge(sandbox, *(path.read_bytes() for path in recorded[1:]))[0])


def test_gpu_work_in_the_track_events_of_format_1_gives_the_same_report(sandbox):
    scene = Scene()
    surface = scene.surface()
    for at in (0, 10, 20):
        surface.frame(at, at + 2, at + 10, gpu=[("shadow", at + 2, at + 5), ("all", at + 2, at + 8),
                                                ("light", at + 7, at + 9)])
    scene.finish(40)
    old = save(sandbox, "old.pftrace", scene)
    new = convert(sandbox, old, "new.pftrace")

    assert not any(Trace(old).slices.column("queue"))
    assert len(Trace(new).slices.where(queue=bool)) == 9 and work(Trace(new)) == work(Trace(old))
    assert figures(sandbox, new, "--spans") == figures(sandbox, old, "--spans")
    assert values(figures(sandbox, old), "gpu_time") == [7, 7, 7]
    assert work(merge(sandbox, old.read_bytes(), new.read_bytes())[0]) == work(Trace(old))


def test_what_a_stage_cannot_say_stays_a_track_event(sandbox):
    script = Script()
    thread, lane, *_ = app(script)
    script.span(thread, 2000, 2100, "on a thread", category="frame.gpu")
    script.stage(lane, 2000, 3000, "stage")
    script.begin(lane, 2500, "end has args", "frame.gpu")
    script.end(lane, 3000, args={"n": 1})
    script.begin(lane, 4000, "open", "frame.gpu")
    script.span(thread, 1000, 1100, "written late")
    trace, _ = merge(sandbox, script)

    assert [(s.name, s.dur, s.args, bool(s.queue)) for s in trace.slices] == [
        ("written late", 100, {}, False), ("on a thread", 100, {}, False),
        ("stage", 1000, {}, True), ("end has args", 500, {"n": 1}, False),
        ("open", None, {}, False)]


def stage(ts, duration, *fields, also=(), **options):
    return packet((8, ts), (53, m((1, ts), (2, duration), *fields)), *also, **options)


def labels(*texts):
    """With ids from 1, and the context 7 of pid 10."""
    entries = ((24, m((1, n), (2, text))) for n, text in enumerate(texts, 1))
    return packet(CLEARED, (12, m((23, m((1, 7), (2, 10), (3, 2))), *entries)))


RENDER = (13, 1), (14, 2), (5, 7)
GPU_CLOCK = 0x80001234


def mesa_style():
    """Interned names, the GPU's own clock, and stages written as they end."""
    on_gpu = dict(also=[(58, GPU_CLOCK), NEEDS_STATE])
    return [
        PROCESS, labels("queue 0", "render pass", "cmd buffer"),
        snapshot((6, 5000), (GPU_CLOCK, 100)),
        stage(120, 30, *RENDER, (6, m((1, "width"), (2, "640"))), (10, 9), **on_gpu),
        stage(110, 50, (13, 1), (14, 3), (5, 7), **on_gpu),
        stage(155, 50, *RENDER, (17, "named"), **on_gpu),
        stage(300, 5, (13, 1), (14, 2), (11, 1), **on_gpu),
    ]


def old_style():
    """Lists that hold for every sequence."""
    lists = m((1, m((1, 7), (2, 10))), (2, m((1, "3D"))), (2, m((1, "copy"))),
              (3, m((1, "binning"))), (3, m((1, "blit"))))
    return [packet((8, 0), (53, m((7, lists)))), stage(10, 5, (3, 0), (4, 0), (5, 7), sequence=2),
            stage(12, 5, (3, 1), (4, 1), sequence=3), packet((8, 20), (53, m((1, 3), (3, 1))))]


@pytest.mark.parametrize("packets, expected", [
    (mesa_style(), [(10, "queue 0", "cmd buffer", 5010, 50, {}),
                    (10, "queue 0", "render pass", 5020, 30, {"width": "640", "submission_id": 9}),
                    (10, "queue 0", "named", 5055, 50, {}),
                    (0, "queue 0 (GPU 1)", "render pass", 5200, 5, {})]),
    (old_style(), [(10, "3D", "binning", 10, 5, {}), (0, "copy", "blit", 12, 5, {}),
                   (0, "copy", "binning", 20, 0, {})]),
], ids=["interned", "old"])
def test_other_writers_stages_become_spans_on_their_queue(sandbox, packets, expected):
    trace, warnings = convert_packets(sandbox, *packets)
    back = Trace(convert(sandbox, "in.pftrace", "back.pftrace"))

    for rows in trace.slices, back.slices + back.instants:
        assert [(s.pid, s.track, s.name, s.ts, s.dur, s.args) for s in rows] == expected
    assert (set(trace.slices.column("category")), warnings) == ({"gpu"}, [])
    assert query(sandbox.directory / "in.pftrace", "select name, ts, dur from gpu_slice") == [
        row[2:5] for row in expected]


def test_many_overlaps_are_kept_on_few_lanes(sandbox):
    trace, _ = convert_packets(sandbox, labels("queue", "draw"),
                               *(stage(ts, 100, *RENDER) for ts in range(1, 3000)))

    assert [(s.ts, s.dur) for s in trace.slices] == [(ts, 100) for ts in range(1, 3000)]
    assert 100 <= len(set(trace.slices.column("tid"))) < 300


def own(*fields):
    return 100, m((1, "judder"), *fields)


EXTRA = 6, m((1, "frame"), (2, "one"))


@pytest.mark.parametrize("bad, n_kept, warning", [
    (packet((8, 5), (53, m((1, 1), *RENDER) + b"\x32\x7f")), 0, "malformed packets"),
    (stage(5, 2**64 - 1, *RENDER), 0, "malformed packets"),
    (stage(5, 1, *RENDER, also=[(58, GPU_CLOCK)]), 0, "no time on a known clock"),
    (packet((8, 5), (53, m((2, 1), *RENDER))), 0, "incomplete"),
    (stage(5, 1, *RENDER, also=[NEEDS_STATE], sequence=2), 0, "depend on lost ones"),
    (stage(5, 1, (13, 99), (14, 2)), 1, '"(unknown)"'),
    (stage(5, 1, *RENDER, (100, b"\xff\xff")), 1, "details of events left out"),
    (stage(5, 1, *RENDER, own((2, 99))), 0, "no declared track"),
    (stage(5, 1, *RENDER, own((2, 2))), 0, "no declared track"),
    (stage(5, 1, *RENDER, EXTRA, own((2, 3), (3, "u"))), 0, "malformed packets"),
    (stage(5, 1, *RENDER, EXTRA, own((2, 3), (3, "?"))), 0, "malformed packets"),
    (stage(5, 1, *RENDER, EXTRA, own((2, 3), (3, "ss"))), 0, "malformed packets"),
    (event(5, BEGIN, ON_THREAD, (3000, m((1, 8)))) + event(6, END, ON_THREAD), 1,
     "details of events left out"),
], ids=lambda value: "" if isinstance(value, bytes) else None)
def test_a_bad_stage_is_counted_and_the_rest_is_read(sandbox, bad, n_kept, warning):
    trace, warnings = convert_packets(sandbox, PROCESS, THREAD, track(3, (5, 1), (2, "GPU queue")),
                                      labels("queue", "draw"), bad, stage(50, 1, *RENDER))

    assert len(trace.slices) == n_kept + 1 and trace.slices[-1].ts == 50
    assert len(warnings) == 1 and warning in warnings[0] and warnings[0].endswith(": 1")
