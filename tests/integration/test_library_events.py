"""What each call of <judder.h> leaves in a trace."""

import os
import subprocess
import time

import pytest

from harness.emulation import IS_EMULATED
from harness.programs import (BUILD, SANITIZER_FLAGS, SANITIZER_LIBRARIES, SOURCE,
                              kernel_counts_waits, wait_until)
from harness.tracer import Tracer, check_account, snapshot, start_daemon_seeing
from harness.traces import judge

MS = 1_000_000


@pytest.fixture
def app(sandbox, daemon):
    return Tracer(sandbox)


def test_spans_nest_on_a_named_thread_of_a_named_process(sandbox, app):
    app.spans(3)
    app.rename_thread("render")
    trace = snapshot(sandbox)
    assert [(s.name, s.category, s.depth) for s in trace.slices] == 3 * [
        ("outer", "gfx", 0), ("inner", "gfx", 1)]
    assert trace.processes.one(pid=app.pid).name == "tracer"
    assert trace.threads.one(pid=app.pid, tid=app.pid).name == "render"
    assert trace.instants.one(name="snapshot").args["format_version"] == 2
    check_account(trace, app.pid, 12)


def test_args_keep_their_values_and_long_text_is_cut_between_characters(sandbox, app):
    app.args()
    trace = snapshot(sandbox)
    assert trace.instants.one(name="args").args == {
        "int": -2**63, "uint": 2**64 - 1, "double": 0.1, "bool": True, "null": "",
        "copied": "before", "broken": 'a?"\né', "eighth": 8}
    span = trace.slices.one()
    assert span.name == "é" * 127
    assert span.args == {"a": "é" * 511, "b": "é" * 386, "c": "", "after": 1}


def test_a_cpu_span_tells_running_from_sleeping(sandbox, app):
    app.cpu_span()
    span = snapshot(sandbox).slices.one()
    assert 5 * MS <= span.thread_dur < span.dur - 40 * MS


def assert_times_are_within_2_us(trace, count):
    timed, bounds = trace.instants.where(name="timed"), trace.instants.where(name="bounds")
    assert len(timed) == len(bounds) == count
    for instant, around in zip(timed, bounds):
        assert around.args["before"] - 2000 <= instant.ts <= around.args["after"] + 2000


def test_times_agree_with_the_kernels_clock(sandbox, app):
    app.timed(600)
    assert_times_are_within_2_us(snapshot(sandbox), 600)


def test_the_counter_is_left_alone_once_the_kernel_stops_using_it(sandbox):
    """The daemon gets a mount namespace in which the test writes the clocksource's name."""
    if os.uname().machine != "x86_64" or IS_EMULATED:
        pytest.skip("the counter is read directly only on x86")
    clocksource = sandbox.directory / "clocksource"
    clocksource.write_text("tsc\n")
    start_daemon_seeing(sandbox, clocksource, in_place_of="/sys/devices/system/clocksource/"
                        "clocksource0/current_clocksource")
    app = Tracer(sandbox)

    def clock_in_use():
        app.flush()
        return sandbox.status()["daemon"]["clock"]

    assert clock_in_use() == "tsc"
    clocksource.write_text("hpet\n")
    wait_until(lambda: clock_in_use() == "clock_gettime", "the daemon to notice")
    app.flush()
    app.timed(50)
    assert_times_are_within_2_us(snapshot(sandbox), 50)
    # Only the library can tell which clock it read: its buffer says so in a record.
    with open(f"/proc/{app.pid}/maps") as maps, open(f"/proc/{app.pid}/mem", "rb") as memory:
        mapping = next(line for line in maps if "judder-thread" in line)
        memory.seek(int(mapping.split("-")[0], 16) + 192)
        assert memory.read(1)[0] == 12, "SHM_CLOCK_MONOTONIC"


def test_a_level_holds_from_its_sample_and_not_a_number_is_a_gap(sandbox, app):
    before = app.now()
    for value in ["3", "0", "-2.5", "nan", "1e300"]:
        app.level(value)
    rows = snapshot(sandbox).counters.where(name="textures", pid=app.pid)
    assert [(row.value, row.gap) for row in rows] == [
        (3, False), (0, False), (-2.5, False), (0, True), (1e300, False)]
    assert rows[0].ts > before


