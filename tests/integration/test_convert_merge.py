"""judder convert with several inputs, and with --counters-before."""

import pytest

from harness.converting import convert, figures, merge, save, span
from harness.packets import COUNTER, event, gpu_samples, gpu_spec, track
from harness.protobuf import message as m
from harness.trace_script import Script, random_script
from harness.tracer import Tracer
from harness.traces import Trace, judge

S = 10**9
NOON = 1_700_000_000 * S


def app(name="app", pid=100, clocks=(50 * S, 50 * S, NOON)):
    script = Script(clocks)
    process = script.process(pid, name)
    return script, process, script.thread(process, pid, "main")


def one_span(ts, end, args=None, **options):
    script, _, thread = app(**options)
    script.span(thread, ts, end, "work", args=args)
    return script


def test_traces_of_one_boot_keep_their_times(sandbox):
    trace, messages = merge(sandbox, one_span(10, 30),
                            one_span(20, 40, pid=200, clocks=(90 * S, 70 * S, NOON + 40 * S + 999)))

    assert [(s.pid, s.ts, s.end) for s in trace.slices] == [(100, 10, 30), (200, 20, 40)]
    assert (trace.clocks.column("boottime"), messages) == ([50 * S, 90 * S], "")


def test_setting_the_clock_during_a_session_makes_no_new_boot(sandbox):
    later = one_span(20, 40)
    later.clocks(60 * S, 60 * S, NOON + 3600 * S)
    trace, messages = merge(sandbox, one_span(10, 30), later)

    assert (trace.slices.column("ts"), len(trace.processes), messages) == ([10, 20], 1, "")


@pytest.mark.parametrize("through_json", [False, True])
def test_another_machine_is_placed_by_the_wall_clock(sandbox, through_json):
    other = one_span(7 * S, 9 * S, {"due_at_ns": 8 * S, "size": 1}, clocks=(5 * S, 5 * S, NOON))
    if through_json:
        other = convert(sandbox, save(sandbox, "other", other), "other.json").read_bytes()
    trace, messages = merge(sandbox, one_span(50 * S, 53 * S), other)

    assert [(s.pid, s.ts, s.end, s.args) for s in trace.slices] == [
        (100, 50 * S, 53 * S, {}), (10_000_100, 52 * S, 54 * S, {"due_at_ns": 53 * S, "size": 1})]
    assert "in1: times moved by +45.000000000 s, by the wall clock" in messages
    assert "in1: pid 100 becomes 10000100" in messages and "overlap" not in messages


def test_an_earlier_boot_moves_everything_up(sandbox):
    trace, messages = merge(sandbox, one_span(S, 2 * S),
                            one_span(3 * S, 4 * S, pid=7, clocks=(50 * S, 50 * S, NOON - 100 * S)))

    assert [(s.pid, s.ts) for s in trace.slices] == [(7, 0), (100, 98 * S)]
    assert trace.clocks == [(147 * S, 50 * S, NOON)]
    assert "in1: times moved by -100.000000000 s" in messages and "by +97.000000000 s" in messages
    assert "in1 overlaps no other input in time" in messages


def test_json_without_clocks_is_on_the_monotonic_clock(sandbox):
    snapshot = one_span(0, 200 * S)
    snapshot.clocks(90 * S, 60 * S, NOON + 40 * S)
    trace, messages = merge(sandbox, [span("before", 55e6, 1)], [span("after", 61e6, 1, pid=2)],
                            snapshot)

    assert [(s.name, s.ts) for s in trace.slices] == [
        ("work", 0), ("before", 55 * S), ("after", 91 * S)]
    assert messages == ("judder: in1: times moved by +30.000000000 s, from the monotonic clock to "
                        "the boot clock\n")


def test_clocks_too_far_apart_are_refused(sandbox):
    save(sandbox, "a", one_span(1, 2))
    save(sandbox, "b", one_span(1, 2, clocks=(1, 1, 2**63 - 1)))

    assert "73 years" in sandbox.judder("convert", "a", "b", "-o", "c.json", status=1).stderr


def test_ids_of_different_inputs_stay_apart(sandbox):
    def events(name, ts):
        common = dict(name="job", cat="gfx", pid=1, tid=2, id=1)
        return [span(name, ts, 1), span(name, ts + 10, 1), {**common, "ph": "s", "ts": ts},
                {**common, "ph": "t", "ts": ts + 10}, {**common, "ph": "b", "ts": ts},
                {**common, "ph": "e", "ts": ts + 20}]

    trace, _ = merge(sandbox, events("a", 0), events("b", 5), events("c", 6))

    assert [(f.source.name, f.target.name) for f in trace.flows] == [(n, n) for n in "abc"]
    assert [(s.pid, s.dur) for s in trace.slices.where(name="job")] == [
        (1, 20_000), (10_000_001, 20_000), (20_000_001, 20_000)]
    judge(sandbox.directory / "merged.pftrace")


