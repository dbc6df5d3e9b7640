"""The tracefs source on a real kernel. modules/test_jobs gives its GPU scheduler the jobs."""

import itertools

import pytest

from harness.gpu_tree import built_with
from harness.scene import report_of
from harness.traces import Trace, judge

pytestmark = [pytest.mark.vm,
              pytest.mark.skipif(not built_with("WITH_TRACEFS"), reason="built without tracefs")]

MS = 1_000_000
OTHERS = ["another-tool"]


def finished(seen, **wanted):
    """A stall of the VM can make any span overdue."""
    return Trace(seen.trace).slices.where(args=lambda args: "unfinished" not in args, **wanted)


def test_a_job_is_queued_until_the_one_before_it_is_done(scenario):
    seen = scenario("kernel_jobs")
    spans = finished(seen, pid=seen.app["pid"], category="kernel.job")
    queued, running = spans.where(name="queued"), spans.where(name="running")
    assert queued.column("track") == ["GPU gfx queued"] * 2
    assert running.column("track") == ["GPU gfx running"] * 2
    assert queued.column("end") == running.column("ts")
    assert running[0].dur >= 200 * MS and running[1].dur >= 100 * MS
    assert seen.app_window[0] < queued[0].ts and running[1].end < seen.app_window[1]
    assert running[0].end <= running[1].ts
    first = queued[0].args["job"]
    assert queued.column("args") == running.column("args") == [
        {"ring": "gfx", "tid": seen.app["tid"], "job": job} for job in (first, first + 1)]


def test_a_fence_wait_lasts_until_its_job_is_done(scenario):
    seen = scenario("kernel_jobs")
    spans = finished(seen, pid=seen.app["pid"])
    wait, job = spans.one(category="kernel.fence"), spans.where(name="running")[-1]
    assert (wait.track, wait.name) == ("fence waits", "fence wait")
    assert wait.args == {"driver": "drm_sched", "timeline": "gfx", "tid": seen.app["tid"],
                         "context": wait.args["context"], "seqno": 2}
    assert spans.where(name="queued")[-1].ts < wait.ts
    assert job.end < wait.end < seen.app_window[1]


def test_the_spans_join_the_apps_own_events_but_not_its_report(scenario, sandbox):
    seen = scenario("kernel_jobs")
    trace = Trace(seen.trace)
    own = trace.instants.one(name="submitting")
    assert seen.app["tid"] != seen.app["pid"] == own.pid
    assert set(trace.slices.where(pid=own.pid).column("process")) == {own.process}
    report = report_of(sandbox, seen.trace)
    assert (report["surfaces"], report["metrics"]) == ([], {}) and "span_tree" not in report


def test_a_workers_job_belongs_to_the_machine(scenario):
    seen = scenario("kernel_jobs")
    spans = finished(seen, pid=0, category="kernel.job")
    assert spans.column("name") == ["queued", "running"]
    assert spans[0].args["tid"] not in (0, seen.pid)


def test_a_hang_shows_before_it_ends_and_once_afterwards(scenario):
    seen = scenario("kernel_jobs")
    whole = Trace(seen.trace).slices.one(pid=seen.pid, name="running")
    assert seen.hang["args"] == {**whole.args, "unfinished": True}
    assert seen.hang["ts"] == whole.ts and seen.hang["dur"] >= 500 * MS
    assert whole.ts + seen.hang["dur"] < seen.reset < whole.end


def test_the_status_follows_the_modules(scenario):
    seen = scenario("kernel_jobs")
    assert seen.without_scheduler == "fence waits, vblanks"
    assert seen.with_scheduler == "scheduler jobs without client ids, fence waits, vblanks"
    assert seen.without_gpu == "this machine has no GPU"


def test_the_global_instance_is_left_alone(scenario):
    seen = scenario("kernel_jobs")
    # There, any use of tracefs gives the buffer its full size. It must not stay at its first 7 KiB.
    grown = {"buffer_size_kb": "1410\n"} if seen.release.startswith("6.1.") else {}
    assert seen.global_meanwhile == {**seen.global_before, **grown}
    assert 128 <= seen.buffer_kib < 136


def test_from_6_17_a_client_id_credits_a_workers_job(scenario):
    seen = scenario("kernel_jobs_6_17")
    spans = finished(seen, category="kernel.job")
    for name, order_of_ends in ("queued", [2, 1, 3]), ("running", [1, 3, 2]):
        stage = sorted(spans.where(name=name), key=lambda span: span.end)
        assert [span.args["seqno"] for span in stage] == order_of_ends
        assert {s.args["seqno"]: (s.pid, s.args["client_id"]) for s in stage} == {
            1: (seen.pid, 7), 2: (seen.pid, 7), 3: (0, 8)}
        assert {(s.track, s.args["dev"], s.args["context"]) for s in stage} == {
            (f"GPU gfx_0.0.0 {name} (0000:03:00.0)", "0000:03:00.0", 1 << 40)}


