"""What a ring keeps, what it gives up, and that every event is in the trace or counted."""

import os
import select
import signal
import subprocess

from harness.programs import JUDDER, TIMEOUT, wait_until
from harness.tracer import PROGRAMS, Tracer, check_account, snapshot, wait_for_producers
from harness.traces import Trace, judge

SMALL_RING = "[session default]\nbuffer = 128K\n"


def assert_mixed_is_intact(trace, last):
    """Every name and arg that the tracer's `mixed` left is the one that it wrote."""
    jobs = trace.slices.where(name=lambda name: name.startswith("job "))
    numbers = [int(job.name.split()[1]) for job in jobs]
    assert numbers == list(range(numbers[0], last + 1))
    # Only a span whose begin was overwritten comes without its args.
    assert [job.args for job in jobs[1:]] == [{"i": number} for number in numbers[1:]]
    taps = trace.instants.where(name="tap", category="input")
    assert [tap.args["during"] for tap in taps] == [job.name for job in jobs][-len(taps):]
    assert len(jobs) - len(taps) in (0, 1)
    assert trace.counters.where(name="turn")[-1].value == last


def wrap_many_times(sandbox):
    sandbox.start_daemon(SMALL_RING)
    app = Tracer(sandbox)
    app.state("early")
    app.begin("still open")
    app.begin("just ended")
    app.mixed(30_000, "paced")
    app.end()
    return app


def test_a_ring_wrapped_many_times_has_every_name(sandbox):
    app = wrap_many_times(sandbox)
    trace = snapshot(sandbox)
    assert_mixed_is_intact(trace, 29_999)
    outer, inner = trace.slices[:2]
    assert (outer.name, outer.dur, outer.depth) == ("still open", None, 0)
    assert (inner.name, inner.depth) == ("just ended", 1) and inner.end > trace.slices[-1].ts
    state = trace.instants.one(category="judder.state")
    assert state.name == "early"
    trace.instants.remove(state)  # repeated for the reader; the event itself was overwritten
    account = check_account(trace, app.pid, 300_004)
    assert account.overwritten > 15 * account.kept and account.dropped == 0

    # What one snapshot noted in the ring does not show twice in the next.
    app.end()
    assert snapshot(sandbox).slices.one(name="still open").dur > inner.dur


def test_a_frame_longer_than_the_ring_is_shown_whole(sandbox):
    sandbox.start_daemon(SMALL_RING)
    app = Tracer(sandbox)
    frame = app.frame_begin()
    begun = app.now()
    app.paced_spans(100_000)
    app.frame_submit(frame)
    trace = snapshot(sandbox)
    span = trace.slices.one(category="frame", track="map")
    assert span.ts < begun and span.end > trace.slices[-1].end
    assert span.args["judder_restored"] and span.args["frame"] == 1 and span.args["cpu_ns"] > 0
    check_account(trace, app.pid, 400_002)


def test_async_spans_that_never_end_are_all_shown_and_spoil_no_other(sandbox, daemon):
    app = Tracer(sandbox)
    app.never_ended(40_000)
    app.relay(20)
    trace = snapshot(sandbox)
    assert len(trace.slices.where(name="leak", dur=None)) == 40_000
    assert trace.slices.where(name="relay").column("args") == [
        {"begun": n, "ended": n} for n in range(20)]


def test_perfetto_agrees_on_a_wrapped_ring(sandbox):
    wrap_many_times(sandbox)
    snapshot(sandbox)
    judge(sandbox.directory / "snapshot.pftrace")


def test_a_plain_event_takes_under_six_bytes(sandbox, daemon):
    Tracer(sandbox).paced_spans(100_000)
    session = sandbox.session()
    assert session["events"]["kept"] == 400_000 and session["used_bytes"] < 6 * 400_000


def test_a_flood_overwrites_only_itself(sandbox):
    sandbox.start_daemon("[session default]\nbuffer = 1M\n")
    quiet, crashed, flood = Tracer(sandbox), Tracer(sandbox), Tracer(sandbox)
    quiet.mixed(300)
    crashed.mixed(300)
    crashed.exit()
    flood.paced_spans(1_000_000)
    flood.exit()
    Tracer(sandbox).paced_spans(1_000_000)
    producers = {p["pid"]: p["events"] for p in sandbox.session()["producers"]}
    assert producers[quiet.pid]["kept"] == producers[crashed.pid]["kept"] == 3000
    assert producers[flood.pid]["overwritten"] > 3_500_000


