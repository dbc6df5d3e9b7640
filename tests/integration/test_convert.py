"""judder convert, on judder's own traces."""

import gzip
import math
import os
import resource
import subprocess

import pytest

from harness.chrome_json import ChromeTrace
from harness.programs import JUDDER, TIMEOUT
from harness.trace_processor import import_cleanly, query
from harness.trace_script import Script, random_script
from harness.traces import Trace, assert_same_rows


def convert(sandbox, script, warning=""):
    script.write(sandbox.directory / "in.pftrace")
    stderr = sandbox.judder("convert", "in.pftrace", "-o", "out.json").stderr
    assert warning in stderr if warning else not stderr
    return ChromeTrace((sandbox.directory / "out.json").read_bytes().decode())


def app():
    script = Script()
    process = script.process(100, "app")
    return script, process, script.thread(process, 101, "render")


@pytest.fixture
def source(sandbox):
    return random_script(0).write(sandbox.directory / "in.pftrace")


def test_the_file_has_one_event_a_line(sandbox):
    script, process, thread = app()
    script.begin(thread, 86_400_000_000_007, "draw", cpu=1500, args={"n": 3})
    script.end(thread, 86_400_000_002_000, cpu=2000)
    script.begin(script.lane("map", process), 5, "frame", category="frame")
    script.sample(script.counter("busy", process, "%"), 6, None)
    convert(sandbox, script)

    assert (sandbox.directory / "out.json").read_text() == """\
{"otherData":{"judder_origin":"perfetto"},"traceEvents":[
{"ph":"M","ts":0,"pid":100,"tid":0,"name":"process_name","args":{"name":"app"}},
{"ph":"M","ts":0,"pid":100,"tid":101,"name":"thread_name","args":{"name":"render"}},
{"ph":"B","ts":86400000000.007,"pid":100,"tid":101,"cat":"gfx","name":"draw","tts":1.500,\
"args":{"n":3}},
{"ph":"E","ts":86400000002,"pid":100,"tid":101,"tts":2},
{"ph":"M","ts":0,"pid":100,"tid":1000000001,"name":"thread_name","args":{"name":"map"}},
{"ph":"b","ts":0.005,"pid":100,"tid":1000000001,"cat":"frame","name":"frame",\
"id2":{"local":"0x3"}},
{"ph":"C","ts":0.006,"pid":100,"tid":0,"cat":"gpu","name":"busy","unit":"%","gap":true,\
"args":{"value":0.0}}
],"judder_clocks":[
{"boottime_ns":1000,"monotonic_ns":400,"realtime_ns":1700000000000000000}
]}
"""


def test_a_trace_without_events_is_an_empty_list(sandbox):
    assert convert(sandbox, Script()).events == []


@pytest.mark.parametrize("seed", range(3))
def test_the_json_reads_back_as_the_trace(sandbox, seed):
    converted = convert(sandbox, random_script(seed))
    trace = Trace(sandbox.directory / "in.pftrace")

    def row(s):
        return (s.pid, s.track, s.ts, s.dur, s.category, s.name, s.thread_dur, repr(s.args))

    assert_same_rows("slices", map(row, trace.slices + trace.instants), map(row, converted.slices))
    assert [(c.pid, c.name, c.unit, c.ts, c.value, c.gap) for c in trace.counters] == [
        (c.pid, c.name, c.event.get("unit", ""), c.ts, c.args["value"], c.event.get("gap", False))
        for c in converted.counters]


@pytest.mark.parametrize("seed", range(3))
def test_perfetto_sees_the_same_in_the_json(sandbox, seed):
    convert(sandbox, random_script(seed))
    original, converted = (import_cleanly(sandbox.directory / name)
                           for name in ("in.pftrace", "out.json"))

    def slices(imported):
        return [(process, tid if tid and tid < 10**9 else None, summary)
                for (process, tid, _), summary in imported.slices]

    assert_same_rows("slices", slices(original), slices(converted))
    assert_same_rows("flows", original.flows, converted.flows)
    assert_same_rows("processes", original.processes, converted.processes)
    assert_same_rows("counters", [(p, f"{name} value", ts, v) for p, name, _, ts, v, _ in
                                  original.counters],
                     [(p, name, ts, v) for p, name, _, ts, v, _ in converted.counters])


def odd_values():
    script, process, thread = app()
    script.instant(thread, 2**53 + 1, "", category="", args={
        "max": 2**64 - 1, "min": -2**63, "nan": math.nan, "up": math.inf, "down": -math.inf,
        "tiny": 5e-324, "third": 1 / 3, "": " \x7f\x1b"})
    script.span(script.thread(script.process(200, ""), 200, ""), 5, 6, "")
    script.span(script.lane("", process), 5, 6, "")
    return script


