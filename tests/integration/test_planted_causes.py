"""Each cause, planted in a real app that is recorded through the shim or the layer alone."""

import collections

import pytest

from harness import planted, vulkan
from harness.display import weston, xvfb_server
from harness.planted import CAUSES, STUTTER
from harness.presented import needs, submitted
from harness.programs import kernel_counts_waits, new_sandbox
from harness.scene import report_of
from harness.traces import Trace
from perf import causes

needs_waits = pytest.mark.skipif(not kernel_counts_waits(),
                                 reason="this kernel does not count waits for a core")

# So long that whatever else runs on the machine does less to a frame.
STALL_MS = 400
ONE_OF_EACH = ["--rounds", 1, "--shortest", STALL_MS, "--longest", STALL_MS]

Recording = collections.namedtuple("Recording", "worst_misses trace")


def worst_misses(plants, report):
    return {plant.cause: max(misses, key=lambda miss: miss["refreshes"], default=None)
            for plant, misses in planted.misses_by_plant(plants, report).items() if plant}


@pytest.fixture(scope="module")
def recording():
    with weston() as (display, server), new_sandbox() as sandbox:
        found = planted.record(sandbox, display, *ONE_OF_EACH, "--compositor", server.pid, *CAUSES)
        return Recording(worst_misses(*found), Trace(sandbox.directory / "planted.pftrace"))


def assert_spun(miss, ms):
    ran, waited = miss["evidence"]["cpu_time_ms"], miss["evidence"]["run_queue_ms"]
    assert ran >= ms
    # On a crowded machine, a thread that spins does wait longer than it runs.
    assert miss["cause"] in ["app_cpu", *["cpu_contention"] * (waited > 0.9 * ran)]


@needs("gl", "wayland", "fdinfo", "sysfs")
@needs_waits
class TestUnderWeston:
    def test_spinning(self, recording):
        assert_spun(recording.worst_misses["app_cpu"], STALL_MS)

    @pytest.mark.parametrize("cause", ["app_blocked", "cpu_contention", "compositor"])
    def test_a_cause_off_the_gpu(self, recording, cause):
        assert recording.worst_misses[cause]["cause"] == cause

    @pytest.mark.parametrize("cause, named", [
        ("gpu", {"gpu_pass": "fog"}),
        ("gpu_contention", {"other_client": planted.OTHER_CLIENT}),
        ("gpu_throttled", {"gpu_clock_mhz": 200, "usual_gpu_clock_mhz": 800}),
    ])
    def test_a_cause_on_the_gpu(self, recording, cause, named):
        miss = recording.worst_misses[cause]
        assert miss["cause"] == cause, miss
        assert {key: miss["evidence"].get(key) for key in named} == named

    def test_a_frame_has_room_for_its_output_and_all_its_times(self, recording):
        *_, last = submitted(recording.trace).values()
        assert {"output", "api", "lead_ns", "cpu_ns", "run_queue_ns", "prior_cpu_ns",
                "prior_run_queue_ns", "driver_wait_ns", "display_source"} <= set(last.args)


@needs("gl")
def test_on_x11_with_only_submit_times(sandbox):
    with xvfb_server() as (display, server):
        plants, report = planted.record(
            sandbox, {**display, "WAYLAND_DISPLAY": ""}, *ONE_OF_EACH, "--fps", 200,
            "--compositor", server.pid, "app_blocked", "compositor")
    assert report["surfaces"][0]["timing"] == "submit"
    assert {plant: miss["cause"] for plant, miss in worst_misses(plants, report).items()} == {
        cause: cause if kernel_counts_waits() else "unknown"
        for cause in ["app_blocked", "compositor"]}


@vulkan.needs_app
@needs_waits
def test_a_vulkan_app(sandbox, daemon, display):
    sandbox.run(vulkan.APP, "--frames", 1, "--load", 20_000, "stutter",
                env=vulkan.environment(sandbox, display))
    sandbox.judder("snapshot", "-o", "vulkan.pftrace")
    worst = {}
    for miss in sorted(report_of(sandbox, "vulkan.pftrace")["missed"],
                       key=lambda miss: miss["refreshes"]):
        worst[miss["evidence"].get("earlier_frame", miss["frame"])] = miss
    assert_spun(worst[10], 290)
    assert (worst[20]["cause"], worst[30]["cause"]) == ("app_blocked", "gpu")


def test_the_benchmark_s_matrix_has_every_miss_once():
    plants = [planted.Plant(20, "gpu", 50), planted.Plant(40, "compositor", 50),
              planted.Plant(60, "app_cpu", 20)]
    missed = [{"frame": frame, "cause": cause} for frame, cause in [
        (17, "gpu"), (18, "compositor"), (20, "gpu"), (23, "app_cpu"), (24, "unknown"),
        (38, "compositor")]]
    assert causes.count(planted.misses_by_plant(plants, {"missed": missed})) == {
        (causes.UNPLANTED, "gpu"): 1, (causes.QUEUED, "compositor"): 1, ("gpu", "gpu"): 1,
        ("gpu", "app_cpu"): 1, (causes.UNPLANTED, "unknown"): 1, ("compositor", "compositor"): 1,
        ("app_cpu", causes.NO_MISS): 1}


@needs("gl")
@pytest.mark.parametrize("arguments, message", [
    (["compositor"], "needs --compositor PID"),
    (["--compositor", "-1", "compositor"], "--compositor needs a number from 1"),
    (["gremlins"], "there is no cause 'gremlins'"),
    (["--shortest", "300"], "--shortest is more than --longest"),
])
def test_bad_usage(sandbox, arguments, message):
    assert message in sandbox.run(STUTTER, *arguments, status=2).stderr