def test_producers_that_left_make_way_and_stay_in_the_account(sandbox):
    sandbox.start_daemon(SMALL_RING)
    for _ in range(60):
        sandbox.run(PROGRAMS / "tracer", input="spans 5\n")
    wait_for_producers(sandbox, 0)
    trace = snapshot(sandbox)
    assert trace.accounts.one(process="(earlier producers)").overwritten >= 20 * 20
    assert len(trace.accounts) <= 35
    assert sum(trace.accounts.column("kept")) == 2 * len(trace.slices)
    assert sum(a.kept + a.overwritten for a in trace.accounts) == 60 * 20


def test_last_trims_but_keeps_what_still_holds(sandbox, daemon):
    app = Tracer(sandbox)
    app.level(7)
    app.begin("still open")
    app.begin("ends inside")
    app.spans(5)
    started = app.now()
    wait_until(lambda: app.now() - started > 2.2e9, "those to be older than the window")
    app.end()
    app.instant("recent")
    trace = snapshot(sandbox, "--last", "2s")
    assert [(s.name, s.dur is None) for s in trace.slices] == [
        ("still open", True), ("ends inside", False)]
    assert trace.instants.one(name="recent")
    level = trace.counters.one()
    assert level.value == 7 and level.ts > started
    trace.counters.clear()  # repeated for the reader; the event itself was trimmed
    assert check_account(trace, app.pid, 25).trimmed == 21


def read_rest(process, path):
    path.write_bytes(process.communicate(timeout=TIMEOUT)[0])
    assert process.returncode == 0
    return Trace(path)


def test_a_stalled_snapshot_stays_whole_while_the_ring_moves_wraps_and_goes(sandbox):
    daemon = sandbox.start_daemon("[session default]\nbuffer = 512K\n")
    app = Tracer(sandbox)
    app.mixed(5000, "paced")
    reader = sandbox.spawn(JUDDER, "snapshot", "-o", "-", stdout=subprocess.PIPE, text=False)
    assert select.select([reader.stdout], [], [], TIMEOUT)[0]
    for size in ["1M", "256K"]:
        assert daemon.reload(f"[session default]\nbuffer = {size}\n") is None
    app.paced_spans(300_000)
    events = sandbox.session()["events"]
    assert events["overwritten"] > 500_000 and events["dropped"] == 0
    sandbox.judder("stop", "default")
    assert reader.poll() is None

    trace = read_rest(reader, sandbox.directory / "stalled.pftrace")
    assert_mixed_is_intact(trace, 4999)
    assert check_account(trace, app.pid, 50_000).kept == 50_000


def overrun_a_stream(sandbox):
    reader = sandbox.spawn(JUDDER, "record", "--buffer", "64K", "-o", "-",
                           stdout=subprocess.PIPE, text=False)
    assert select.select([reader.stdout], [], [], TIMEOUT)[0]
    app = Tracer(sandbox)
    app.begin("ends in the gap")
    wait_until(lambda: sandbox.session(f"record-{reader.pid}")["used_bytes"] == 0, "it to stream")
    app.paced_spans(200_000)
    app.end()
    app.begin("begins in the gap")
    app.paced_spans(200_000)
    app.end()
    app.instant("after")
    reader.send_signal(signal.SIGINT)
    return app, read_rest(reader, sandbox.directory / "stream.pftrace")


def test_a_stream_whose_reader_falls_behind_has_a_clean_gap(sandbox, daemon):
    app, trace = overrun_a_stream(sandbox)
    assert trace.slices.one(name="ends in the gap").args == {"judder_cut": True}
    assert trace.slices.one(name="begins in the gap").depth == 0
    assert trace.instants.one(name="after").depth == 0
    assert check_account(trace, app.pid, 1_600_005).overwritten > 0


def test_perfetto_agrees_on_a_stream_with_a_gap(sandbox, daemon):
    overrun_a_stream(sandbox)
    judge(sandbox.directory / "stream.pftrace")


def test_the_ring_can_be_read_from_its_file_after_a_crash(sandbox):
    def read_ring():
        path = sandbox.directory / "recovered.pftrace"
        path.write_bytes(sandbox.run(PROGRAMS / "read_ring", ring, text=False).stdout)
        return Trace(path)

    daemon = sandbox.start_daemon(SMALL_RING)
    app = Tracer(sandbox)
    app.mixed(10_000, "paced")
    daemon.kill()
    ring = sandbox.runtime / "rings/default.ring"
    whole = read_ring()
    assert_mixed_is_intact(whole, 9999)
    assert whole.processes.one(pid=app.pid).name == "tracer"

    with ring.open("r+b") as file:
        os.pwrite(file.fileno(), b"damage", 10 * 4096 + 100)
    assert 0.8 * len(whole.slices) < len(read_ring().slices) < len(whole.slices)
