"""What the sysfs source makes of each driver's files, good and bad, through judder gpu --replay."""

import json

import pytest

from harness.gpu_drivers import (DISCRETE_METRICS, HWMON, METRICS_LAYOUTS, MODELS, NO_RESIDENCY,
                                 gpu_metrics, throttled)
from harness.gpu_tree import GpuTree, built_with

pytestmark = pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")

METRICS = "device/gpu_metrics"
TEXT_ONLY = MODELS["amdgpu without gpu_metrics"]
UNITS = {"busy": "%", "clock": "MHz", "used": "bytes", "total": "bytes", "temperature": "C",
         "power": "W", "fan": "rpm", "throttled": "bool"}


class Replay:
    """A round a second, each with its own changes to the model's files."""

    def __init__(self, sandbox, model, *rounds, **power):
        model = MODELS[model] if isinstance(model, str) else model
        for second, changes in enumerate(rounds):
            model.add_to(GpuTree(sandbox.directory / f"capture/t{second}"), second,
                         changes=changes, **power)
        result = sandbox.judder("gpu", "--replay", "capture", "--json")
        self.log = result.stderr.splitlines()
        self.counters = [interval["devices"][0]["counters"]
                         for interval in json.loads(result.stdout)["intervals"]]
        self.values = [{name: counter["value"] for name, counter in counters.items()
                        if counter["value"] is not None} for counters in self.counters]

    def of(self, name):
        return [values.get(name) for values in self.values]


def without(counters, *names):
    return {name: value for name, value in counters.items() if name not in names}


def only_metrics(sandbox, *tables):
    no_text = dict.fromkeys(TEXT_ONLY.files(0))
    return Replay(sandbox, TEXT_ONLY, *({**no_text, METRICS: table} for table in tables))


@pytest.mark.parametrize("name", MODELS)
def test_driver(sandbox, name):
    replay = Replay(sandbox, name, {}, {})
    assert replay.values == [pytest.approx(MODELS[name].counters)]
    assert replay.log == []
    for name, counter in replay.counters[0].items():
        assert counter["unit"] == UNITS[name.split()[-1]]
        assert counter["kind"] == "interval" or not name.endswith("busy")


DISCRETE = {"busy": 87, "memory busy": 31, "power": 212, "clock": 2310, "memory clock": 1000,
            "junction temperature": 74, "memory temperature": 68}
APU = {"clock": 1600, "temperature": 55.25, "soc temperature": 51}
FROM_METRICS = {
    **dict.fromkeys(["1.0", "1.1", "1.2"], {**DISCRETE, "temperature": 61, "video busy": 5,
                                            "fan": 1450}),
    "1.3": {**DISCRETE, "temperature": 61, "video busy": 5, "fan": 1450, **throttled(power=1)},
    **dict.fromkeys(["1.4", "1.5"], {**DISCRETE, "temperature": 74}),
    **dict.fromkeys(["2.0", "2.1"], {**APU, **throttled(thermal=1)}),
    **dict.fromkeys(["2.2", "2.3"], {**APU, **throttled(power=1)}),
    "2.4": {**APU, "gfx power": 6.5, **throttled(power=1)},
    "3.0": {**APU, "gfx power": 6.5, **without(throttled(), "current throttled")},
}


@pytest.mark.parametrize("version", METRICS_LAYOUTS)
def test_gpu_metrics_version(sandbox, version):
    fields = {**DISCRETE_METRICS, **NO_RESIDENCY, "throttle": 1 << 5}
    if version >= "2":
        fields.update(gfx=5525, soc=5100, gfxclk=1600, gfx_power=6500, gfx_activity=4200)
    table = gpu_metrics(version, **{name: value for name, value in fields.items()
                                    if name in METRICS_LAYOUTS[version][1]})
    replay = only_metrics(sandbox, table, table)
    assert (replay.values, replay.log) == ([pytest.approx(FROM_METRICS[version])], [])


@pytest.mark.parametrize("version", ["1.3", "1.5", "2.1", "2.4", "3.0"])
def test_all_ones_is_unsupported(sandbox, version):
    replay = only_metrics(sandbox, gpu_metrics(version), gpu_metrics(version))
    assert (replay.values, replay.log) == ([{}], [])