def test_a_delta_lies_over_the_work_that_it_counted(sandbox, app):
    app.delta(0)
    for triangles in [100, 0, 300]:
        app.begin(triangles)
        app.end()
        app.delta(triangles)
    trace = snapshot(sandbox)
    rows = trace.counters.where(name="triangles")
    assert len(trace.slices) == 3
    for span in trace.slices:
        for moment in [span.ts, span.end]:
            holding = [row for row in rows if row.ts <= moment][-1]
            assert (holding.value, holding.gap) == (int(span.name), False)
    assert rows[-1].gap and rows[-1].ts > trace.slices[-1].end
    check_account(trace, app.pid, 10)


def test_async_spans_and_flows_cross_threads(sandbox, app):
    app.across_threads()
    trace = snapshot(sandbox)
    first, second, never = trace.slices.where(name="load", track="load")
    assert (first.args, second.args) == ({"file": "a", "bytes": 10}, {"file": "b"})
    assert first.ts < second.ts < first.end < second.end and never.dur is None
    flow = trace.flows.one()
    assert (flow.source.name, flow.target.name) == ("produce", "consume")
    assert flow.source.tid != flow.target.tid
    assert check_account(trace, app.pid, 9).unmatched == 1


@pytest.mark.threads
def test_an_id_can_be_reused_back_and_forth_between_threads(sandbox, app):
    app.relay(20)
    assert snapshot(sandbox).slices.column("args") == [{"begun": n, "ended": n} for n in range(20)]


def test_an_arg_chosen_at_run_time_keeps_its_own_key(sandbox, app):
    app.either_arg(0)
    app.either_arg(1)
    assert snapshot(sandbox).instants.where(name="either").column("args") == [
        {"bytes": 5}, {"error": "boom"}]


def test_frames_and_what_became_of_them(sandbox, app):
    base = app.frames()
    trace = snapshot(sandbox)
    shown, dropped, cancelled, unfinished = trace.slices.where(category="frame", track="map")
    target = shown.args.pop("target_at_ns")
    assert abs(target - 1000 - base) < 50 * MS  # `base` itself is two reads of the clocks
    base = target - 1000
    assert 2 * MS <= shown.args.pop("cpu_ns") <= shown.dur
    assert shown.args.pop("run_queue_ns", 0) <= shown.dur
    assert shown.args == {"surface": "map", "surface_id": 1, "frame": 1, "tid": app.pid,
                          "output": "DSI-1"}
    assert dropped.ts < shown.end < dropped.end and "target_at_ns" not in dropped.args
    assert "prior_cpu_ns" not in dropped.args, "no frame had been submitted before it began"
    assert 0 < cancelled.args["prior_cpu_ns"] < 2 * MS <= cancelled.ts - shown.ts
    assert ("prior_run_queue_ns" in cancelled.args) == ("run_queue_ns" in cancelled.args) == (
        kernel_counts_waits())
    assert cancelled.args["cancelled"] and unfinished.dur is None

    assert [(s.name, s.ts - base, s.dur, s.args["frame"]) for s in
            trace.slices.where(category="frame.gpu", track="GPU graphics")] == [
        ("shadow", 100, 200, 1), ("light", 200, 200, 1)]
    display = trace.instants.where(track="map display")
    assert display.one(name="latched").ts == base + 500
    assert display.one(name="dropped").args["frame"] == 2
    assert display.one(name="presented", ts=base + 1000 * MS).args == {
        "surface": "map", "surface_id": 1, "frame": 1, "refresh_ns": 16666667,
        "variable_refresh": False, "estimated": True}
    check_account(trace, app.pid, 12)
    assert sandbox.session()["producers"][0]["frames"] == 2


def test_triggers_and_states_reach_every_session(sandbox, app):
    app.state("menu")
    sandbox.judder("start", "late", "--categories", "io")
    app.trigger("map-stall")
    app.state("level 3")
    trace = snapshot(sandbox, "late")
    assert trace.instants.where(category="judder.state").column("name") == ["menu", "level 3"]
    assert trace.instants.one(category="judder.trigger").name == "map-stall"


def test_categories_switch_while_the_app_runs(sandbox):
    sandbox.start_daemon("[session default]\ncategories = gfx\n")
    app = Tracer(sandbox)
    app.flush()
    assert (app.enabled(), app.evaluated()) == (0b001, 0)
    sandbox.judder("start", "deep", "--categories", "debug.*,io")
    assert (app.enabled(), app.evaluated()) == (0b111, 4)
    app.mixed(1)
    default, deep = snapshot(sandbox, "default"), snapshot(sandbox, "deep")
    assert set(default.instants.where(pid=app.pid).column("category")) == {"gfx"}
    assert deep.slices.where(category="io").column("name") == ["read", "request"]
    assert deep.instants.one(name="hidden") and not deep.slices.where(category="gfx")
    sandbox.judder("stop", "deep")
    sandbox.judder("stop", "default")
    wait_until(lambda: app.enabled() == 0, "the categories to go off")


