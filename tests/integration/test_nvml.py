"""What the nvml source measures, in the real daemon and `judder gpu`, of a stand-in library."""

import itertools
import json

import pytest

from harness.gpu_tree import built_with
from harness.nvidia import (ADDRESS, ALL_ONES, GAME, MIB, OTHER, SCRIPT, SHELL, SOLVER, Nvidia,
                            named)
from harness.traces import judge

pytestmark = pytest.mark.skipif(not built_with("WITH_NVML"), reason="built without nvml")

MS = 10**6
DEVICE = {
    "busy": (63, "%"), "memory busy": (21, "%"), "clock": (1800, "MHz"),
    "memory clock": (7000, "MHz"), "vram used": (1000 * MIB, "bytes"),
    "vram total": (8192 * MIB, "bytes"), "temperature": (71, "C"), "fan": (1450, "rpm"),
    "throttled": (1, "bool"), "thermal throttled": (1, "bool"), "power throttled": (0, "bool"),
}
RESIDENT = {GAME: 700 * MIB, SOLVER: 260 * MIB, SHELL: 40 * MIB}


@pytest.fixture
def nvidia(sandbox):
    return Nvidia(sandbox)


def values(counters, counter, address=ADDRESS, pid=0):
    return set(counters.where(name=named(counter, address), pid=pid, gap=False).column("value"))


def resident(counters):
    return {s.pid: s.value for s in counters.where(name=named("vram resident"), gap=False)}


@pytest.mark.parametrize("generation", ["old", "current", "future"])
def test_each_generation_of_the_library(nvidia, generation):
    nvidia.install(generation)
    nvidia.add_gpu(energy=None, power=None if generation == "future" else 95500)
    nvidia.start()
    counters = nvidia.await_sample(pid=SHELL)
    expected = {**DEVICE, "power": (95.5, "W")}
    if generation == "old":
        expected["vram used"] = (1200 * MIB, "bytes")
        del expected["fan"]
    if generation == "future":
        del expected["power"]
    assert {(s.name, s.value, s.unit) for s in counters.where(pid=0, gap=False)} == {
        (named(counter), *rest) for counter, rest in expected.items()}
    assert resident(counters) == RESIDENT
    assert counters.where(pid=SOLVER)[0].process.name == "solver"
    assert nvidia.await_status("3 processes")["available"]
    assert "cannot" not in nvidia.daemon.log()


def test_perfetto_sees_the_same(nvidia):
    nvidia.add_gpu()
    nvidia.start()
    nvidia.await_sample(pid=SHELL)
    assert values(judge(nvidia.snapshot()).counters, "clock") == {1800}


def test_a_working_gpu_over_time(nvidia):
    nvidia.add_gpu(fan=None, samples=f"{GAME} 55 {SOLVER} 655")
    nvidia.add_gpu(OTHER, samples="", temperature="slow 150 60", graphics=f"{SHELL} {MIB}")
    nvidia.start("sample_period = 1ms\n")
    nvidia.await_sample(pid=SHELL, name=named("sm busy"))
    nvidia.script(graphics=f"{GAME} {700 * MIB}")
    nvidia.await_status("(slow, so read less often: temperature)")
    counters = nvidia.await_sample(pid=SHELL, name=named("vram resident"), gap=True)

    # Each reading of busy is drawn before the call that gave it, and ends where the next starts.
    calls = nvidia.calls(gpu=ADDRESS, file="busy").column("ts")
    *busy, end = counters.where(pid=0, name=named("busy"))
    assert end.gap and len(busy) > 1
    assert calls[0] < busy[1].ts < calls[1]
    assert busy[1].ts - busy[0].ts == pytest.approx(1000 * MS / 6, rel=1e-2)
    assert values(counters, "busy") == {63}

    power = counters.where(name=named("power"), gap=False)[0]
    first, second, *_ = nvidia.calls(gpu=ADDRESS, file="energy").column("ts")
    assert first < power.ts < second and power.value == pytest.approx(120, rel=0.25)

    # No sample among others' means idle. Nonsense, or no samples from a busy GPU, mean unknown.
    assert [values(counters, "sm busy", pid=pid) for pid in (GAME, SHELL, SOLVER)] == [
        {55}, {0}, set()]
    assert not counters.where(name=named("sm busy", OTHER))

    for file, floor_ms in {"busy": 200, "reasons": 1000, "samples": 1000, "compute": 2000}.items():
        times = nvidia.calls(gpu=ADDRESS, file=file).column("ts")
        assert len(times) <= (times[-1] - times[0]) / (floor_ms * MS) + 2, file
    assert len(nvidia.calls(gpu=ADDRESS, file="fan")) == 1
    assert not nvidia.calls(file="power")


