"""docs/reference/inputs.md's rules for Chrome JSON. Times are µs in a file, ns in a timeline."""

import decimal
import json
import random

import pytest

from harness.timelines import event, read
from harness.trace_script import Script, random_script

OPEN = "spans still open when the trace ends, which have no length: "
LONE = "ends of spans skipped for having no begin: "


def instants_at(times):
    return "[" + ",".join(f'{{"ph":"i","name":"{ts}","ts":{ts}}}' for ts in times) + "]"


def test_times_are_rounded_from_their_digits():
    times = {"0": 0, "-0.0": 0, "1.1": 1100, "0.0005": 1, "0.00049999999999999999": 0,
             "-2.0015": -2002, "9.9996": 10000, "5e3": 5_000_000, "12.5E-3": 13, "4e-4": 0,
             "1e-999999999999999999999": 0, "0e999999999999999999999": 0, "1.25e+1": 12500,
             "1798212452782527.694": 1798212452782527694, "0." + "0" * 40 + "7e41": 7000}
    assert dict(read(instants_at(times)).pick("name", "ts")) == times


def test_any_spelling_of_a_time_is_exact():
    pick = random.Random(1)

    def spell():
        whole = pick.randrange(10**pick.randrange(1, 13))
        fraction = "".join(pick.choices("0123456789459", k=pick.randrange(9)))
        return (pick.choice(["", "-"]) + str(whole) + (fraction and "." + fraction) +
                pick.choice(["", "", f"e{pick.randrange(-14, 4)}", "E+2"]))

    times = [spell() for _ in range(3000)]
    assert dict(read(instants_at(times)).pick("name", "ts")) == {
        ts: int((decimal.Decimal(ts) * 1000).to_integral_value(decimal.ROUND_HALF_UP))
        for ts in times}


def test_times_out_of_range_are_skipped():
    timeline = read([event("i", 1e300), event("i", -10**30), event("i", 2305843009213694),
                     event("X", 5, dur=1e18), event("B", -2e15), event("E", 2e15),
                     event("X", 1, "kept", dur=2, tts=1e99, tdur=1e99)])
    assert timeline.pick("name", "dur", "cpu") == [("kept", 2000, None)]
    assert timeline.notes == ["events skipped for a time or a length of over 73 years: 5"]


def test_args_keep_their_types_and_all_64_bits():
    args = {"max": 2**63 - 1, "min": -2**63, "unsigned": 2**64 - 1, "wide": 2**32, "minus": -1,
            "real": 3.0, "small": -0.1, "long": 0.1 + 0.2, "yes": True, "no": False, "text": "7"}
    got, = read([event("i", 0, args={**args, "over": 2**64, "under": -2**63 - 1})]).pick("args")
    assert json.dumps(got) == json.dumps({**args, "over": 2.0**64, "under": -2.0**63})


def test_a_report_keeps_only_the_args_that_it_asks_for():
    timeline = read([event("B", 0, args={"a": 1, "b": 2, "c": 3, "n": {"a": 9}}, cname="bad"),
                     event("P", 1), event("E", 1, args={"b": "end", "d": 4})], "a", "b", "z")
    assert timeline.pick("args", "end_args", "asked") == [
        ({"a": 1, "b": 2}, {"b": "end"}, {"a": 1, "b": "end"})]
    assert timeline.notes == []


def test_nested_args_are_flattened():
    args = {"a": {"b": [1, {"c": "x"}, [True]], "": 2}, "after": 3, "null": None,
            "k" * 300: {"lost": 1}}
    timeline = read([event("i", 0, args=args)])
    assert timeline.pick("args") == [
        {"a.b[0]": 1, "a.b[1].c": "x", "a.b[2][0]": True, "a.": 2, "after": 3}]
    assert timeline.notes == [
        "args left out, such as nulls and counter values that are no numbers: 2"]


def test_an_end_closes_the_newest_begin_of_its_thread():
    timeline = read([event("E", 9, "whatever"), event("B", 1, "outer", cat="a,b"), event("E", 0),
                     event("B", 2, "inner"), event("B", 2.5, "other", tid=3),
                     event("E", 3, "outer", pid="1", tid="2"), event("E", 4, pid=2)])
    assert timeline.pick("kind", "cat", "name", "ts", "dur") == [
        ("span", "a,b", "outer", 1000, 8000), ("span", "", "inner", 2000, 1000),
        ("open", "", "other", 2500, 0)]
    assert timeline.notes == [LONE + "2", OPEN + "1"]
    assert (timeline.header["start"], timeline.header["end"]) == (1000, 9000)


