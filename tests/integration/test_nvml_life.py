"""When the nvml source runs a stand-in library and when not: sleep, faults and exit."""

import json
import pathlib
import time

import pytest

from harness.gpu_tree import built_with
from harness.nvidia import ADDRESS, GAME, OTHER, SCRIPT, SHELL, Nvidia, named

pytestmark = pytest.mark.skipif(not built_with("WITH_NVML"), reason="built without nvml")


@pytest.fixture
def nvidia(sandbox):
    return Nvidia(sandbox)


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def assert_all_have_ended(counters, address=ADDRESS):
    last = {(s.pid, s.name): s.gap for s in counters.where(name=lambda name: address in name)}
    assert len(last) > 10 and all(last.values()), last


def test_nothing_is_loaded_until_there_is_a_driver(nvidia):
    nvidia.tree.add_gpu("nouveau", OTHER)
    nvidia.start()
    assert not nvidia.await_status("no GPU that uses NVIDIA's own driver")["available"]
    assert nvidia.calls() == []
    nvidia.add_gpu()
    nvidia.await_sample(name=named("clock"))


def test_a_sleeping_gpu_is_not_woken(nvidia, sandbox):
    nvidia.add_gpu(status="suspended")
    nvidia.add_gpu(OTHER)
    nvidia.start()
    status = nvidia.await_status(f"nvidia {ADDRESS} is asleep")
    assert f"echo on > /sys/bus/pci/devices/{ADDRESS}/power/control" in status["detail"]
    devices = json.loads(sandbox.judder("gpu", "--json").stdout)["intervals"][-1]["devices"]
    assert [(d["asleep"], d["counters"]) for d in devices] == [(True, {}), (False, {})]
    assert nvidia.calls() == []

    nvidia.set_power(runtime_status="active")
    nvidia.await_sample(name=named("clock"))

    # It falls asleep with NVML running. Now shutting NVML down would wake it.
    nvidia.set_power(runtime_status="suspended")
    nvidia.await_status("is asleep")
    asleep = now()
    nvidia.await_call(gpu=OTHER, ts=lambda ts: ts > asleep)
    assert_all_have_ended(nvidia.await_sample(name=named("clock"), gap=True))
    assert not nvidia.calls(gpu=ADDRESS, ts=lambda ts: ts > asleep)
    assert not nvidia.calls(function="nvmlShutdown")


def test_nvml_is_shut_down_only_for_an_idle_gpu_that_can_sleep(nvidia):
    hidden, desktop = "0000:0b:00.0", "0000:0c:00.0"
    nvidia.add_gpu(control="auto")
    nvidia.add_gpu(hidden, control="auto", all="error 6")
    nvidia.add_gpu(desktop, control="auto", busy="0 0", samples="")
    nvidia.tree.write(f"proc/driver/nvidia/gpus/{desktop}/power",
                      "Runtime D3 status:          Disabled by default\nVideo Memory:  Active")
    nvidia.start()
    nvidia.await_call(5, gpu=ADDRESS, file="busy")
    worked = nvidia.calls(gpu=ADDRESS, file="busy")[-2].ts
    nvidia.script(busy="0 0", samples="")
    nvidia.await_status(f"{ADDRESS} is idle, and left alone")
    counters = nvidia.await_sample(name=named("clock"), gap=True)
    assert_all_have_ended(counters)
    assert counters.where(pid=SHELL, name=named("sm busy", desktop), value=0, gap=False)
    shutdown = nvidia.calls().one(function="nvmlShutdown")
    assert shutdown == nvidia.calls()[-1] and shutdown.ts > worked + 2 * 10**9


@pytest.mark.parametrize("error, words", [
    (4, "read and write access to /dev/nvidiactl"), (9, "nvidia-modprobe"),
    (999, "error 999 (scripted)")])
def test_a_failed_start_is_explained(nvidia, error, words):
    nvidia.add_gpu()
    nvidia.script(".", init=f"error {error}")
    nvidia.start()
    assert not nvidia.await_status(words)["available"]
    assert nvidia.daemon.log().count(words) == 1