def test_a_slow_query_is_backed_off(nvidia):
    nvidia.add_gpu(busy="slow 40 63 21")
    nvidia.start()
    nvidia.await_call(3, file="busy")
    for earlier, later in itertools.pairwise(nvidia.calls(file="busy")[1:]):
        assert later.ts - earlier.ts >= 20 * 40 * MS


def test_a_new_session_need_not_wait_out_a_long_period(nvidia, sandbox):
    nvidia.add_gpu()
    nvidia.start("sample_period = 1h\n")
    nvidia.await_status("3 processes")
    sandbox.judder("start", "later", "--sample-period", "1h")
    nvidia.await_sample("later", name=named("clock"), value=1800)


def test_throttling_of_several_gpus(nvidia):
    cases = {0x113: (0, 0, 0), 0x4: (1, 0, 1), 0x80: (1, 0, 1), 0x20: (1, 1, 0), 0x40: (1, 1, 0),
             0x8: (1, 0, 0)}
    addresses = {reasons: f"0000:a{i}:00.0" for i, reasons in enumerate(cases)}
    for reasons, address in addresses.items():
        nvidia.add_gpu(address, reasons=reasons)
    nvidia.start()
    counters = nvidia.await_sample(name=named("throttled", addresses[0x8]))
    for reasons, expected in cases.items():
        assert [values(counters, part + "throttled", addresses[reasons])
                for part in ("", "thermal ", "power ")] == [{value} for value in expected]


def test_all_ones_are_no_values(nvidia):
    nvidia.add_gpu(busy=f"{ALL_ONES} 21", clocks=f"{ALL_ONES} 0 7000", temperature=ALL_ONES,
                   memory_v2=f"{MIB} 0 {ALL_ONES}", energy=f"{ALL_ONES} 0", power=ALL_ONES,
                   fan=ALL_ONES, reasons=ALL_ONES, compute="",
                   graphics=f"{GAME} {ALL_ONES} 0 5 {SHELL} {MIB}")
    nvidia.start()
    counters = nvidia.await_sample(pid=SHELL)
    assert set(counters.where(pid=0).column("name")) == {
        named("memory busy"), named("memory clock"), named("vram total")}
    assert resident(counters) == {SHELL: MIB}


def test_a_gpu_in_mig_mode(nvidia):
    nvidia.add_gpu(busy=None, samples=None, graphics=None, memory_v2="error 4",
                   compute=f"{SOLVER} {MIB} {GAME} {4 * MIB} {SOLVER} {2 * MIB}")
    nvidia.start()
    counters = nvidia.await_sample(pid=GAME)
    assert resident(counters) == {SOLVER: 3 * MIB, GAME: 4 * MIB}
    assert values(counters, "clock") == {1800}
    assert not counters.where(name=lambda name: "busy" in name or "used" in name)
    assert nvidia.await_status("failing: memory;")["available"]
    assert nvidia.daemon.log().count("cannot") == 1 and "/dev/nvidia-caps" in nvidia.daemon.log()


def test_a_new_call_that_the_driver_rejects_falls_back(nvidia):
    nvidia.add_gpu(memory_v2="error 25")
    nvidia.start()
    assert values(nvidia.await_sample(pid=SHELL), "vram used") == {1200 * MIB}


@pytest.mark.parametrize("listed_in", ["drm", "proc", "nothing"])
def test_a_gpu_has_one_label_however_it_is_found(nvidia, listed_in):
    nvidia.script(OTHER, **SCRIPT)
    nvidia.tree.write("proc/driver/nvidia/params", "")
    if listed_in != "nothing":
        nvidia.tree.write(f"proc/driver/nvidia/gpus/{OTHER}/power", "")
    if listed_in == "drm":
        nvidia.tree.add_gpu("i915", "0000:00:02.0", card=0, status="suspended")
        nvidia.tree.add_gpu("nvidia", OTHER, card=1)
    nvidia.start()
    nvidia.await_sample(name=named("clock", OTHER), value=1800)
    assert nvidia.await_status("processes")["detail"] == f"nvidia {OTHER}: 3 processes"


