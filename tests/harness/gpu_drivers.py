"""
What each driver puts in sysfs, made up from its source. `later` gives the files as they are after
that many seconds of steady work.
"""

import dataclasses
import struct

from harness.gpu_tree import PDEV

MIB = 1 << 20
HWMON = "device/hwmon/hwmon3"

# Offsets in struct gpu_metrics_vF_C, as a compiler gives them for Linux 6.12's kgd_pp_interface.h.
_DISCRETE = {"edge": 4, "hotspot": 6, "mem": 8, "gfx_activity": 16, "umc_activity": 18,
             "mm_activity": 20, "socket_power": 22, "gfxclk": 54, "uclk": 58, "fan": 72,
             "throttle": (68, "I")}
_INSTINCT = {"hotspot": 4, "mem": 6, "socket_power": 10, "gfx_activity": 12, "umc_activity": 14}
_APU = {"gfx": 4, "soc": 6, "gfx_activity": 28, "socket_power": 40, "gfx_power": 46, "gfxclk": 76,
        "throttle": (108, "I")}
_RESIDENCIES = ["prochot", "spl", "fppt", "sppt", "thm_core", "thm_gfx", "thm_soc"]
METRICS_LAYOUTS = {
    "1.0": (80, {**_DISCRETE, "edge": 16, "hotspot": 18, "mem": 20, "gfx_activity": 28,
                 "umc_activity": 30, "mm_activity": 32, "socket_power": 34}),
    "1.1": (96, _DISCRETE),
    "1.2": (104, _DISCRETE),
    "1.3": (120, {**_DISCRETE, "indep_throttle": (112, "Q")}),
    "1.4": (288, {**_INSTINCT, "gfxclk": 240, "uclk": 280}),
    "1.5": (360, {**_INSTINCT, "gfxclk": 312, "uclk": 352}),
    "2.0": (120, {"gfx": 16, "soc": 18, "gfx_activity": 40, "socket_power": 44, "gfx_power": 50,
                  "gfxclk": 80, "throttle": (112, "I")}),
    "2.1": (120, _APU),
    "2.2": (128, {**_APU, "indep_throttle": (120, "Q")}),
    "2.3": (152, {**_APU, "indep_throttle": (120, "Q")}),
    "2.4": (168, {**_APU, "indep_throttle": (120, "Q")}),
    "3.0": (264, {"gfx": 4, "soc": 6, "gfx_activity": 42, "socket_power": (112, "I"),
                  "gfx_power": (124, "I"), "gfxclk": 174,
                  **{name: (228 + 4 * n, "I") for n, name in enumerate(_RESIDENCIES)}}),
}
NO_RESIDENCY = dict.fromkeys(_RESIDENCIES, 0)
DISCRETE_METRICS = {"edge": 61, "hotspot": 74, "mem": 68, "gfx_activity": 87, "umc_activity": 31,
                    "mm_activity": 5, "socket_power": 212, "gfxclk": 2310, "uclk": 1000,
                    "fan": 1450, "indep_throttle": 1 << 0}


def gpu_metrics(version, **fields):
    """Fields that are not given hold all-ones, as the driver leaves them."""
    size, places = METRICS_LAYOUTS[version]
    table = bytearray(b"\xff" * size)
    struct.pack_into("=HBB", table, 0, size, *map(int, version.split(".")))
    for name, value in fields.items():
        offset, kind = places[name] if isinstance(places[name], tuple) else (places[name], "H")
        struct.pack_into("=" + kind, table, offset, value)
    return bytes(table)


def throttled(prefix="", thermal=0, power=0, current=0):
    return {f"{prefix}throttled": thermal | power | current, f"{prefix}thermal throttled": thermal,
            f"{prefix}power throttled": power, f"{prefix}current throttled": current}


@dataclasses.dataclass
class Model:
    driver: str
    files: object  # seconds of work -> {path under the card, or from / with a slash: content}
    counters: dict  # what judder should make of them
    pdev: str = PDEV
    is_accelerator: bool = False

    def add_to(self, tree, later=0, card=0, changes=None, **power):
        """Gives the card's directory. A change to None leaves a file out."""
        directory = tree.add_gpu(self.driver, **{"pdev": self.pdev, "card": card, **power}) \
            if not self.is_accelerator else self._add_accelerator(tree, card)
        for path, content in {**self.files(later), **(changes or {})}.items():
            if content is not None:
                tree.write(path[1:] if path[0] == "/" else f"{directory}/{path}", content)
        return directory

    def _add_accelerator(self, tree, number):
        directory = f"sys/class/accel/accel{number}"
        tree.write(f"{directory}/device/uevent", f"DRIVER={self.driver}\nPCI_SLOT_NAME={self.pdev}")
        tree.write(f"{directory}/dev", f"261:{number}")
        return directory

    @property
    def label(self):
        return f"{self.driver} {self.pdev}".strip()


def _hwmon(directory=HWMON, **files):
    return {f"{directory}/{name}": content for name, content in files.items()}