def test_a_field_that_turns_to_all_ones_is_one_gap_and_one_line(sandbox):
    good = gpu_metrics("1.3", **DISCRETE_METRICS)
    bad = gpu_metrics("1.3", **without(DISCRETE_METRICS, "gfxclk"))
    replay = only_metrics(sandbox, good, bad, bad, good)
    whole = FROM_METRICS["1.3"]
    assert replay.values == [without(whole, "clock"), without(whole, "clock"), whole]
    (line,) = replay.log
    assert "gpu_metrics: clock: the device has no value" in line


def test_text_files_fill_in_the_fields_that_gpu_metrics_lacks(sandbox):
    changes = {METRICS: gpu_metrics("1.3", **{**without(DISCRETE_METRICS, "gfxclk"), "mem": 0})}
    replay = Replay(sandbox, "amdgpu", changes, changes)
    assert replay.values == [{**MODELS["amdgpu"].counters, "clock": 2300, "memory temperature": 67}]
    assert replay.log == []


GOOD_TABLE = gpu_metrics("1.3", **DISCRETE_METRICS)


@pytest.mark.parametrize("table, complaint", [
    (GOOD_TABLE[:3] + b"\x09" + GOOD_TABLE[4:], "its version, 1.9, is unknown"),
    (GOOD_TABLE[:2] + b"\x04\x00" + GOOD_TABLE[4:], "its version, 4.0, is unknown"),
    (GOOD_TABLE[:119], "cut short"), (GOOD_TABLE[:3], "cut short"), (b"", "cut short"),
    (gpu_metrics("1.4")[:2] + GOOD_TABLE[2:] + bytes(168), "unknown form"),
    (GOOD_TABLE * 40, "larger than expected"),
], ids=["newer", "other format", "short", "no header", "empty", "other size", "huge"])
def test_a_bad_gpu_metrics_gives_way_to_the_text_files(sandbox, table, complaint):
    replay = Replay(sandbox, "amdgpu", *[{METRICS: table}] * 3)
    assert replay.values == [TEXT_ONLY.counters] * 2
    (line,) = replay.log
    assert "gpu_metrics" in line and complaint in line


@pytest.mark.parametrize("bits, hotspot, expected", [
    ([36], 45, throttled()), ([36], 0xffff, throttled()), ([36], 108, throttled(thermal=1)),
    ([36, 16], 45, throttled(current=1)), ([35, 7], 45, throttled(thermal=1, power=1)),
    ([21, 33, 46], 45, throttled()),
], ids=["idle RDNA3", "no hotspot sensor", "hot", "current", "two", "the CPU's"])
def test_throttle_reasons(sandbox, bits, hotspot, expected):
    table = gpu_metrics("1.3", hotspot=hotspot, indep_throttle=sum(1 << bit for bit in bits))
    assert without(only_metrics(sandbox, table, table).values[0],
                   "junction temperature") == expected


def test_a_growing_residency_is_throttling(sandbox):
    rounds = [{"fppt": 50}, {"fppt": 50, "thm_core": 9}, {"fppt": 60}, {"fppt": 60, "thm_gfx": 1},
              {"fppt": 2, "thm_gfx": 1}]
    replay = only_metrics(sandbox, *(gpu_metrics("3.0", **{**NO_RESIDENCY, **counts})
                                     for counts in rounds))
    assert replay.of("power throttled") == [0, 1, 0, None]
    assert replay.of("thermal throttled") == [0, 0, 1, 0]
    assert replay.of("throttled") == [0, 1, 1, None]


CLOCK = f"{HWMON}/freq1_input"
THROTTLE = "gt/gt0/throttle_reason_"