def test_judder_gpu(nvidia, sandbox):
    many = range(5000000, 5000300)
    nvidia.add_gpu()
    nvidia.add_gpu(OTHER, graphics="", compute=" ".join(f"{pid} {pid}" for pid in many),
                   samples=" ".join(f"{pid} {pid % 100}" for pid in many))
    interval = json.loads(sandbox.judder("gpu", "--json", "--capture", "saved").stdout)[
        "intervals"][-1]
    device, other = interval["devices"]
    assert (device["label"], device["pci_id"], device["nodes"], device["asleep"]) == (
        f"nvidia {ADDRESS}", "10DE:2484", [], False)
    assert {name: (c["value"], c["unit"]) for name, c in device["counters"].items()} == {
        **DEVICE, "power": (95.5, "W")}
    assert {(c["device"], c["pid"]): (c["engines"]["sm"], c["resident_bytes"]["vram"])
            for c in interval["clients"]} == {
        **{(device["label"], pid): (busy, RESIDENT[pid])
           for pid, busy in {GAME: 55, SOLVER: 8, SHELL: 0}.items()},
        **{(other["label"], pid): (pid % 100, pid) for pid in many}}

    calls = nvidia.calls()
    assert calls.column("function")[-2:] == ["nvmlShutdown", "unload"]
    replayed = json.loads(sandbox.judder("gpu", "--json", "--replay", "saved").stdout)
    assert replayed["intervals"][-1]["devices"][0]["label"] == device["label"]
    assert nvidia.calls() == calls


@pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")
def test_the_sysfs_source_leaves_the_gpu_to_nvml(nvidia, sandbox):
    nvidia.add_gpu(temperature=None)
    card = nvidia.tree.add_gpu("nvidia", ADDRESS)
    nvidia.tree.write(f"{card}/device/hwmon/hwmon0/temp1_input", 50000)
    (device,) = json.loads(sandbox.judder("gpu", "--json").stdout)["intervals"][-1]["devices"]
    assert "clock" in device["counters"] and "temperature" not in device["counters"]


def findings(sandbox):
    report = json.loads(sandbox.judder("doctor", "--json", status=None).stdout)
    return [(f["subject"], f["state"], f["detail"], f["fix"])
            for f in report["findings"] if f["topic"] == "nvml"]


def test_doctor_tells_queries_apart(nvidia, sandbox):
    nvidia.add_gpu(fan=None, samples=None, memory_v2="error 4")
    nvidia.add_gpu(OTHER, all="error 15")
    nvidia.tree.write("sys/module/nvidia_drm/parameters/modeset", "Y")
    nvidia.tree.write("sys/module/nvidia_drm/parameters/vblank", "Y")
    works, absent, refused, lost = findings(sandbox)
    assert works == (f"nvidia {ADDRESS}", "ok",
                     "busy, clock, memory clock, temperature, power, throttling, processes", None)
    assert absent[1] == "absent" and absent[2].endswith(": fan, processes' busy time")
    assert refused[2].startswith("memory: ") and "as root" in refused[3]
    assert lost[0] == f"nvidia {OTHER}" and "reboot" in lost[3]


@pytest.mark.skipif(not built_with("WITH_VBLANK"), reason="built without vblank")
@pytest.mark.parametrize("modeset", "YN")
def test_doctor_gives_the_fix_for_vblanks_once(nvidia, sandbox, modeset):
    card = nvidia.tree.add_gpu("nvidia", ADDRESS, status="suspended")
    nvidia.tree.write("dev/dri/card0", "")
    if modeset == "Y":
        nvidia.tree.write(f"{card}/card0-DP-1/status", "connected")
    nvidia.tree.write("sys/module/nvidia_drm/parameters/modeset", modeset)
    nvidia.tree.write("sys/module/nvidia_drm/parameters/vblank", "N")
    report = json.loads(sandbox.judder("doctor", "--json", status=None).stdout)
    (fix,) = [f["fix"] for f in report["findings"] if "nvidia-drm" in (f["fix"] or "")]
    assert "options nvidia-drm modeset=1 vblank=1" in fix


def test_doctor_wakes_no_gpu(nvidia, sandbox):
    nvidia.add_gpu(status="suspended")
    nvidia.tree.write("sys/module/nvidia_drm/parameters/modeset", "N")
    asleep, modeset, vblank = findings(sandbox)
    assert "asleep" in asleep[2] and nvidia.calls() == []
    assert "options nvidia-drm modeset=1" in modeset[3] and vblank[1] == "absent"
