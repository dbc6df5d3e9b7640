"""GPU time from the Vulkan layer, on lavapipe and on what the stand-in makes of it."""

from collections import Counter
from statistics import median

import pytest

from harness.presented import submitted
from harness.programs import SANITIZER_FLAGS
from harness.scene import report_of, values
from harness.vulkan import (APP, FRAMES, MS, gpu_times, gpu_work, needs_app, printed, record,
                            seen_by_stand_in)

ALL = list(range(1, FRAMES + 1))
SLEEP_NS = 50 * MS
# lavapipe's GPU is a thread, which a busy machine can only make slower. So the tests go by the
# quickest frames, and keep the work so short that some get through without losing the core.
LOAD = 160 if SANITIZER_FLAGS else 80  # ASan adds 0.3 ms to each draw

pytestmark = [needs_app, pytest.mark.usefixtures("daemon")]


def assert_agrees_with_the_app(trace):
    """The app's timestamps lie just inside ours."""
    own = printed(trace, "gpu_ns")
    pairs = list(zip(gpu_times(trace), own.values(), strict=True))
    assert all(ours > apps - 1000 for ours, apps in pairs)
    assert median(ours / apps for ours, apps in pairs) < 1.25


def test_four_times_the_work_takes_four_times_as_long(sandbox, display):
    trace = record(sandbox, display, APP, "plain", "--load", f"{LOAD},{4 * LOAD}", "--frames", 60,
                   "--gpu-time")
    assert_agrees_with_the_app(trace)
    times = values(report_of(sandbox, "out.pftrace"), "gpu_time")
    assert len(times) == 60 and 2.5 < min(times[1::2]) / min(times[::2]) < 6


@pytest.mark.parametrize("scenario", ["sleep", "blocked"])
def test_waiting_is_not_gpu_time(sandbox, display, scenario):
    trace = record(sandbox, display, APP, scenario, "--frames", 5)
    assert min(frame.dur for frame in submitted(trace).values()) > SLEEP_NS
    assert [len(intervals) for intervals in gpu_work(trace).values()] == [2] * 5
    assert min(gpu_times(trace)) < SLEEP_NS / 10
    for number, (_, second) in gpu_work(trace).items():
        assert second.ts > submitted(trace)[number].ts + SLEEP_NS


def submits_of_each_frame(trace):
    """Their places among all submits."""
    submits = trace.slices.where(category="frame.submit")
    return [[submits.index(trace.flows.one(target=interval).source) for interval in intervals]
            for intervals in gpu_work(trace).values()]


def test_work_before_a_late_acquire_belongs_to_the_frame(sandbox, display):
    trace = record(sandbox, display, APP, "late-acquire", "--frames", 3)
    assert submits_of_each_frame(trace) == [[0, 1], [2, 3], [4, 5]]


def test_an_app_may_be_a_frame_ahead_of_its_presenting_thread(sandbox, display):
    trace = record(sandbox, display, APP, "ahead", "--frames", 2)
    assert submits_of_each_frame(trace) == [[0], [1, 2], [3], [4, 5]]
    frames = submitted(trace)
    assert frames[2].ts < frames[1].end
    assert frames[1].args["tid"] not in trace.slices.where(category="frame.swap").column("tid")


def test_each_queue_has_its_own_work(sandbox, display):
    """The label "on both" is left out, as the queues would race for its queries."""
    trace = record(sandbox, display, APP, "two-queues", "--frames", 20, stand_in="two-queues",
                   validate=True)
    work = trace.slices.where(category="frame.gpu")
    assert Counter((part.args["frame"], part.args["queue"], part.name) for part in work) == {
        (frame, queue, name): count for frame in range(1, 21) for queue, name, count in [
            ("graphics", "submit", 2), ("graphics", "scene", 1),
            ("graphics 1", "submit", 1), ("graphics 1", "on the second", 1)]}
    assert "Validation" not in trace.stdout


def test_the_last_frame_is_reported_at_exit(sandbox, display):
    trace = record(sandbox, display, APP, "plain", "--no-cleanup", "--load", 4 * LOAD)
    assert list(gpu_work(trace)) == ALL