def frames(first, last, start):
    script, process, _ = app()
    lane = script.lane("map", process)
    for number in range(first, last + 1):
        ts = start + (number - first) * 100
        script.span(lane, ts, ts + 50, "frame", category="frame",
                    args={"surface": "map", "surface_id": 1, "frame": number})
    return script


@pytest.mark.parametrize("later, pids", [
    (lambda: frames(20, 25, 5000), [100]),
    (lambda: frames(1, 25, 5000), [100, 10_000_100]),
    (lambda: one_span(0, 9, name="other"), [100, 10_000_100]),
], ids=["goes on", "starts again", "has another name"])
def test_a_pid_is_one_process_only_if_it_can_be(sandbox, later, pids):
    assert merge(sandbox, frames(1, 10, 0), later())[0].processes.column("pid") == pids


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_merged_with_its_copies_is_itself(sandbox, seed):
    original = save(sandbox, "a.pftrace", random_script(seed))
    as_json = convert(sandbox, original, "a.json").read_bytes()
    merge(sandbox, original.read_bytes(), as_json, original.read_bytes())

    assert (convert(sandbox, "merged.pftrace", "merged.json").read_text()
            == convert(sandbox, convert(sandbox, original, "b.pftrace"), "b.json").read_text())


def overlapping_snapshots():
    first, process, thread = app()
    lane, busy = first.lane("jobs", process), first.counter("busy", process)
    first.begin(thread, 10, "long", args={"n": 1}, cpu=5)
    first.instant(thread, 20, "twice")
    first.instant(thread, 20, "twice")
    first.begin(lane, 30, "job")
    first.end(lane, 35, args={"judder_cut": True})
    first.instant(thread, 40, "sent", flows=[2**40])
    for ts, value in (10, 1), (20, None), (30, 3), (40, None):
        first.sample(busy, ts, value)

    second, process, thread = app()
    second.lane("jobs", process)
    lane, busy = second.lane("jobs", process), second.counter("busy", process)
    second.begin(thread, 10, "long", cpu=5)
    second.instant(thread, 20, "twice")
    second.instant(thread, 20, "twice", args={"differs": True})
    second.span(lane, 30, 60, "job")
    second.instant(thread, 50, "received", flow_ends=[2**40])
    second.end(thread, 70, args={"result": 2}, cpu=45)
    for ts, value in (30, 3), (40, 4), (50, None):
        second.sample(busy, ts, value)
    return first, second


@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_snapshots_complete_each_other(sandbox, step):
    trace, messages = merge(sandbox, *overlapping_snapshots()[::step])

    assert [(s.name, s.ts, s.end, s.thread_dur, s.args) for s in trace.slices] == [
        ("long", 10, 70, 40, {"n": 1, "result": 2}), ("job", 30, 60, None, {})]
    assert sorted(len(i.args) for i in trace.instants.where(name="twice")) == [0, 0, 1]
    assert [(c.ts, None if c.gap else c.value) for c in trace.counters] == [
        (10, 1), (20, None), (30, 3), (40, 4), (50, None)]
    assert [(f.source.name, f.target.name) for f in trace.flows] == [("sent", "received")]
    assert "for being in another input too: 4" in messages


def test_a_span_that_ends_between_two_snapshots_holds_nothing_of_the_second(sandbox):
    first, _, thread = app()
    first.begin(thread, 10, "open")
    trace, _ = merge(sandbox, first, one_span(100, 200))

    assert [(s.name, s.dur, s.depth, s.track) for s in trace.slices] == [
        ("open", None, 0, "main"), ("work", 100, 0, "main")]


def draw(tracer, count):
    for number in range(count):
        frame = tracer.frame_begin()
        tracer.mixed(1)
        tracer.frame_submit(frame)
        tracer.delta(number)


def test_two_snapshots_of_a_running_app_give_the_report_of_the_whole(sandbox, daemon):
    tracer = Tracer(sandbox)
    draw(tracer, 10)
    tracer.begin("across")
    frame = tracer.frame_begin()
    sandbox.judder("snapshot", "-o", "first.pftrace")
    tracer.frame_submit(frame)
    tracer.end()
    draw(tracer, 10)
    sandbox.judder("snapshot", "-o", "whole.pftrace")
    convert(sandbox, "first.pftrace", "first.json")
    expected = figures(sandbox, sandbox.directory / "whole.pftrace")

    assert expected["metrics"]["frames_drawn"]["values"] == [21]
    for inputs in ["first.pftrace", "whole.pftrace"], ["whole.pftrace", "first.json"]:
        sandbox.judder("convert", *inputs, "-o", "merged.pftrace")
        assert figures(sandbox, sandbox.directory / "merged.pftrace") == expected
    assert len(judge(sandbox.directory / "merged.pftrace").processes.where(pid=tracer.pid)) == 1