def test_odd_values_stay_strict_and_exact(sandbox):
    instant = convert(sandbox, odd_values()).slices.one(tid=101)

    assert instant.ts == 2**53 + 1
    assert instant.args == {"max": 2**64 - 1, "min": -2**63, "nan": "NaN", "up": "Infinity",
                            "down": "-Infinity", "tiny": 5e-324, "third": 1 / 3,
                            "": " \x7f\x1b"}


def test_perfetto_accepts_odd_values(sandbox):
    convert(sandbox, odd_values())

    assert len(import_cleanly(sandbox.directory / "out.json").slices) == 3


def test_a_late_begin_does_not_take_another_spans_end(sandbox):
    script, process, _ = app()
    lane = script.lane("jobs", process)
    script.span(lane, 300, 400, "nested")
    script.span(lane, 200, 500, "late")
    script.begin(lane, 600, "last")
    script.begin(lane, 100, "never ends", category="other")
    script.end(lane, 700)

    assert [(s.name, s.ts, s.dur) for s in convert(sandbox, script).slices] == [
        ("never ends", 100, None), ("late", 200, 300), ("nested", 300, 100), ("last", 600, 100)]


def two_outputs():
    script = Script()
    for output in ("DSI-1", "HDMI-A-1"):
        lane = script.lane(output)
        for ts in (1000, 2000):
            script.instant(lane, ts, "vsync")
    return script


def test_each_output_keeps_its_vsyncs(sandbox):
    assert convert(sandbox, two_outputs()).slices.column("track") == ["DSI-1", "HDMI-A-1"] * 2


def test_perfetto_shows_a_track_for_each_output(sandbox):
    convert(sandbox, two_outputs())

    assert query(sandbox.directory / "out.json", """
        select thread.name, count(*) from slice join thread_track on track_id = thread_track.id
        join thread using (utid) group by track_id order by 1""") == [("DSI-1", 2), ("HDMI-A-1", 2)]


def test_counters_of_one_name_stay_apart(sandbox):
    script, process, thread = app()
    for parent in (process, thread, 0):
        script.sample(script.counter("busy", parent), 1000, 1)

    assert len({(c.pid, c.event.get("id")) for c in convert(sandbox, script).counters}) == 3


def test_later_holders_of_a_pid_are_numbered(sandbox):
    script = Script()
    for ts in (1000, 2000, 3000):
        process = script.process(100, f"app {ts}", ts)
        script.instant(script.thread(process, 100, "main"), ts, "tap", flows=[1])
        script.span(script.lane("map", process), ts, ts, "frame")
        script.sample(script.counter("busy", process), ts, 1)

    assert {(e["ts"], e.get("holder"), "id" in e and e["ph"] == "C")
            for e in convert(sandbox, script).events} == {
        (1, None, False), (2, 2, False), (3, 3, False)}


def test_flows_start_at_their_earliest_event_and_follow_it_directly(sandbox):
    script, process, thread = app()
    other = script.thread(process, 102, "worker")
    script.instant(other, 3000, "c", flow_ends=[7])
    script.instant(other, 5000, "e", flows=[7])
    script.span(thread, 1000, 1000, "a", flows=[7, 8])
    script.instant(thread, 2000, "b", flows=[7])
    script.instant(thread, 4000, "d", flows=[7])
    script.span(script.lane("jobs", process), 2500, 2600, "async", flows=[7])
    events = convert(sandbox, script, "async spans left out of their flows").events

    assert sorted((before["name"], event["ph"], event["id"])
                  for before, event in zip(events, events[1:]) if event["ph"] in "stf") == [
        ("a", "s", "0x1"), ("b", "t", "0x1"), ("c", "f", "0x1"), ("d", "s", "0x2"),
        ("e", "t", "0x2")]


def test_pipes_give_the_same_as_files(sandbox, source):
    sandbox.judder("convert", source, "-o", "out.json")
    piped = sandbox.judder("convert", "-", "-o", "-", input=source.read_bytes(), text=False)

    assert piped.stdout == (sandbox.directory / "out.json").read_bytes()


@pytest.mark.parametrize("name", ["perfetto", "pftrace"])
def test_formats_are_found_by_content_and_chosen_by_name_or_option(sandbox, source, name):
    sandbox.judder("convert", source, "-o", "out.json")
    sandbox.judder("convert", "out.json", "-o", "back.PFTRACE")
    packed = gzip.compress((sandbox.directory / "out.json").read_bytes())
    piped = sandbox.judder("convert", "-", "-o", "-", "--format", name, input=packed, text=False)

    assert piped.stdout == (sandbox.directory / "back.PFTRACE").read_bytes()
    assert len(Trace(sandbox.directory / "back.PFTRACE").slices) == len(Trace(source).slices)