def _amdgpu_memory(**mib):
    return {f"device/mem_info_{name}": size * MIB for name, size in mib.items()}


_AMDGPU_MEMORY = {"vram_used": 3000, "vram_total": 16384, "vis_vram_used": 90,
                  "vis_vram_total": 256, "gtt_used": 120, "gtt_total": 8192}
_AMDGPU_MEMORY_COUNTERS = {" ".join(name.rsplit("_", 1)): size * MIB
                           for name, size in _AMDGPU_MEMORY.items()}


def _amdgpu_text(later):
    """Each value differs from gpu_metrics', so that a test can tell which was read."""
    return {"device/gpu_busy_percent": 86, "device/mem_busy_percent": 30,
            "device/pcie_bw": "0 0 256", "device/config": bytes(64),
            "device/current_link_speed": "16.0 GT/s PCIe", **_amdgpu_memory(**_AMDGPU_MEMORY),
            **_hwmon(name="amdgpu", freq1_label="sclk", freq1_input=2300_000_000,
                     freq2_label="mclk", freq2_input=990_000_000, power1_average=211_500_000,
                     temp1_label="edge", temp1_input=60000, temp2_label="junction",
                     temp2_input=73000, temp3_label="mem", temp3_input=67000, fan1_input=1440)}


def _amdgpu(later):
    return {**_amdgpu_text(later), "device/gpu_metrics": gpu_metrics("1.3", **DISCRETE_METRICS)}


def _amdgpu_apu(later):
    return {"device/gpu_busy_percent": 42, **_amdgpu_memory(**_AMDGPU_MEMORY),
            "device/gpu_metrics": gpu_metrics("2.2", gfx=5525, soc=5100, gfx_activity=4200,
                                              socket_power=14, gfxclk=1600, indep_throttle=0),
            **_hwmon(name="amdgpu", freq1_label="sclk", freq1_input=1590_000_000,
                     power1_input=14_000_000, temp1_label="edge", temp1_input=55000)}


def _intel_flags(status, prefix, *set_reasons):
    reasons = ["pl1", "pl2", "pl4", "thermal", "prochot", "ratl", "vr_thermalert", "vr_tdc"]
    return {status: int(bool(set_reasons)),
            **{prefix + reason: int(reason in set_reasons) for reason in reasons}}


def _i915_gt(gt, mhz, idle_ms, *reasons):
    return {f"gt/{gt}/rps_act_freq_mhz": mhz, f"gt/{gt}/rps_cur_freq_mhz": 2400,
            f"gt/{gt}/rc6_residency_ms": idle_ms,
            **_intel_flags(f"gt/{gt}/throttle_reason_status", f"gt/{gt}/throttle_reason_",
                           *reasons)}


def _i915_old(later):
    return {"gt_act_freq_mhz": 1100, "gt_cur_freq_mhz": 1150,
            "power/rc6_residency_ms": 9000 + 250 * later}


def _i915(later):
    return {**_i915_old(later), **_i915_gt("gt0", 2050, 9000 + 400 * later, "pl2", "ratl"),
            **_i915_gt("gt1", 0, 9000 + 1000 * later),
            **_hwmon("device/hwmon/hwmon2", name="i915_gt0", energy1_input=10**9 + 10**6 * later),
            **_hwmon(name="i915", energy1_input=10**9 + 95_500_000 * later, temp1_input=58000,
                     fan1_input=900)}


def _xe_gt(gt, mhz, idle_ms, *reasons):
    return {f"device/{gt}/freq0/act_freq": mhz, f"device/{gt}/freq0/cur_freq": 2850,
            f"device/{gt}/gtidle/idle_residency_ms": idle_ms,
            **_intel_flags(f"device/{gt}/freq0/throttle/status",
                           f"device/{gt}/freq0/throttle/reason_", *reasons)}


def _xe(later):
    return {**_xe_gt("tile0/gt0", 2600, 5000 + 100 * later, "vr_tdc"),
            **_xe_gt("tile1/gt1", 1200, 5000 + 750 * later),
            **_hwmon(name="xe", energy1_label="card", energy1_input=10**9 + 150 * 10**6 * later,
                     energy2_label="pkg", energy2_input=10**9 + 120 * 10**6 * later,
                     temp2_label="pkg", temp2_input=66000, temp3_label="vram", temp3_input=70000,
                     fan1_input=1200, fan2_input=1250)}


def _thermal(zones, cooling):
    files = {}
    for number, (kind, millidegrees) in enumerate({"cpu-thermal": 80000, **zones}.items()):
        files[f"/sys/class/thermal/thermal_zone{number}/type"] = kind
        files[f"/sys/class/thermal/thermal_zone{number}/temp"] = millidegrees
    for number, (kind, state) in enumerate({"cpufreq-cpu0": 3, **cooling}.items()):
        files[f"/sys/class/thermal/cooling_device{number}/type"] = kind
        files[f"/sys/class/thermal/cooling_device{number}/cur_state"] = state
    return files