def test_a_late_edge_parts_spans_that_looked_whole():
    timeline = read([event("B", 1, "a"), event("E", 4, args={"n": 1}), event("i", 2, "mark"),
                     event("B", 6, "b"), event("E", 7), event("X", 8, "whole", dur=5),
                     event("B", 2, "late"), event("E", 5)])
    assert timeline.pick("name", "dur") == [
        ("a", 4000), ("mark", 0), ("late", 2000), ("b", 1000), ("whole", 5000)]
    assert timeline.events[2]["end_args"] == {"n": 1}


def test_ties_pair_in_file_order():
    timeline = read([event("B", 5, "empty"), event("E", 5), event("E", 5), event("B", 5, "next"),
                     event("E", 6), event("B", 1, "first")])
    assert timeline.pick("name", "dur") == [("first", 4000), ("empty", 0), ("next", 1000)]


@pytest.mark.parametrize("begin, end, pairs", [
    ({"id": 7}, {"id": "7", "pid": 9, "tid": 9}, True),
    ({"id": "0x7"}, {"id": 7}, False),
    ({"id": 2**64 - 1}, {"id": 2**64 - 2}, False),
    ({"id": 7}, {"id": 7, "cat": "other"}, False),
    ({"id": 7}, {"id": 7, "name": "other"}, False),
    ({"id": 7, "id2": {"global": 8}}, {"id2": {"local": 9, "global": 7}, "pid": 9}, True),
    ({"id2": {"local": 7}}, {"id2": {"local": 7}, "tid": 9}, True),
    ({"id2": {"local": 7}}, {"id2": {"local": 7}, "pid": 9}, False),
    ({"id2": {"local": 7}}, {"id": 7}, False),
    ({}, {}, True),
])
@pytest.mark.parametrize("phases", ["be", "SF"])
def test_async_spans_pair_by_category_name_and_id(phases, begin, end, pairs):
    span, = read([event(phases[0], 1, "load", **begin),
                  {**event(phases[1], 3, "load"), **end}]).events
    assert (span["kind"], span["dur"]) == (("span", 2000) if pairs else ("open", 0))
    track = span["track"]
    assert (track["kind"], track["name"], track["parent"]["pid"]) == ("lane", "load", 1)


@pytest.mark.parametrize("arg_names", [(), ("any",)])
@pytest.mark.parametrize("events, expected", [
    ([event("X", 0, dur=9, tdur=4.5)], 4500),
    ([event("X", 0, dur=9, tts=3)], None),
    ([event("X", 0, dur=9, tdur=-1)], None),
    ([event("B", 0, tts=10), event("E", 9, tts=13)], 3000),
    ([event("B", 0, tts=-1), event("E", 9, tts=-1)], 0),
    ([event("B", 0, tts=10), event("E", 9, tts=9)], None),
    ([event("B", 0, tdur=1), event("E", 9, tts=13)], None),
    ([event("B", 0, tts=10)], None),
    ([event("b", 0, tts=10, id=1), event("e", 9, tts=13, id=1)], 3000),
    ([event("b", 0, tts=10, id=1), event("e", 9, tts=13, id=1, tid=3)], None),
    ([event("b", 0, id=1), event("e", 9, id=1, args={"judder_thread_ns": 77})], 77),
    ([event("I", 0)], 0),
    ([event("n", 0, tts=5, id=1)], 0),
])
def test_thread_time(events, expected, arg_names):
    assert read(events, *arg_names).pick("cpu", "end_args") == [(expected, {})]


def test_a_conversion_gets_the_thread_clock_of_both_ends():
    timeline = read([event("X", 0, dur=9, tts=100, tdur=4), event("B", 10, tts=200),
                     event("B", 11), event("E", 12, tts=300)])
    assert timeline.pick("clock", "end_clock") == [
        (100_000, 104_000), (200_000, None), (None, 300_000)]


def test_unusable_events_are_counted():
    timeline = read({"traceEvents": [
        {"ph": "i"}, event("i", "5"), event("i", None), event("i", [1]), event("X", 1),
        event("X", 1, dur=-1), event("X", 1, dur="2"), 7, [event("i", 1)], {"ts": 1},
        event("O", 1), event("XX", 1, dur=1), event("M", 0, "num_cpus", args={"number": 2}),
        event("i", 2, None, cat=["a"], args=[1], pid=None, cname="good"),
    ], "samples": [], "displayTimeUnit": "ms"})
    assert timeline.pick("ts", "cat", "name") == [(2000, "", "")]
    assert [note.rpartition(": ")[2] for note in timeline.notes] == list("3432131")