def test_a_stream_is_passed_on_as_it_comes(sandbox):
    data = two_outputs().write(sandbox.directory / "in.pftrace").read_bytes()
    process = sandbox.spawn("timeout", TIMEOUT, JUDDER, "convert", "-", "-o", "-", text=False,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    process.stdin.write(data)

    assert any(b"vsync" in line for line in process.stdout)
    process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0


@pytest.mark.parametrize("tail, note", [(b"", "cut short"), (b"\0" * 99, "damaged")])
def test_a_broken_file_gives_what_it_holds(sandbox, tail, note):
    path = two_outputs().write(sandbox.directory / "in.pftrace")
    path.write_bytes(path.read_bytes()[:-1] + tail)
    result = sandbox.judder("convert", path, "-o", "-")

    assert f"the trace is {note} after byte" in result.stderr
    assert ChromeTrace(result.stdout).slices.column("ts") == [1000, 1000, 2000]


@pytest.mark.parametrize("content, complaint", [
    (b"", "is empty"),
    (b'{"a": 1}', "no \"traceEvents\" array"),
    (b"fps,frametime\n60,16.7\n", "judder report reads CSV logs"),
    (b'{"metrics": {}, "notes": []}', "a saved report"),
], ids=["empty", "other json", "csv", "report"])
def test_another_format_is_refused_and_the_old_output_kept(sandbox, content, complaint):
    (sandbox.directory / "in").write_bytes(content)
    (sandbox.directory / "out.json").write_text("old")

    assert complaint in sandbox.judder("convert", "in", "-o", "out.json", status=1).stderr
    assert (sandbox.directory / "out.json").read_text() == "old"
    assert sandbox.judder("convert", "in", "-o", "-", status=1).stdout == ""


@pytest.mark.parametrize("args, status, complaint", [
    (["in.pftrace"], 2, "-o OUT.json"),
    (["-o", "out.json"], 2, "FILE"),
    (["-", "-", "-o", "out.json"], 2, "only once"),
    (["in.pftrace", "-o", "out.txt"], 2, "add --format"),
    (["in.pftrace", "-o", "out.json.gz", "--format", "json"], 2, "pipe that into gzip"),
    (["in.pftrace", "-o", "out.pftrace", "--format", "json"], 2, "contradicts"),
    (["in.pftrace", "-o", "-", "--format", "xml"], 2, "json or perfetto"),
    (["in.pftrace", "absent", "-o", "out.pftrace"], 1, "cannot read absent: No such file"),
    (["in.pftrace", "-o", "/dev/full", "--format", "perfetto"], 1, "No space left"),
    (["absent", "-o", "out.json"], 1, "cannot read absent: No such file"),
    ([".", "-o", "out.json"], 1, ". is a directory"),
    (["in.pftrace", "-o", "absent/out.json"], 1, "cannot write absent/out.json"),
    (["in.pftrace", "-o", "/dev/full"], 1, "No space left"),
])
def test_a_mistake_is_explained_once(sandbox, source, args, status, complaint):
    stderr = sandbox.judder("convert", *args, status=status).stderr

    assert complaint in stderr and stderr.count("error:") == 1
    assert os.listdir(sandbox.directory) == ["in.pftrace"]


def test_the_input_is_never_replaced(sandbox, source):
    data = source.read_bytes()
    (sandbox.directory / "link.json").symlink_to(source)

    for name in (source, "link.json", "-"):
        with source.open("rb") as stdin:
            result = sandbox.judder("convert", name, "-o", "link.json", stdin=stdin, status=1)
        assert "both the input and the output" in result.stderr
    two_outputs().write(sandbox.directory / "other")
    result = sandbox.judder("convert", "other", source, "-o", source, status=1)
    assert "both the input and the output" in result.stderr
    assert source.read_bytes() == data


def test_a_failed_write_leaves_no_file(sandbox):
    two_outputs().write(sandbox.directory / "in.pftrace")
    result = sandbox.judder("convert", "in.pftrace", "-o", "out.json", status=1, preexec_fn=lambda:
                            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))

    assert "File too large" in result.stderr
    assert os.listdir(sandbox.directory) == ["in.pftrace"]


def test_flows_without_a_temporary_directory_name_the_fix(sandbox, source):
    result = sandbox.judder("convert", source, "-o", "out.json", status=1,
                            env={"TMPDIR": str(sandbox.directory / "absent")})

    assert "set TMPDIR" in result.stderr
    assert os.listdir(sandbox.directory) == ["in.pftrace"]