def test_lost_events_are_counted_and_marked(scenario):
    seen = scenario("kernel_overrun")
    mark = Trace(seen.trace).instants.one(name="events dropped")
    assert (mark.track, mark.pid) == ("kernel events", 0)
    assert mark.args["count"] == seen.overwritten > 0
    assert seen.detail.endswith(f"; {seen.overwritten} events lost to a full buffer")
    assert seen.flood[0] < mark.ts + mark.args["gap_ns"] < seen.flood[1]


def test_nothing_is_mispaired_after_a_loss(scenario):
    """The flood reuses a few fence pointers over and over. The kernel keeps its first page."""
    seen = scenario("kernel_overrun")
    mark = Trace(seen.trace).instants.one(name="events dropped")
    resumed = mark.ts + mark.args["gap_ns"]
    assert finished(seen, ts=lambda ts: ts < resumed, end=lambda end: end > mark.ts) == []
    later = finished(seen, name="running", ts=lambda ts: ts >= resumed)
    assert len(later) > 100 and later[-1].dur >= 20 * MS
    for first, second in itertools.pairwise(later):
        assert second.args["job"] == first.args["job"] + 1 and first.end <= second.ts
        assert second.pid == seen.pid and "judder_cut" not in second.args


def test_a_killed_daemons_instance_stops_and_the_next_daemon_removes_it(scenario):
    seen = scenario("kernel_instances")
    assert len(seen.after_kill) == len(seen.after_restart) == 2
    assert seen.left_on == "0\n"
    assert sorted(set(seen.after_kill) & set(seen.after_restart)) == OTHERS


def test_a_daemon_in_another_pid_namespace_spares_a_live_ones_instance(scenario):
    seen = scenario("kernel_instances")
    assert len(seen.side_by_side) == 3 and set(seen.after_restart) < set(seen.side_by_side)
    assert seen.after_exit == seen.after_restart


def test_in_another_pid_namespace_no_process_is_guessed(scenario):
    seen = scenario("kernel_instances")
    assert "none is credited to a process" in seen.contained
    assert set(Trace(seen.trace).slices.column("pid")) == {0}


def test_an_exit_in_mid_poll_removes_the_instance(scenario):
    assert scenario("kernel_instances").at_the_end == OTHERS


def test_the_capability_that_the_status_names_is_enough(scenario):
    seen = scenario("kernel_rights")
    assert "no permission" in seen.refused["detail"]
    assert "CAP_DAC_OVERRIDE" in seen.refused["detail"]
    assert (seen.refused["instances"], seen.capable["instances"], seen.afterwards) == (0, 1, [])


def test_tracefs_is_never_mounted(scenario):
    seen = scenario("kernel_rights")
    assert seen.unmounted["detail"] == (
        "tracefs is not mounted: mount -t tracefs tracefs /sys/kernel/tracing")
    assert " tracefs " in seen.refused["mounts"] and " tracefs " not in seen.unmounted["mounts"]


def test_a_vblank_is_the_vsync_of_that_number_and_is_not_counted_as_one(scenario):
    trace = Trace(scenario("record_as_root").trace)
    vsyncs = trace.instants.where(name="vsync")
    vblanks = trace.instants.where(category="kernel.vblank")
    assert {(v.track, v.name, v.args["crtc"]) for v in vblanks} == {("CRTC 0", "vblank", 0)}
    times = {vblank.args["sequence"]: vblank.ts for vblank in vblanks}
    offsets = [v.ts - times[v.args["sequence"]] for v in vsyncs if v.args["sequence"] in times]
    assert len(offsets) >= 5 and max(map(abs, offsets)) < 10_000
    assert set(vsyncs.column("track")) == {"Virtual-1"}


@pytest.mark.parametrize("name", ["kernel_jobs", "kernel_jobs_6_17", "kernel_overrun"])
def test_perfetto_agrees(scenario, name):
    judge(scenario(name).trace)


def test_json_keeps_the_spans_in_their_processes(scenario, sandbox):
    original = scenario("kernel_jobs").trace
    sandbox.judder("convert", original, "-o", "jobs.json")
    sandbox.judder("convert", "jobs.json", "-o", "back.pftrace")

    def spans(path):
        return sorted((s.ts, s.dur, s.pid, s.track, s.category, s.name, sorted(s.args.items()))
                      for s in Trace(path).slices)
    assert spans(sandbox.directory / "back.pftrace") == spans(original) != []
