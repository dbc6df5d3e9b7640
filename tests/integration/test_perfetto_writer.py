"""What the writer is given, against what an independent decoder and Perfetto itself see."""

import math

import pytest

from harness.protobuf import message
from harness.trace_script import Script, random_script
from harness.traces import Trace, judge, query


@pytest.fixture(params=[Trace, judge], ids=["decoded", "judged"])
def load(request, tmp_path):
    return lambda script: request.param(script.write(tmp_path / "test.pftrace"))


def app():
    script = Script()
    process = script.process(100, "app")
    return script, process, script.thread(process, 101, "render")


def test_spans_keep_their_times_args_and_thread_time(load):
    script, _, thread = app()
    args = {"int": -2**63, "uint": 2**64 - 1, "real": 0.1, "inf": -math.inf, "yes": True,
            "text": "größe\n", "empty": "", "a.b": 1}
    script.begin(thread, 1001, "outer", args={**args, "late": 1}, cpu=5_000_000_001)
    script.span(thread, 1002, 1002, "inner", category="")
    script.instant(thread, 1500, "tap", category="input")
    script.end(thread, 3003, args={"late": 2}, cpu=5_000_000_778)
    script.begin(thread, 4000, "open")
    trace = load(script)

    assert [(s.name, s.category, s.ts, s.dur, s.depth) for s in trace.slices] == [
        ("outer", "gfx", 1001, 2002, 0), ("inner", "", 1002, 0, 1), ("open", "gfx", 4000, None, 0)]
    outer = trace.slices[0]
    assert (outer.pid, outer.tid, outer.track, outer.thread_dur) == (100, 101, "render", 777)
    assert outer.args == {**args, "late": 2}
    assert trace.instants.one(name="tap", category="input").ts == 1500


def test_counters_keep_units_and_tell_a_gap_from_zero(load):
    script, process, _ = app()
    values = [5, 0, None, -2, 0.25, 1e300]
    units = ["", "bytes", "ns", "count", "%"]
    for unit in units:
        counter = script.counter(f"in {unit}", process, unit)
        for ts, value in enumerate(values, 2000):
            script.sample(counter, ts, value)
    trace = load(script)

    for unit in units:
        rows = trace.counters.where(name=f"in {unit}", unit=unit, pid=100, category="gpu")
        assert [None if row.gap else row.value for row in rows] == values
        assert rows.one(gap=True).value == 0


def test_machine_wide_tracks_keep_their_names(load):
    script, _, _ = app()
    for output in ("DSI-1", "HDMI-A-1"):
        script.instant(script.lane(output), 2000, "vsync")
    script.sample(script.counter("temperature"), 2000, 45)
    trace = load(script)

    assert trace.instants.where(pid=0).column("track") == ["DSI-1", "HDMI-A-1"]
    assert trace.counters.one(pid=0).name == "temperature"


def test_a_track_takes_its_last_name(load):
    script, process, thread = app()
    counter = script.counter("old", process)
    script.sample(counter, 2000, 1)
    script.instant(thread, 2000, "tap")
    for track, name in ((process, "game"), (thread, "worker"), (counter, "new")):
        script.rename(track, name)

    assert load(script).tracks.column("name") == ["game", "worker", "new"]


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "latest first"])
def test_holders_of_one_pid_stay_apart(load, order):
    script = Script()
    # Two, because Perfetto merges a third holder into the second.
    for name, ts in [("shell", 2000), ("game", 5000)][::order]:
        process = script.process(100, name, ts)
        for tid in (100, 101, ts):
            script.begin(script.thread(process, tid, f"{name} {tid}", ts + 1), ts + 2, name)
        script.span(script.lane("surface", process), ts + 3, ts + 4, name)
        script.sample(script.counter("memory", process), ts + 3, ts)
    trace = load(script)

    assert len(trace.slices) == 8
    assert all(s.name == s.process.name and s.depth == 0 for s in trace.slices)
    assert all(row.value == row.process.ts for row in trace.counters)


def test_flows_run_in_time_order_and_an_ended_id_is_free(load):
    script, process, thread = app()
    big = 2**64 - 1
    script.span(script.lane("queue", process), 3000, 3100, "c", flow_ends=[big])
    script.span(thread, 2000, 2100, "a", flows=[big, 7])
    script.instant(thread, 2500, "b", flows=[big])
    script.instant(thread, 4000, "d", flows=[big], flow_ends=[7])

    assert [(f.id, f.source.name, f.target.name) for f in load(script).flows] == [
        (big, "a", "b"), (big, "b", "c"), (7, "a", "d")]


def test_names_stay_right_when_the_interned_tables_start_afresh(load):
    script, _, thread = app()
    names = [f"tile {n}" for n in range(9000)] + [f"{n:01000}" for n in range(600)]
    script.begin(thread, 1999, "around")
    for ts, name in enumerate(names, 2000):
        script.instant(thread, ts, name, args={name: ts})
    script.end(thread, 20000, args={"tile 0": 0})
    trace = load(script)

    assert [(i.name, i.args) for i in trace.instants] == [
        (name, {name: ts}) for ts, name in enumerate(names, 2000)]
    assert trace.slices.one(name="around").args == {"tile 0": 0}


@pytest.mark.parametrize("seed", range(3))
def test_perfetto_agrees_on_random_traces(tmp_path, seed):
    assert judge(random_script(seed).write(tmp_path / "test.pftrace")).flows


def test_perfetto_reads_the_header_and_the_clocks(tmp_path):
    script, _, thread = app()
    script.instant(thread, 2000, "before")
    script.clocks(90_000, 3000, 1_600_000_000 * 10**9)  # a suspend, and the wall clock steps back
    script.instant(thread, 91_000, "after")
    path = script.write(tmp_path / "test.pftrace")

    assert judge(path).instants.column("ts") == [2000, 91_000]
    metadata = dict(query(path, "select name, coalesce(str_value, int_value) from metadata"))
    assert metadata["trace_uuid"] == "00000000-0000-0001-0000-000000000002"
    assert metadata["trace_time_clock_id"] == 6
    assert [metadata[f"system_{key}"] for key in ("name", "release", "version", "machine")] == [
        "Linux", "6.1.0", "#1 SMP", "x86_64"]
    assert query(path, "select ts, clock_value from clock_snapshot where clock_id = 3") == [
        (1000, 400), (90_000, 3000)]


@pytest.mark.parametrize("event, complaint", [
    ([(9, 2), (11, 2)], "has no begin"),
    ([(9, 3), (11, 99)], "is not declared"),
    ([(9, 3), (11, 2), (10, 99)], "is not interned"),
])
def test_the_harness_refuses_a_faulty_trace(tmp_path, event, complaint):
    script, _, thread = app()
    script.instant(thread, 2000, "tap")
    path = script.write(tmp_path / "test.pftrace")
    path.write_bytes(path.read_bytes()
                     + message((1, message((8, 3000), (10, 1), (11, message(*event))))))

    with pytest.raises(AssertionError, match=complaint):
        Trace(path)


def test_the_judge_notices_what_perfetto_drops(tmp_path):
    script, _, thread = app()
    for depth in range(600):
        script.begin(thread, 2000 + depth, "deep")

    with pytest.raises(AssertionError, match="slice_max_depth_exceeded"):
        judge(script.write(tmp_path / "test.pftrace"))