def test_an_earlier_snapshot_gives_back_what_the_ring_overwrote(sandbox):
    sandbox.start_daemon("[session default]\nbuffer = 128K\n")
    tracer = Tracer(sandbox)
    frame = tracer.frame_begin()
    sandbox.judder("snapshot", "-o", "first")
    tracer.paced_spans(30_000)
    tracer.frame_submit(frame)
    sandbox.judder("snapshot", "-o", "second")
    sandbox.judder("convert", "second", "first", "-o", "merged.pftrace")
    restored, merged = (Trace(sandbox.directory / name).slices.one(category="frame")
                        for name in ("second", "merged.pftrace"))

    assert restored.args["judder_restored"] and "judder_restored" not in merged.args
    assert (merged.ts, merged.dur, merged.args["tid"]) == (restored.ts, restored.dur, tracer.pid)


def test_perfetto_tells_the_holders_of_a_pid_apart_after_a_merge(sandbox, daemon):
    tracer = Tracer(sandbox)
    draw(tracer, 2)
    sandbox.judder("snapshot", "-o", "first")
    tracer.exec_again()
    draw(tracer, 3)
    sandbox.judder("snapshot", "-o", "second")
    sandbox.judder("convert", "first", convert(sandbox, "second", "b.json"), "-o", "all.pftrace")
    trace = judge(sandbox.directory / "all.pftrace")

    assert [len(trace.slices.where(process=process, category="frame"))
            for process in trace.processes.where(pid=tracer.pid)] == [2, 3]


def test_sessions_that_overlap_or_follow_each_other_give_one_surface(sandbox, daemon):
    tracer = Tracer(sandbox)
    tracer.instant()
    for step in "start a", "start b", "stop a", "stop b", "start c", "stop c":
        verb, name = step.split()
        sandbox.judder(verb, name, *(["-o", name] if verb == "stop" else []))
        draw(tracer, 5)
    messages = sandbox.judder("convert", "a", "b", "c", "-o", "merged.pftrace").stderr
    (surface,) = figures(sandbox, sandbox.directory / "merged.pftrace")["surfaces"]

    assert [s.args["frame"] for s in Trace(sandbox.directory / "merged.pftrace").slices.where(
        category="frame")] == [*range(1, 16), *range(21, 26)]
    assert surface["metrics"]["frames_drawn"]["values"] == [20]
    assert "c overlaps no other input" in messages and "moved" not in messages


def counter_rows(trace):
    return sorted((c.name, c.ts, None if c.gap else c.value) for c in trace.counters)


def test_counters_before_redraws_each_series(sandbox):
    trace, messages = merge(sandbox, [
        {"ph": "C", "name": "gpu", "pid": 1, "ts": ts, "args": {"a": a, "b": -a}}
        for ts, a in ((1, 9), (2, 20), (5, 0))], options=["--counters-before"])

    assert counter_rows(trace) == [
        ("gpu a", 1000, 20), ("gpu a", 2000, 0), ("gpu a", 5000, None),
        ("gpu b", 1000, -20), ("gpu b", 2000, 0), ("gpu b", 5000, None)]
    assert messages == "judder: in0: counters redrawn over the interval before each sample: 2\n"

    again, messages = merge(sandbox, convert(sandbox, "merged.pftrace", "a.json").read_bytes(),
                            options=["--counters-before"])
    assert counter_rows(again) == counter_rows(trace) and "nothing to do" in messages


def test_counters_before_leaves_what_is_in_place(sandbox, daemon):
    tracer = Tracer(sandbox)
    for value in (1, 2, 3):
        tracer.level(value)
        tracer.delta(value)
    sandbox.judder("snapshot", "-o", "own.pftrace")
    own = sandbox.directory / "own.pftrace"
    foreign = track(7, (2, "level"), (8, b"")) + b"".join(
        gpu_samples(ts, {1: ts}, (1, m(gpu_spec(1, "busy"))))
        + event(ts, COUNTER, (11, 7), (30, ts)) for ts in (10, 20))
    trace, _ = merge(sandbox, own.read_bytes(), foreign, options=["--counters-before"])

    assert len(Trace(own).counters) >= 6
    assert counter_rows(trace) == sorted(counter_rows(Trace(own)) + [
        ("busy", 10, 20), ("busy", 20, None), ("level", 10, 20), ("level", 20, None)])
