"""Causes in the real daemon. tests/unit/test_live_causes.c has the rules in detail."""

import collections
import json
import select
import time

import pytest

from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import JUDDERD, wait_until
from harness.storage import incidents
from harness.tracer import PROGRAMS, Tracer, snapshot, wait_for_producers
from harness.traces import Trace

CAUSES = ["unknown", "app_cpu", "app_blocked", "cpu_contention", "gpu", "gpu_contention",
          "gpu_throttled", "compositor"]
USUAL = {"cpu": 0, "asleep": 2, "gpu": 6, "display": 8}
RIVAL = 4000001


def stage(app, count=1, **ms):
    """Starts frames that are as usual, but for `ms`."""
    app.send("staged", count, *{**USUAL, **ms}.values())


def show(app, count=1, **ms):
    stage(app, count, **ms)
    return app.answer()


def firings(sandbox):
    return {trigger["name"]: trigger["fired"] for trigger in sandbox.status()["triggers"]
            if trigger["when"] and trigger["fired"]}


def misses_in(sandbox, path):
    return json.loads(sandbox.judder("report", path, "--json").stdout)["missed"]


class Gpu:
    """One with another client, as files."""

    def __init__(self, sandbox):
        self.tree = GpuTree(sandbox.directory / "root")
        self.gt = self.tree.add_gpu("i915") + "/gt/gt0"
        self.tree.write(f"{self.gt}/rc6_residency_ms", 1)
        self.rival_ns = 0
        self.throttle(False)
        self.give_rival(1)

    def throttle(self, is_on):
        self.tree.write(f"{self.gt}/rps_act_freq_mhz", 100 if is_on else 1600)
        for name in "status", "thermal":
            self.tree.write(f"{self.gt}/throttle_reason_{name}", int(is_on))

    def give_rival(self, ns):
        self.rival_ns += ns
        self.tree.put(RIVAL, 3, fdinfo(engine_render=f"{self.rival_ns} ns"), "miner")

    def share_until_answer(self, app, share):
        last_ns = time.monotonic_ns()
        while not select.select([app.process.stdout], [], [], 0.01)[0]:
            passed_ns = time.monotonic_ns() - last_ns
            last_ns += passed_ns
            self.give_rival(int(passed_ns * share))
        return app.answer()


@pytest.mark.skipif(not built_with("WITH_SYSFS") or not built_with("WITH_FDINFO"),
                    reason="built without sysfs or fdinfo")
def test_live_causes_are_those_of_the_report(sandbox):
    gpu = Gpu(sandbox)
    sandbox.start_daemon(
        "[daemon]\ncontinuous = *\n[session default]\nsources = sysfs, fdinfo\n"
        "sample_period = 20ms\n" + "".join(
            f"[trigger {cause}]\nwhen = missed_frames > 0 in 1ms\ncauses = {cause}\nafter = 0\n"
            for cause in CAUSES), env={"JUDDER_GPU_ROOT": str(gpu.tree.root)})
    wait_until(lambda: gpu.give_rival(1000) or snapshot(sandbox).counters.where(pid=RIVAL),
               "the other client")
    app = Tracer(sandbox, PROGRAMS / "stutter_app")

    def play(share=0.02, count=1, **ms):
        stage(app, count, **ms)
        gpu.share_until_answer(app, share)

    def throttled():
        gpu.throttle(True)
        play(gpu=200)
        gpu.throttle(False)

    plants = {"gpu_throttled": throttled, "gpu_contention": lambda: play(0.95, gpu=200),
              "gpu": lambda: play(gpu=200), "app_cpu": lambda: play(cpu=80),
              "app_blocked": lambda: play(asleep=200), "compositor": lambda: play(display=200)}

    def plant_what_is_missing():
        """A busy machine adds causes of its own."""
        for cause in [cause for cause in plants if cause not in firings(sandbox)]:
            play(count=15)
            plants[cause]()
        play(count=30)
        return plants.keys() <= firings(sandbox).keys()

    wait_until(plant_what_is_missing, "every cause")
    app.exit()
    wait_for_producers(sandbox, 0)
    sandbox.judder("snapshot", "-o", "all.pftrace")
    misses = misses_in(sandbox, "all.pftrace")
    assert firings(sandbox) == collections.Counter(miss["cause"] for miss in misses)

    wait_until(lambda: len(incidents(sandbox)) == len(firings(sandbox)), "the incidents")
    found = {incident["trigger"]: incident for incident in incidents(sandbox)}
    for cause, incident in found.items():
        assert (incident["cause"], incident["explanation"]) in [
            (cause, f"frame {miss['frame']} of panel: {miss['explanation']}")
            for miss in misses if miss["cause"] == cause]
    assert "1600 -> 100 MHz" in found["gpu_throttled"]["explanation"]
    assert "miner" in found["gpu_contention"]["explanation"]
    assert "shadows" in found["gpu"]["explanation"]


def test_an_incident_has_its_cause_before_its_frame_has_settled(sandbox):
    sandbox.start_daemon("[session default]\nsources = none\n"
                         "[trigger long]\nwhen = frame_time > 390ms\nafter = 0\n"
                         "[trigger asked]\nafter = 0\ncooldown = 0\n")
    sandbox.judder("trigger", "asked")
    wait_until(lambda: incidents(sandbox), "the incident without frames")
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    show(app, 10)
    frame = show(app, gpu=600)
    sandbox.judder("trigger", "asked")
    empty, *others = wait_until(lambda: len(found := incidents(sandbox)) == 3 and found, "both")

    assert (empty["cause"], empty["explanation"]) == (None, None)
    explained = sandbox.judder("report", others[0]["path"], "--frame", frame).stdout
    listed = sandbox.judder("incidents").stdout.splitlines()
    for incident in others:
        where, _, line = incident["explanation"].partition(": ")
        assert (incident["cause"], where) == ("gpu", f"frame {frame} of panel")
        assert line.startswith("GPU 600 ms") and line.partition(";")[0] in explained
        trace = Trace(incident["path"])
        for key in "cause", "explanation":
            assert trace.instants.one(name="incident").args[key] == incident[key]
            assert trace.attributes[f"judder.{key}"] == incident[key]
        at = next(n for n, row in enumerate(listed) if incident["path"] in row)
        assert listed[at][listed[0].index("CAUSE"):].startswith("gpu ")
        assert listed[at + 2].strip() == incident["explanation"]


def test_causes_in_the_config_are_checked(sandbox):
    path = sandbox.directory / "judder.conf"

    def check(keys, status=0):
        path.write_text(f"[trigger t]\n{keys}\n")
        return sandbox.run(JUDDERD, "--check-config", "--config", path, status=status)

    assert "\ncauses = GPU*, compositor\n" in check(
        "when = fps < 30\ncauses = GPU*, compositor").stdout
    error = check("when = fps < 30\ncauses = gpu, cpu", status=1).stderr
    assert f"{path}:3" in error
    assert "'cpu' matches no cause; they are " + ", ".join(CAUSES) in error
    assert "causes have no effect" in check("when = producer_died\ncauses = gpu").stderr