def test_labels_become_passes(sandbox, display):
    def covers(outer, inner):
        return outer.ts <= inner.ts and inner.end <= outer.end

    def spans(intervals):
        return [(interval.ts, interval.end) for interval in intervals]

    trace = record(sandbox, display, APP, "labels", "--load", f"{LOAD},{4 * LOAD}", "--frames", 24)
    names = set(trace.slices.where(category="frame.gpu").column("name"))
    assert names == {"submit", "on the queue", "outer", "light", "heavy", "across", "secondary",
                     "multiview", "scene"}
    work = {name: gpu_work(trace, name) for name in names}
    for frame in range(1, 25):
        first, second, _ = work["submit"][frame]
        (outer,), (light,), (heavy,), (secondary,), (multiview,), across = (
            work[name][frame]
            for name in ["outer", "light", "heavy", "secondary", "multiview", "across"])
        assert spans(work["on the queue"][frame]) == spans([first, second])
        assert covers(first, outer) and covers(outer, light) and covers(outer, heavy)
        assert light.end <= heavy.ts and outer.end <= across[0].ts
        assert (across[0].end, across[1].ts) == (first.end, second.ts)
        assert covers(across[1], secondary) and covers(across[1], multiview)
        assert secondary.end <= multiview.ts and across[1].end < second.end
    assert 2.5 < min(gpu_times(trace, "heavy")) / min(gpu_times(trace, "light")) < 6


@pytest.mark.parametrize("scenario, passes", [
    ("suspend", ["whole"]), ("resume", ["inside"]), ("upload", ["barrier", "scene", "upload"]),
])
def test_no_timestamp_goes_where_a_render_pass_may_be_suspended(sandbox, display, scenario, passes):
    """Else the stand-in aborts. `suspend` runs its command buffer twice, and the last counts."""
    trace = record(sandbox, display, APP, scenario, "--frames", 1, stand_in="strict", validate=True)
    names = trace.slices.where(category="frame.gpu").column("name")
    assert sorted(names) == sorted([*passes, "submit", "submit"])
    assert "Validation" not in trace.stdout


def test_only_queries_that_were_written_are_copied(sandbox, display):
    """Once an app has a multiview pass, each timestamp has spare queries after it."""
    trace = record(sandbox, display, APP, "labels", "--frames", 2, stand_in="strict")
    assert list(gpu_work(trace, "multiview")) == list(gpu_work(trace, "scene")) == [1, 2]


@pytest.mark.parametrize("stand_in", ["odd-clock,busy", "odd-clock,busy,no-calibration"])
def test_a_clock_that_is_not_the_cpus(sandbox, display, stand_in):
    trace = record(sandbox, display, APP, "plain", "--load", LOAD, "--frames", 30, "--gpu-time",
                   stand_in=stand_in)
    assert_agrees_with_the_app(trace)
    submits = trace.slices.where(category="frame.submit")
    delays = [work.ts - submit.ts
              for submit, (work,) in zip(submits, gpu_work(trace).values(), strict=True)]
    n_calibrations = seen_by_stand_in(trace.stdout)["calibrations"]
    # Every second batch is held back for 20 ms, and each is over when its submit returns.
    if "no-calibration" in stand_in:
        assert n_calibrations == 0 and median(delays[1::2]) > 15 * MS
    else:
        assert n_calibrations >= 2 and min(delays[1::2]) > 19.9 * MS
    assert all(work.end < submit.end + MS / 10
               for submit, (work,) in zip(submits, gpu_work(trace).values()))


@pytest.mark.parametrize("stand_in", ["no-timestamps", "transfer-queue"])
def test_a_queue_that_cannot_be_timed_still_has_frames(sandbox, display, stand_in):
    trace = record(sandbox, display, APP, "plain", "--labels", stand_in=stand_in)
    assert [frame.args["gpu_source"] for frame in submitted(trace).values()] == ["none"] * FRAMES
    assert not gpu_work(trace) and seen_by_stand_in(trace.stdout)["query_pools"] == 0


def test_an_app_that_only_computes_is_left_alone(sandbox, display):
    trace = record(sandbox, display, APP, "compute", "--frames", 1, "--labels", stand_in="")
    seen = seen_by_stand_in(trace.stdout)
    assert (seen["query_pools"], seen["submits"], seen["submitted_buffers"]) == (0, 100, 100)
    assert not trace.accounts


def test_slots_are_used_again(sandbox, display):
    trace = record(sandbox, display, APP, "plain", "--frames", 300, "--size", 8, stand_in="")
    assert len(gpu_work(trace)) == 300
    assert seen_by_stand_in(trace.stdout)["query_pools"] == 1


def test_a_frame_with_too_many_batches_has_no_gpu_time(sandbox, display):
    trace = record(sandbox, display, APP, "flood", "--frames", 2, "--size", 8, stand_in="")
    assert list(submitted(trace)) == [1, 2, 3, 4] and list(gpu_work(trace)) == [2, 4]
    assert seen_by_stand_in(trace.stdout)["query_pools"] == 16


def test_a_wait_in_the_driver_is_told_from_sleep(sandbox, daemon, display):
    """The app waits twice in Vulkan, and then sleeps for as long as either."""
    frame, = submitted(record(sandbox, display, APP, "--frames", 1, "wait")).values()
    assert 2 * SLEEP_NS <= frame.args["driver_wait_ns"] <= frame.dur - SLEEP_NS