def test_a_broken_library_is_explained(nvidia):
    nvidia.add_gpu()
    nvidia.library.unlink()
    nvidia.library.write_text("half an upgrade")
    nvidia.start()
    status = nvidia.await_status("apt install libnvidia-ml1")
    assert not status["available"] and str(nvidia.library) in status["detail"]


def test_an_upgraded_library_is_picked_up(nvidia):
    nvidia.install("old")
    nvidia.add_gpu()
    nvidia.script(".", init="error 18")
    nvidia.start()
    assert not nvidia.await_status("differ in version: reboot")["available"]
    nvidia.install("current")
    nvidia.script(".", init="")
    nvidia.await_sample(name=named("fan"))
    assert nvidia.await_status("3 processes")["available"]
    assert nvidia.daemon.log().count("differ in version") == 1


def test_a_lost_gpu_and_a_failing_query_are_gaps_and_recover(nvidia):
    nvidia.add_gpu()
    nvidia.add_gpu(OTHER)
    nvidia.start()
    nvidia.await_sample(pid=GAME)
    nvidia.script(all="error 15")
    nvidia.script(OTHER, busy="error 999")
    nvidia.await_status(f"{ADDRESS}: the GPU has fallen off the bus: reconnect")
    assert nvidia.await_status("failing: busy")["available"]
    counters = nvidia.await_sample(name=named("clock"), gap=True)
    assert_all_have_ended(counters)
    assert not counters.where(name=named("clock", OTHER), gap=True)

    back = now()
    nvidia.script(all="")
    nvidia.script(OTHER, busy=SCRIPT["busy"])
    nvidia.await_sample(name=named("clock"), gap=False, ts=lambda ts: ts > back)
    counters = nvidia.await_sample(name=named("busy", OTHER), gap=False, ts=lambda ts: ts > back)
    assert set(counters.where(name=named("busy", OTHER), gap=False).column("value")) == {63}
    assert nvidia.daemon.log().count("cannot read") == 2


def test_nvml_lets_go_of_its_only_gpu_when_that_is_lost(nvidia):
    nvidia.add_gpu(clocks="error 15")
    nvidia.start()
    assert not nvidia.await_status("fallen off")["available"]
    assert nvidia.calls(function="nvmlShutdown")


def test_a_query_that_hangs_ends_every_level(nvidia):
    nvidia.add_gpu()
    nvidia.start()
    nvidia.await_sample(pid=GAME)
    nvidia.script(clocks="hang")
    assert not nvidia.await_status("has not answered")["available"]
    assert_all_have_ended(nvidia.await_sample(name=named("clock"), gap=True))
    nvidia.daemon.stop()


@pytest.mark.parametrize("address, file", [(".", "init"), (".", "shutdown")])
def test_a_call_that_hangs_holds_up_nothing(nvidia, sandbox, address, file):
    nvidia.add_gpu()
    nvidia.script(address, **{file: "hang"})
    nvidia.start()
    if file == "shutdown":
        nvidia.await_status("3 processes")
        sandbox.judder("stop", "default")
    nvidia.await_call(file=file)
    assert sandbox.status()["sources"]
    nvidia.daemon.stop()


def test_the_librarys_child_gets_nothing_of_the_daemons(nvidia):
    nvidia.add_gpu()
    child = nvidia.directory / "child"
    child.write_text('#!/bin/sh\nexec ls -l /proc/self/fd/ > "$0.fds"\n')
    child.chmod(0o755)
    nvidia.start()
    nvidia.await_call(function="reaped")
    targets = [line.split(" -> ") for line in
               pathlib.Path(f"{child}.fds").read_text().splitlines()[1:]]
    assert [target for link, target in targets
            if int(link.split()[-1]) > 2 and not target.startswith("/proc/")] == []
    nvidia.await_status("3 processes")
    nvidia.daemon.stop()
    assert nvidia.calls().column("function")[-2:] == ["nvmlShutdown", "unload"]