@pytest.mark.parametrize("model, path, content, lost, complaint", [
    (TEXT_ONLY, CLOCK, None, ["clock"], "No such file"),
    (TEXT_ONLY, CLOCK, b"23", ["clock"], "cut short"),
    (TEXT_ONLY, CLOCK, b"", ["clock"], "cut short"),
    (TEXT_ONLY, CLOCK, "2300 MHz", ["clock"], "unknown form"),
    (TEXT_ONLY, CLOCK, "9" * 25, ["clock"], "unknown form"),
    (TEXT_ONLY, CLOCK, -1, ["clock"], "impossible"),
    (TEXT_ONLY, "device/gpu_busy_percent", 655, ["busy"], "impossible"),
    (TEXT_ONLY, f"{HWMON}/temp1_input", 511000, ["temperature"], "impossible"),
    (TEXT_ONLY, f"{HWMON}/temp1_input", None, ["temperature"], "No such file"),
    (TEXT_ONLY, f"{HWMON}/temp3_input", 0, ["memory temperature"], "no value"),
    (TEXT_ONLY, f"{HWMON}/fan1_input", 0xffff, ["fan"], "impossible"),
    (TEXT_ONLY, f"{HWMON}/power1_average", 0xffffffff, ["power"], "impossible"),
    (MODELS["nouveau"], f"{HWMON}/temp1_input", -19, ["temperature"], "no value"),
    (MODELS["i915"], THROTTLE + "pl2", None, ["power throttled"], "power throttled: No such file"),
    (MODELS["i915"], THROTTLE + "status", 2, list(throttled()), "impossible"),
    (MODELS["i915 without gt/"], "power/rc6_residency_ms", 0, ["busy"], "no value"),
    (MODELS["v3d"], "device/gpu_stats", "engine\tload\nbin\t5", list(MODELS["v3d"].counters),
     "unknown form"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_costs_its_counter_and_one_line(sandbox, model, path, content, lost, complaint):
    replay = Replay(sandbox, model, {}, {path: content}, {path: content}, {}, {})
    first, second, _, recovered = replay.values
    assert first == second == pytest.approx(without(model.counters, *lost))
    assert recovered == pytest.approx(model.counters)
    (line,) = replay.log
    assert model.label in line and complaint in line


@pytest.mark.parametrize("content", ["error", "dozing", b"act", b""])
def test_a_bad_power_state_is_taken_for_sleep_and_named(sandbox, content):
    bad = {"device/power/runtime_status": content}
    replay = Replay(sandbox, "amdgpu", {}, bad, bad, {})
    assert replay.of("clock") == [None, None, 2310]
    assert None not in replay.of("vram used")
    (line,) = replay.log
    assert "card0/device/power/runtime_status" in line and "taken to be asleep" in line


def test_a_bad_queue_leaves_the_others_but_no_busiest(sandbox):
    model = MODELS["v3d"]
    text = model.files(1)["device/gpu_stats"].replace("render\t", "render\tx")
    replay = Replay(sandbox, model, {}, {"device/gpu_stats": text})
    assert replay.values == [pytest.approx(without(model.counters, "busy", "render busy"))]
    (line,) = replay.log
    assert "render busy" in line


def test_a_total_that_wraps_or_leaps_is_a_gap(sandbox):
    joules = [4200, 4290, 85, 185, 900_000, 900_050, 900_100]
    replay = Replay(sandbox, "i915", *({f"{HWMON}/energy1_input": n * 10**6} for n in joules))
    assert replay.of("power") == [90, None, 100, None, None, 50]
    (line,) = replay.log
    assert "impossible" in line


def test_rounding_in_a_residency_is_not_negative_work(sandbox):
    replay = Replay(sandbox, "i915 without gt/",
                    *({"power/rc6_residency_ms": ms} for ms in [5000, 6001, 6001, 9000]))
    assert replay.of("busy") == [0, 100, None]


def test_ivy_bridge_gives_no_busy(sandbox):
    deeper = {"power/rc6p_residency_ms": 1}
    assert Replay(sandbox, "i915 without gt/", deeper, deeper).values == [{"clock": 1100}]


def test_xe_without_a_card_sensor_gives_the_packages_power(sandbox):
    changes = {f"{HWMON}/energy1_input": None}
    assert Replay(sandbox, "xe", changes, changes).of("power") == [120]


def test_a_hwmon_that_is_renumbered_is_followed(sandbox):
    files = MODELS["radeon"].files(0)
    moved = {**dict.fromkeys(files), **{p.replace("hwmon3", "hwmon7"): v for p, v in files.items()}}
    replay = Replay(sandbox, "radeon", {}, moved)
    assert (replay.values, replay.log) == ([MODELS["radeon"].counters], [])


@pytest.mark.parametrize("name, safe", [
    ("amdgpu", lambda counter: counter.endswith(("used", "total"))),
    *((name, lambda counter: False) for name in ("i915", "xe", "nouveau", "unknown")),
    ("panfrost", lambda counter: True),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_sleeping_gpu_gives_only_what_is_safe(sandbox, name, safe):
    replay = Replay(sandbox, name, {}, {}, status="suspended")
    assert replay.values == [{c: v for c, v in MODELS[name].counters.items() if safe(c)}]
