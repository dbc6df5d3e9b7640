"""judder convert to Perfetto, and back: what is kept, and that reports do not change."""

import json
import random

import pytest

from harness.chrome_json import ChromeTrace
from harness.converting import convert, figures, merge, save, span
from harness.trace_script import random_script
from harness.tracer import Tracer
from harness.traces import Trace, assert_same_rows, judge
from test_expected_reports import EXAMPLES, SHARED_DATA, cases


def contents(trace):
    def row(s):
        return (s.pid, s.tid, s.track, s.ts, s.dur, s.category, s.name, s.thread_dur,
                repr(sorted(s.args.items())))

    return [*map(row, trace.slices + trace.instants),
            *((c.pid, c.name, c.unit, c.category, c.ts, c.value, c.gap) for c in trace.counters),
            *((f.source.ts, f.source.name, f.target.ts, f.target.name) for f in trace.flows),
            *trace.clocks]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("between", ["between.json", "between.pftrace"])
def test_a_perfetto_trace_comes_back(sandbox, seed, between):
    original = save(sandbox, "in.pftrace", random_script(seed))
    back = convert(sandbox, convert(sandbox, original, between), "back.pftrace")

    assert_same_rows("rows", contents(Trace(original)), contents(Trace(back)))
    assert figures(sandbox, back) == figures(sandbox, original)


def random_spans(seed):
    """Spans that overlap and tie at will, on threads and off them, in no order."""
    pick = random.Random(seed)
    events, rows = [], []
    for number in range(400):
        ts, dur = pick.randrange(300), pick.choice([0, 1, 2, 5, 40])
        cpu = pick.choice([None, pick.randrange(1, 50)])
        common = dict(name=pick.choice("abc"), cat="gfx", pid=pick.choice([1, 2]),
                      tid=pick.choice([1, 7]), ts=ts, args={"n": number})
        kind = pick.choice("XXXbi")
        if kind == "X":
            events.append({**common, "ph": "X", "dur": dur, **({"tdur": cpu} if cpu else {}),
                           **pick.choice([{}, {"tts": ts}])})
        elif kind == "b":
            dur = pick.choice([dur, dur, None])
            events.append({**common, "ph": "b", "id": number})
            if dur is not None:
                events.append({**common, "ph": "e", "id": number, "ts": ts + dur, "args": {}})
        else:
            dur = 0
            events.append({**common, "ph": "i"})
        rows.append((ts * 1000, dur and dur * 1000, common["pid"], common["name"], number,
                     cpu and cpu * 1000 if kind == "X" else None))
    return events, sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize("seed", range(5))
def test_json_comes_back_in_its_order(sandbox, seed):
    events, rows = random_spans(seed)
    original = save(sandbox, "in.json", events)
    between = convert(sandbox, original, "between.pftrace")
    back = convert(sandbox, between, "back.json")

    assert [(s.ts, s.dur, s.pid, s.name, s.args["n"], s.args.get("judder_thread_ns", s.thread_dur))
            for s in ChromeTrace(back.read_text()).slices] == rows
    assert "otherData" not in json.loads(back.read_text())
    assert (figures(sandbox, original, "--spans") == figures(sandbox, between, "--spans")
            == figures(sandbox, back, "--spans"))


def test_perfetto_takes_converted_json(sandbox):
    trace = judge(convert(sandbox, save(sandbox, "in.json", random_spans(0)[0]), "out.pftrace"))

    assert len(trace.slices + trace.instants) == 400


def test_spans_that_do_not_nest_go_beside_their_thread(sandbox):
    trace, messages = merge(sandbox, [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "main"}},
        span("first", 0, 10), span("inside", 1, 2, tts=7, tdur=1), span("across", 5, 10, tdur=3),
        span("next", 15, 10), span("across again", 20, 10)])

    assert [(s.name, s.track, s.tid, s.depth, s.thread_dur, s.args) for s in trace.slices] == [
        ("first", "main", 2, 0, None, {}), ("inside", "main", 2, 1, 1000, {}),
        ("across", "main", None, 0, None, {"judder_thread_ns": 3000}),
        ("next", "main", 2, 0, None, {}), ("across again", "main", None, 0, None, {})]
    assert (len(trace.tracks.where(kind="lane")), messages) == (1, "")


def test_nesting_stays_within_perfettos_limit(sandbox):
    trace, _ = merge(sandbox, [span("deep", n, 2000 - 2 * n) for n in range(600)])

    assert (len(trace.slices), max(trace.slices.column("depth"))) == (600, 499)


def test_negative_times_move_up_with_the_args_that_are_times(sandbox):
    trace, messages = merge(sandbox, [
        span("early", -5, 1, args={"due_at_ns": -4000, "requested time": 0, "size_ns": 7}),
        span("late", 3, 1)])

    assert [(s.ts, s.args) for s in trace.slices] == [
        (0, {"due_at_ns": 1000, "requested time": 5000, "size_ns": 7}), (8000, {})]
    assert "moved by +0.000005000 s, so that none is negative" in messages


def assert_report_survives(sandbox, original, *names):
    expected, path = figures(sandbox, original), original
    for name in names:
        path = convert(sandbox, path, name)
        assert figures(sandbox, path) == expected, name
    return expected


def test_a_snapshot_keeps_its_report(sandbox, daemon):
    app = Tracer(sandbox)
    app.frames()
    app.mixed(20)
    app.cpu_span()
    for amount in (5, 7, 0):
        app.delta(amount)
    app.exec_again()
    for _ in range(5):
        app.frame_submit(app.frame_begin())
    app.begin("open")
    sandbox.judder("snapshot", "-o", "in.pftrace")
    report = assert_report_survives(sandbox, sandbox.directory / "in.pftrace", "a.json",
                                    "b.pftrace", "c.pftrace", "d.json", "e.json")

    assert [surface["pid"] for surface in report["surfaces"]] == [app.pid] * 2
    assert report["metrics"]["span/read"]["count"] == 20 and len(report["counters"]) >= 2


def traces(folder):
    return [case for case in cases(folder) if not str(case.values[0]).endswith(".csv")]


@pytest.mark.parametrize("path", [*traces(EXAMPLES), *traces(SHARED_DATA / "public-traces"),
                                  *traces(SHARED_DATA / "recorded-traces")])
def test_another_programs_trace_keeps_its_report(sandbox, path):
    assert_report_survives(sandbox, path, "a.pftrace", "b.json")