def test_an_end_from_before_the_session_closes_nothing(sandbox, app):
    app.begin("early")
    sandbox.judder("start", "late")
    app.spans(1)
    app.end()
    app.begin("open")
    trace = snapshot(sandbox, "late")
    assert [(s.name, s.depth, s.dur is None) for s in trace.slices] == [
        ("outer", 0, False), ("inner", 1, False), ("open", 0, True)]
    assert check_account(trace, app.pid, 6).unmatched == 1


def test_spans_past_the_greatest_depth_are_counted(sandbox, app):
    app.nest(300)
    app.spans(1)
    trace = snapshot(sandbox)
    assert trace.slices.column("depth") == [*range(256), 0, 1]
    assert check_account(trace, app.pid, 604).unmatched == 2 * 44


def test_perfetto_agrees_on_every_kind_of_event(sandbox, app):
    for command in ["mixed 50", "args", "cpu_span", "across_threads", "frames", "delta 1",
                    "delta 2", "level nan", "state menu", "trigger now", "threads 4",
                    "fork_inside_span", "begin before exec", "exec_again", "spans 2"]:
        app.send(command)
        app.answer()
    snapshot(sandbox)
    judge(sandbox.directory / "snapshot.pftrace")


@pytest.mark.parametrize("disabled", [False, True])
@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -std=c++11 -x c++"])
def test_the_header_is_strict_c_and_cxx(sandbox, daemon, compiler, disabled):
    libs = BUILD / ".libs"
    linking = ["-DJUDDER_DISABLE"] if disabled else [f"-L{libs}", f"-Wl,-rpath,{libs}", "-ljudder"]
    sandbox.run(*compiler.split(), "-O1", "-Wall", "-Wextra", "-Wshadow", "-Wconversion",
                "-Wvla", "-pedantic", "-Werror", *SANITIZER_FLAGS, f"-I{BUILD}/include", "-oapp",
                SOURCE / "tests/integration/programs/every_macro.c", *linking)
    sandbox.run("./app")
    trace = snapshot(sandbox)
    if disabled:
        assert "judder" not in sandbox.run("nm", "app").stdout and not trace.processes
    else:
        name = "x" * 40 + "y"
        assert trace.slices.one(name=name).args == {"text": name}
        assert trace.accounts.one().kept == 24


@pytest.mark.parametrize("compiler", ["gcc -xc", "g++ -xc++"])
@pytest.mark.parametrize("mistake, message", [
    ('if (n) goto out; JUDDER_SCOPE("a", "b"); out:;', "jump"),
    ('JUDDER_INSTANT("a", "b"' + 9 * ', JUDDER_INT("n", n)' + ");", "at most 8 args"),
    ('JUDDER_INSTANT("a", name);', "expected"),
])
def test_misuse_does_not_compile(sandbox, compiler, mistake, message):
    source = f"#include <judder.h>\nvoid f(int n, const char *name) {{ {mistake} }}"
    result = sandbox.run(*compiler.split(), "-fsyntax-only", f"-I{BUILD}/include", "-",
                         input=source, status=1, env={"LC_ALL": "C"})
    assert message in result.stderr


def test_the_library_exports_its_header_and_needs_only_libc_and_protobuf_c():
    library = BUILD / ".libs/libjudder.so"
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    exported = {line.split()[2] for line in listing.splitlines() if line.split()[1] != "A"}
    exported -= {name for name in exported
                 if name.startswith("judder_private_") and name.endswith("@@JUDDER_PRIVATE")}
    declared = subprocess.check_output(
        ["gcc", "-fsyntax-only", "-aux-info", "/dev/stdout", "-xc", BUILD / "include/judder.h"],
        text=True)
    assert exported == {line.split(" (")[0].split()[-1].lstrip("*") + "@@JUDDER_1"
                        for line in declared.splitlines() if "extern" in line}
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "NEEDED" in line}
    assert needed - {f"lib{name}" for name in SANITIZER_LIBRARIES} == {"libc", "libprotobuf-c"}


def test_a_traces_clocks_are_of_one_moment(sandbox, daemon):
    if time.clock_gettime_ns(time.CLOCK_BOOTTIME) > time.monotonic_ns():
        pytest.skip("the clocks are known to be equal only on a machine that never slept")
    assert {clocks.boottime - clocks.monotonic for clocks in snapshot(sandbox).clocks} == {0}