def test_pids_and_tids_are_compared_as_text():
    owners = [("ui", "main"), ("ui", 7), (900_000_000, 900_000_001), ("07", 7), (7, 7), (2**40, -1)]
    timeline = read([event("i", ts, pid=pid, tid=tid) for ts, (pid, tid) in enumerate(owners)] +
                    [{"ph": "i", "ts": 9}])
    assert [(t["parent"]["name"], t["pid"], t["name"], t["tid"])
            for t in timeline.pick("track")] == [
        ("ui", 900_000_002, "main", 900_000_003), ("ui", 900_000_002, "", 7),
        ("", 900_000_000, "", 900_000_001), ("07", 900_000_004, "", 7), ("", 7, "", 7),
        (str(2**40), 900_000_005, "", -1), ("", 0, "", 0)]


def test_the_last_name_counts():
    def naming(kind, name):
        return {"args": {"name": name}, "name": kind, "ph": "M", "pid": 1, "tid": 2}

    thread, = read([naming("thread_name", "old"), naming("process_name", "app"), event("i", 1),
                    naming("thread_name", "new")]).pick("track")
    assert (thread["name"], thread["parent"]["name"]) == ("new", "app")


def test_an_instant_is_on_the_track_of_its_scope():
    tracks = read([event("i", 1, s=scope) for scope in "tpg"]).pick("track")
    assert [(track["kind"], track["pid"]) for track in tracks] == [
        ("thread", 1), ("process", 1), ("lane", 0)]


@pytest.mark.parametrize("arg_names", [(), ("any",)])
def test_each_series_of_a_counter_is_a_track(arg_names):
    timeline = read([
        event("C", 1, "heap", cat="mem", args={"value": 1, "used": 2.5, "label": "x"}, unit="%"),
        event("C", 2, "heap", args={"used": "3", "nested": {"a": 1}}, tid=9),
        event("C", 3, "heap", args={"value": 4}, id=1),
        event("C", 4, "heap", args={"value": 5}, pid=2),
        event("C", 5, "heap", args={"value": 0}, gap=True),
        event("C", 6, "heap", args={"value": None}),
    ], *arg_names)
    assert [(t["name"], t["unit"], t["pid"]) for t in timeline.tracks if t["parent"]] == [
        ("heap", "%", 1), ("heap used", "%", 1), ("heap", "", 1), ("heap", "", 2)]
    assert [(e["track"]["id"], e["cat"], e["value"]) for e in timeline.events] == [
        (2, "mem", 1), (3, "mem", 2.5), (3, "", 3), (4, "", 4), (6, "", 5), (2, "", "NaN"),
        (2, "", "NaN")]


def flow(phase, ts, **more):
    return event(phase, ts, "arrow", **{"id": 1, **more})


@pytest.mark.parametrize("points, arrows, n_unused", [
    ([flow("s", 1), flow("f", 25, bp="e")], [(["a", "b"], True)], 0),
    ([flow("s", 3), flow("t", 25), flow("f", 25)], [(["inner", "b", "c"], True)], 0),
    ([flow("s", 4), flow("t", 20)], [(["a", "b"], False)], 0),
    ([flow("s", 1), flow("f", 11), flow("f", 31)], [(["a", "b"], True), (["a", "c"], True)], 0),
    ([flow("s", 1), flow("f", 11), flow("s", 21), flow("f", 31)],
     [(["a", "b"], True), (["b", "c"], True)], 0),
    ([flow("s", 3), flow("f", 9, bp="e")], [(["a", "inner"], True)], 0),
    ([flow("s", 15), flow("f", 25, bp="e")], [], 2),
    ([flow("s", 1), flow("f", 11, id=2), flow("f", 11, cat="other"), flow("f", 99)], [], 4),
])
def test_flow_events_bind_to_spans(points, arrows, n_unused):
    timeline = read([event("X", 0, "a", dur=10), event("X", 2, "inner", dur=2), event("B", 20, "b"),
                     event("E", 30), event("X", 40, "c", dur=1), *points])
    assert timeline.arrows() == arrows
    assert timeline.notes == [f"flow events left out that join no two spans: {n_unused}"] * bool(
        n_unused)


def test_spans_may_declare_their_flows():
    assert read([event("X", 9, "c", dur=0, bind_id="0x1", flow_in=True, tid=3),
                 event("X", 0, "a", dur=5, bind_id="0x1", flow_out=True, flow_in=False),
                 event("X", 0, "child", dur=1),
                 event("B", 6, "b", bind_id="0x1", flow_in=True, flow_out=True),
                 ]).arrows() == [(["a", "b", "c"], True)]


def test_bad_text_is_made_harmless():
    got, = read(b'[{"ph":"i","ts":1,"pid":"\xff","cat":"\\u00e9\\ud83c\\udf9e","name":'
                b'"long enough\\u0000b\xc3","args":{"\x80":"\\udc00 \\ud800"}}]').events
    assert (got["cat"], got["name"], got["args"], got["track"]["parent"]["name"]) == (
        "é🎞", "long enough?b?", {"?": "??? ?"}, "?")