def _mali(later):
    return {"device/devfreq/ff9a0000.gpu/cur_freq": 200_000_000,
            "/sys/class/devfreq/dmc/cur_freq": 856_000_000,
            **_thermal({"gpu-thermal": 91250}, {"devfreq-ff9a0000.gpu": 2})}


def _msm(later):
    return {"/sys/bus/platform/drivers/adreno/3d00000.gpu/devfreq/3d00000.gpu/cur_freq":
            585_000_000,
            **_thermal({"gpuss0-thermal": 48300, "gpuss1-thermal": 49100},
                       {"devfreq-3d00000.gpu": 0})}


def _v3d(later):
    percents = {"bin": 10, "render": 55, "tfu": 0, "csd": 20, "cache_clean": 1, "cpu": 70}
    lines = [f"{queue}\t{(500 + later) * 10**9}\t{9 + later}\t{(7 + percent * later) * 10**7}"
             for queue, percent in percents.items()]
    return {"device/gpu_stats": "\n".join(["queue\ttimestamp\tjobs\truntime", *lines])}


_MALI_COUNTERS = {"clock": 200, "temperature": 91.25, "throttled": 1, "thermal throttled": 1}

MODELS = {
    "amdgpu": Model("amdgpu", _amdgpu, {
        "busy": 87, "memory busy": 31, "video busy": 5, "power": 212, "clock": 2310,
        "memory clock": 1000, "temperature": 61, "junction temperature": 74,
        "memory temperature": 68, "fan": 1450, **throttled(power=1), **_AMDGPU_MEMORY_COUNTERS}),
    "amdgpu without gpu_metrics": Model("amdgpu", _amdgpu_text, {
        "busy": 86, "memory busy": 30, "power": 211.5, "clock": 2300, "memory clock": 990,
        "temperature": 60, "junction temperature": 73, "memory temperature": 67, "fan": 1440,
        **_AMDGPU_MEMORY_COUNTERS}),
    "amdgpu APU": Model("amdgpu", _amdgpu_apu, {
        "busy": 42, "power": 14, "clock": 1600, "temperature": 55.25, "soc temperature": 51,
        **throttled(), **_AMDGPU_MEMORY_COUNTERS}),
    "i915": Model("i915", _i915, {
        "busy": 60, "clock": 2050, **throttled(thermal=1, power=1), "gt1 busy": 0, "gt1 clock": 0,
        **throttled("gt1 "), "power": 95.5, "temperature": 58, "fan": 900}),
    "i915 without gt/": Model("i915", _i915_old, {"busy": 75, "clock": 1100}),
    "xe": Model("xe", _xe, {
        "busy": 90, "clock": 2600, **throttled(current=1), "gt1 busy": 25, "gt1 clock": 1200,
        **throttled("gt1 "), "power": 150, "temperature": 66, "memory temperature": 70,
        "fan": 1200, "fan2 fan": 1250}),
    "msm": Model("msm_dpu", _msm, {
        "clock": 585, "temperature": 48.3, "gpuss1-thermal temperature": 49.1, "throttled": 0,
        "thermal throttled": 0}, pdev=""),
    **{driver: Model(driver, _mali, _MALI_COUNTERS, pdev="")
       for driver in ("panfrost", "panthor", "lima")},
    "etnaviv": Model("etnaviv", lambda later: _thermal({"gpu-thermal": 52000}, {}),
                     {"temperature": 52}, pdev=""),
    "v3d": Model("v3d", _v3d, {
        "busy": 55, "bin busy": 10, "render busy": 55, "tfu busy": 0, "csd busy": 20,
        "cache_clean busy": 1, "cpu busy": 70}, pdev=""),
    "nouveau": Model("nouveau", lambda later: _hwmon(temp1_input=47000, fan1_input=1100,
                                                     power1_input=35_000_000),
                     {"temperature": 47, "fan": 1100, "power": 35}),
    "radeon": Model("radeon", lambda later: _hwmon(temp1_input=51000, freq1_input=850_000_000),
                    {"temperature": 51, "clock": 850}),
    "ivpu": Model("intel_vpu", lambda later: {
        "device/npu_busy_time_us": 330_000 * later, "device/npu_memory_utilization": 64 * MIB,
        "device/npu_current_frequency_mhz": 1400
    }, {"busy": 33, "memory used": 64 * MIB, "clock": 1400}, is_accelerator=True),
    "amdxdna": Model("amdxdna", lambda later: _hwmon(power1_input=1_500_000), {"power": 1.5},
                     is_accelerator=True),
    "unknown": Model("future", lambda later: {
        "device/devfreq/gpu/cur_freq": 700_000_000, **_thermal({"gpu-thermal": 99000}, {}),
        **_hwmon(temp1_input=40000, temp2_input=44000, temp2_label="board",
                 energy1_input=10**6 + 8 * 10**6 * later)
    }, {"clock": 700, "temperature": 40, "board temperature": 44, "power": 8}),
}
