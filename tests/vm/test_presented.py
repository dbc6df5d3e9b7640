"""Presented times must be the vsyncs that the daemon recorded, on a real kernel's vkms."""

import pytest

from harness.presented import fates, monotonic, needs, submitted
from harness.traces import Trace

pytestmark = pytest.mark.vm

REFRESH_NS = 800 * 525 * 10**9 // 25_175_000
# A flip's event has whole microseconds.
TOLERANCE_NS = 2000


def pid_of(trace, name):
    return trace.processes.one(name=lambda whole: whole[:15] == name[:15]).pid


def assert_on_vsyncs(trace, app, source, at_least):
    pid = pid_of(trace, app)
    frames = submitted(trace, pid=pid)
    assert frames[max(frames)].args["display_source"] == source
    vsyncs = trace.instants.where(name="vsync").column("ts")
    n_on_vsyncs = 0
    for number, shown in fates(trace, "presented", pid=pid).items():
        assert frames[number].end < shown.ts
        assert shown.args["refresh_ns"] == pytest.approx(REFRESH_NS, abs=200)
        # Under emulation vkms skips some vblanks, and the daemon takes a while to find a new mode.
        distance = min(abs(shown.ts - vsync) for vsync in vsyncs)
        if not shown.args["estimated"] and distance < REFRESH_NS - TOLERANCE_NS:
            assert distance <= TOLERANCE_NS
            n_on_vsyncs += 1
    assert n_on_vsyncs >= at_least
    return frames


@needs("gl", "kms")
def test_kmscube(scenario):
    trace = Trace(scenario("record_as_root").trace)
    frames = assert_on_vsyncs(trace, "kmscube", "page_flip", 60)
    assert fates(trace, "presented").keys() == frames.keys()
    assert frames[max(frames)].args["output"] == "Virtual-1"


@needs("gl", "kms")
def test_each_way_to_flip(scenario):
    seen = scenario("each_way_to_flip")
    trace = Trace(seen.trace)
    assert_on_vsyncs(trace, "kms_app", "page_flip", 9)
    told = {int(number): rest for number, *rest in map(str.split, seen.told.splitlines())}
    presented = fates(trace, "presented")
    assert set(fates(trace, "dropped")) == {n for n in told if told[n] == ["skipped"]}
    assert set(presented) == {n for n in told if told[n] != ["skipped"]}
    exact = {n: shown for n, shown in presented.items() if not shown.args["estimated"]}
    assert {told[n][0] for n in exact} == {"legacy", "event", "fence"}
    for number, shown in exact.items():
        for at_ns in told[number][1:]:
            assert monotonic(trace, shown.ts) == pytest.approx(int(at_ns), abs=TOLERANCE_NS)


@pytest.mark.parametrize("app, source, at_least", [
    pytest.param("weston", "page_flip", 2, marks=needs("gl", "kms")),
    pytest.param("weston-simple-egl", "wayland", 20, marks=needs("gl", "wayland")),
    pytest.param("vkcube-wayland", "wayland", 8, marks=needs("vulkan", "wayland")),
])
def test_weston_and_its_clients(scenario, app, source, at_least):
    assert_on_vsyncs(Trace(scenario("weston_with_clients").trace), app, source, at_least)