@pytest.mark.parametrize("form", [
    "[%s]", '{"traceEvents":[%s]}', "\ufeff[%s]", "\n[%s]\r\n", '\n{"traceEvents":[%s]}',
    "\n\n\t" + " " * 5000 + "[%s]", '{"metrics":1,"traceEvents":[%s]}',
    '{"a":{"traceEvents":[{"ph":"i","ts":0}]},"b":[[]],"otherData":{"c":[1]},"traceEvents":[%s],'
    '"systemTraceEvents":"' + "line\\n" * 200_000 + '"}',
], ids=range(8))
def test_forms_of_a_trace(form):
    timeline = read(form % json.dumps(event("i", 1, "tap" * 60)), "any")
    assert (timeline.pick("ts"), timeline.notes) == ([1000], [])
    assert timeline.header["is_from_json"]


@pytest.mark.parametrize("text", ["[]", '{"traceEvents":[]}', "\n[\n]\n"])
def test_an_empty_trace(text):
    timeline = read(text)
    assert (timeline.events, timeline.notes) == ([], [])


@pytest.mark.parametrize("rest", [",]", "]]", ',{"ph":"i","ts":NaN},{"ph":"i","ts":3}]', "\0\0"])
def test_a_broken_trace_keeps_the_events_before(rest):
    timeline = read('[{"ph":"i","ts":1},{"ph":"i","ts":2}' + rest)
    assert timeline.pick("ts") == [1000, 2000]
    assert len(timeline.notes) == 1 and timeline.notes[0].startswith("the JSON is broken at byte ")


def paired_in_python(events):
    """The rule, written again: (ts, name, length) in the order of a timeline."""
    stacks, result = {}, []
    for e in sorted(events, key=lambda e: e["ts"]):
        stack = stacks.setdefault((e["name"], e["id"]) if e["ph"] in "be" else e["tid"], [])
        if e["ph"] not in "Ee":
            result.append([e["ts"] * 1000, e["args"]["n"], e.get("dur", 0) * 1000, None])
            stack += result[-1:] * (e["ph"] in "Bb")
        elif stack:
            begin = stack.pop()
            begin[2:] = e["ts"] * 1000 - begin[0], e["args"]["n"]
    return result


@pytest.mark.parametrize("seed", range(12))
def test_events_may_come_in_any_order(seed):
    pick = random.Random(seed)
    events = [event(phase, pick.randrange(-50, 250), pick.choice("ab"), tid=pick.randrange(4),
                    id=pick.randrange(3), args={"n": n}, **({"dur": n} if phase == "X" else {}))
              for n, phase in enumerate(pick.choices("BEbeXi", k=pick.choice([15, 17, 2000])))]
    events.sort(key=[lambda e: 0,
                     lambda e: -e["ts"],
                     lambda e: e["ts"] + pick.randrange(4),
                     lambda e: (e["ph"] in "be" or -e["tid"] - 1, e["ts"])][seed % 4])
    assert [[e["ts"], e["args"]["n"], e["dur"], e["end_args"].get("n")]
            for e in read(events, "n").events] == paired_in_python(events)


def comparable(timeline):
    def place(track):
        return track and (*map(track.get, ["kind", "pid", "tid", "name", "unit"]),
                          place(track["parent"]))

    return [json.dumps({**e, "track": place(e["track"]), "flows": None}, sort_keys=True)
            for e in timeline.events]


def both_forms(sandbox, script):
    path = script.write(sandbox.directory / "in.pftrace")
    return read(path.read_bytes()), read(sandbox.judder("convert", path, "-o", "-").stdout)


@pytest.mark.parametrize("seed", range(3))
def test_what_judder_wrote_comes_back(sandbox, seed):
    original, converted = both_forms(sandbox, random_script(seed))
    assert comparable(converted) == comparable(original)
    assert not converted.header["is_from_json"]


def test_flows_and_the_holders_of_a_pid_come_back(sandbox):
    script = Script()
    for ts in (1000, 2000, 3000):
        process = script.process(100, f"app {ts}", ts)
        thread = script.thread(process, 100, "main")
        script.begin(thread, ts, "outer", flows=[ts])
        script.span(thread, ts, ts, "inner", flows=[1])
        script.instant(script.lane("input", process), ts + 1, "tap", flow_ends=[ts])
        script.sample(script.counter("busy", process), ts, ts)
    original, converted = both_forms(sandbox, script)
    assert comparable(converted) == comparable(original)
    assert converted.arrows() == original.arrows() == [
        (["inner"] * 3, False), *[(["outer", "tap"], True)] * 3]
