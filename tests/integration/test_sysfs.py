"""The sysfs source in the real daemon and in judder doctor. Trees of files stand in for GPUs."""

import itertools
import json
import os
import time

import pytest

from harness import cli
from harness.file_watch import OpenWatch, SlowFile, make_hang, take_reader
from harness.gpu_drivers import DISCRETE_METRICS, HWMON, MODELS, gpu_metrics
from harness.gpu_tree import PDEV, GpuTree, built_with
from harness.programs import wait_until
from harness.traces import Trace

pytestmark = pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")

AMD, TEXT_ONLY = MODELS["amdgpu"], MODELS["amdgpu without gpu_metrics"]
OTHER_PDEV = "0000:04:00.0"
OTHER_AMD = f"amdgpu {OTHER_PDEV}"
METRICS = "device/gpu_metrics"
MS = 10**6


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def steps(samples):
    return [b.ts - a.ts for a, b in itertools.pairwise(samples)]


def changes(samples):
    """The values in turn, without repeats, and None for a gap."""
    return [value for value, _ in itertools.groupby(None if s.gap else s.value for s in samples)]


class Machine:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.tree = GpuTree(sandbox.directory / "root")
        self.env = {"JUDDER_GPU_ROOT": str(self.tree.root)}

    def start(self, period="20ms", env=None, **options):
        self.daemon = self.sandbox.start_daemon(
            f"[session default]\nsources = sysfs\nsample_period = {period}\n",
            env={**self.env, **(env or {})}, **options)

    def counters(self, session="default"):
        path = self.sandbox.directory / "now.pftrace"
        self.sandbox.judder("snapshot", session, "-o", path)
        return Trace(path).counters

    def samples(self, counter, label=AMD.label, session="default"):
        return self.counters(session).where(name=f"GPU {counter} ({label})")

    def wait(self, counter, label=AMD.label, count=1, session="default", **wanted):
        """Gives all the counter's samples, once enough of them are as wanted."""
        def look():
            samples = self.samples(counter, label, session)
            return len(samples.where(**{"gap": False, **wanted})) >= count and samples
        return wait_until(look, f"{counter} of {label}: {wanted}")

    def wait_for_more(self, counter, label=AMD.label, count=3):
        since = now()
        return self.wait(counter, label, count, ts=lambda ts: ts > since)

    def status(self):
        return next(s for s in self.sandbox.status()["sources"] if s["name"] == "sysfs")

    def wait_for_status(self, text):
        wait_until(lambda: text in self.status()["detail"], f"the status to say {text}")

    def complaints(self):
        return [line for line in self.daemon.log().splitlines() if "/sys/" in line]


@pytest.fixture
def machine(sandbox):
    return Machine(sandbox)


def test_two_gpus_each_have_their_counters_once(machine):
    AMD.add_to(machine.tree)
    MODELS["amdgpu APU"].add_to(machine.tree, card=1, pdev=OTHER_PDEV)
    machine.tree.add_gpu("vkms", pdev="", card=2)
    with OpenWatch(machine.tree.root / "sys/class/drm/card0") as watch:
        machine.start()
        machine.wait_for_more("busy", OTHER_AMD)
        settled = time.monotonic()
        since = now()
        machine.wait_for_more("busy", count=5)

    counters = machine.counters()
    latest = {sample.name: sample.value for sample in counters.where(gap=False)}
    assert latest == {f"GPU {name} ({label})": value
                      for label, model in ((AMD.label, AMD), (OTHER_AMD, MODELS["amdgpu APU"]))
                      for name, value in model.counters.items()}
    # The file's one read stamps them all, and ends the interval that the previous one began.
    clock, heat, busy = (
        counters.where(name=f"GPU {name} ({AMD.label})", ts=lambda ts: ts > since)
        for name in ("clock", "temperature", "busy"))
    assert clock.column("ts") == heat.column("ts") == busy.column("ts")
    assert changes(busy) == [87, None]
    assert (clock[0].unit, heat[0].unit, busy[0].unit, busy[0].category) == ("MHz", "C", "%", "gpu")

    assert not watch.names() & {"pcie_bw", "config", "current_link_speed"}
    assert max(watch.times("gpu_busy_percent", "freq1_input", "temp1_input"), default=0) < settled
    assert machine.complaints() == []
    status = machine.status()
    assert status["available"] and f"{AMD.label}: {len(AMD.counters)} counters" in status["detail"]


def test_a_rate_lies_over_the_work_that_it_counted(machine):
    card = MODELS["i915"].add_to(machine.tree)
    label = MODELS["i915"].label
    machine.start("1ms")
    machine.wait("power", label)
    before = now()
    machine.tree.write(f"{card}/{HWMON}/energy1_input", 10**9 + 3 * 10**6)
    after = now()
    samples = machine.wait("power", label, value=lambda watts: watts > 0)
    ((work, following),) = [pair for pair in itertools.pairwise(samples) if pair[0].value]
    assert work.ts < after and before < following.ts
    assert work.value * (following.ts - work.ts) / 1e9 == pytest.approx(3, rel=1e-3)
    # Energy over a millisecond would be noise.
    assert min(steps(samples)) > 25 * MS


def test_a_period_of_a_millisecond(machine):
    MODELS["panfrost"].add_to(machine.tree)
    machine.start("1ms")
    wait_until(lambda: min(steps(machine.samples("clock", "panfrost")), default=MS * 2) < 1.5 * MS,
               "two readings a tick apart")


def test_a_long_period_reads_at_once_for_each_new_session(machine):
    AMD.add_to(machine.tree)
    machine.start("1h")
    read = machine.wait("clock")[-1].ts
    wait_until(lambda: now() > read + 1300 * MS, "more time than a firmware's mean describes")
    machine.sandbox.judder("start", "later", "--sources", "sysfs", "--sample-period", "1h")
    machine.wait("clock", session="later", value=2310)
    busy, end = machine.wait("busy")[-2:]
    assert (busy.value, end.gap) == (87, True)
    assert end.ts - busy.ts == pytest.approx(1000 * MS, rel=1e-3)


def test_a_new_session_gets_no_interval_from_before_it(machine):
    label = MODELS["i915"].label
    MODELS["i915"].add_to(machine.tree)
    machine.start("1h")
    machine.wait("temperature", label)
    started = now()
    machine.sandbox.judder("start", "later", "--sources", "sysfs")
    assert machine.wait("power", label, session="later")[0].ts > started


@pytest.mark.parametrize("error, words", [("EBUSY", "busy"), ("EPERM", "not permitted")])
def test_a_read_that_fails_is_a_gap_and_one_line(machine, error, words):
    sensor = machine.tree.root / TEXT_ONLY.add_to(machine.tree) / HWMON / "freq1_input"
    failing = machine.tree.write("failing", 1).root / "failing"
    machine.start(env={"LSAN_OPTIONS": "detect_leaks=0"}, wrapper=[
        "strace", "-D", "-f", "-o", os.devnull, "-P", failing, "-e", "trace=read",
        "-e", f"inject=read:error={error}"])

    def sensor_descriptors():
        fds = f"/proc/{machine.daemon.process.pid}/fd"
        return machine.sandbox.run("ls", "-l", fds, status=None).stdout.count(str(failing))

    machine.wait("clock")
    (sensor.parent / "link").symlink_to(failing)
    (sensor.parent / "link").replace(sensor)
    machine.wait("clock", gap=True)
    machine.wait_for_more("memory clock", count=5)
    assert "freq1_input fails" in machine.status()["detail"]
    machine.tree.write(sensor, 500_000_000)
    assert changes(machine.wait("clock", value=500)) == [2300, None, 500]
    assert changes(machine.samples("memory clock")) == [990]
    assert sensor_descriptors() == 0
    (line,) = machine.complaints()
    assert "freq1_input" in line and words in line


WAKING = {"gpu_metrics", "gpu_busy_percent", "mem_busy_percent", "freq1_input", "freq2_input",
          "power1_average", "temp1_input", "temp2_input", "temp3_input", "fan1_input"}


def test_a_sleeping_gpu_gets_no_read_that_could_wake_it(machine):
    card = AMD.add_to(machine.tree, status="suspended", control="auto")
    for number, name in enumerate(["i915", "xe", "unknown"], 1):
        MODELS[name].add_to(machine.tree, card=number, pdev=f"0000:1{number}:00.0",
                            status="suspended", control="auto")
    with OpenWatch(machine.tree.root / "sys/class/drm") as watch:
        machine.start()
        machine.wait("vram used", count=2)
    opened = {name for name in watch.names() if not name.endswith("_label")}
    assert {name for name in opened if not name.startswith("mem_info_")} == {
        "uevent", "dev", "name", "runtime_status"}
    assert "asleep" in machine.status()["detail"]

    machine.tree.write(f"{card}/device/power/runtime_status", "active")
    machine.wait("busy")
    machine.tree.write(f"{card}/device/power/runtime_status", "suspended")
    assert changes(machine.wait("clock", gap=True))[-2:] == [2310, None]
    woke = now()
    machine.tree.write(f"{card}/device/power/runtime_status", "active")
    busy = machine.wait("busy", ts=lambda ts: ts > woke)
    assert [sample.gap for sample in busy if sample.ts < woke][-1]
    assert machine.complaints() == []


def test_an_idle_gpu_is_left_alone_and_its_work_is_noticed(machine):
    """Beside it are a busy one, and an idle one of Intel's that cannot sleep."""
    delay_ms = 300
    idle = gpu_metrics("1.3", **{**DISCRETE_METRICS, "gfx_activity": 1, "mm_activity": 0})
    card = AMD.add_to(machine.tree, changes={METRICS: idle}, control="auto", delay_ms=delay_ms)
    AMD.add_to(machine.tree, card=1, pdev=OTHER_PDEV, control="auto", delay_ms=delay_ms)
    intel, intel_label = machine.tree.add_gpu("i915", "0000:00:02.0", 2), "i915 0000:00:02.0"
    machine.tree.write(f"{intel}/gt/gt0/rps_act_freq_mhz", 0)
    machine.tree.write(f"{intel}/gt/gt0/throttle_reason_status", 0)

    with OpenWatch(machine.tree.root / card) as watch:
        machine.start("100ms")
        machine.wait_for_status("left alone to fall asleep")
        machine.tree.write(f"{card}/{METRICS}", gpu_metrics("1.3", **DISCRETE_METRICS))
        machine.wait("busy", value=87, count=5)
    silence = max(b - a for a, b in itertools.pairwise(watch.times(*WAKING)))
    assert silence > delay_ms / 1000 + 1
    assert changes(machine.samples("clock"))[-3:] == [2310, None, 2310]
    assert changes(machine.samples("busy"))[-4:] == [1, None, 87, None]
    assert changes(machine.samples("vram used")) == [AMD.counters["vram used"]]

    flags, clock = machine.samples("throttled", intel_label), machine.samples("clock", intel_label)
    assert steps(flags)[-1] > 450 * MS
    assert len(clock.where(ts=lambda ts: flags[-2].ts < ts < flags[-1].ts)) > 1
    assert changes(machine.samples("busy", OTHER_AMD))[-2:] == [87, None]
    assert not machine.samples("clock", OTHER_AMD).where(gap=True)
    started = now()
    machine.tree.write(f"{intel}/gt/gt0/rps_act_freq_mhz", 900)
    wait_until(lambda: min(steps(machine.samples("throttled", intel_label).where(
        ts=lambda ts: ts > started)), default=10**9) < 400 * MS, "the flags to be read as asked")


def test_slow_and_hung_sensors_hold_up_nothing_else(machine):
    hwmon = machine.tree.root / TEXT_ONLY.add_to(machine.tree) / HWMON
    AMD.add_to(machine.tree, card=1, pdev=OTHER_PDEV)
    with SlowFile(hwmon / "power1_average", 99_000_000, 0.02):
        machine.start("10ms")
        machine.wait("clock")
        make_hang(hwmon / "freq1_input")
        machine.wait_for_status("freq1_input does not answer")
        machine.wait_for_status("power1_average is backed off")
        power = machine.wait("power", value=99, count=4)
        assert min(steps(power)[1:]) > 19 * 20 * MS
        assert changes(machine.samples("clock")) == [2300, None]
        machine.wait_for_more("memory clock")
        machine.wait_for_more("clock", OTHER_AMD)
        (line,) = machine.complaints()
        assert "freq1_input: a read of it has not returned" in line

        with open(take_reader(hwmon / "freq1_input"), "w") as reader:
            machine.tree.write(hwmon / "freq1_input", 600_000_000)
            reader.write("500000000\n")
        assert changes(machine.wait("clock", value=600)) == [2300, None, 500, 600]

    make_hang(hwmon / "freq2_input")
    held = wait_until(lambda: take_reader(hwmon / "freq2_input"), "a read to hang")
    machine.daemon.stop()
    os.close(held)


def test_gpus_and_their_files_come_and_go(machine):
    first = TEXT_ONLY.add_to(machine.tree, changes={"device/gpu_busy_percent": None})
    card = machine.tree.add_gpu("radeon", OTHER_PDEV, 1)
    machine.start()
    machine.wait("clock")
    machine.tree.write(f"{card}/{HWMON}/temp1_input", 51000)
    MODELS["lima"].add_to(machine.tree, card=2)
    machine.wait("temperature", f"radeon {OTHER_PDEV}", value=51)
    machine.wait("clock", "lima", value=200)
    (line,) = wait_until(machine.complaints, "the missing file to be named")
    assert "there is no /sys/class/drm/card0/device/gpu_busy_percent" in line

    (machine.tree.root / first).rename(machine.tree.root / "unplugged")
    wait_until(lambda: AMD.label not in machine.status()["detail"], "the GPU to be forgotten")
    last = {sample.name: sample for sample in machine.counters() if AMD.label in sample.name}
    assert len(last) == len(TEXT_ONLY.counters) - 1 and all(s.gap for s in last.values())


def test_a_bad_uevent_renames_no_counter(machine):
    card = AMD.add_to(machine.tree)
    machine.start()
    machine.wait("clock")
    machine.tree.write(f"{card}/device/uevent", b"DRIVER=amd")
    wait_until(machine.complaints, "the file to be named")
    assert changes(machine.wait_for_more("clock")) == [2310]
    assert all(AMD.label in name for name in machine.counters().column("name"))
    (line,) = machine.complaints()
    assert "card0/device/uevent: it is cut short" in line


def findings(machine, judder=None, **options):
    result = machine.sandbox.run(judder or cli.JUDDER, "doctor", "--json", env=machine.env,
                                 status=None, **options)
    return [(f["subject"], f["state"], f["detail"], f["fix"])
            for f in json.loads(result.stdout)["findings"] if f["topic"] == "sysfs"]


def test_doctor_says_what_each_gpu_gives(machine):
    MODELS["nouveau"].add_to(machine.tree, changes={f"{HWMON}/fan1_input": "fast"})
    sleeper = AMD.add_to(machine.tree, card=1, pdev=OTHER_PDEV, status="suspended")
    machine.tree.add_gpu("vkms", pdev="", card=2)
    with OpenWatch(machine.tree.root / sleeper) as watch:
        works, broken, asleep, virtual = findings(machine)
    assert works == (f"nouveau {PDEV}", "ok", "temperature, power", None)
    assert broken[1] == "absent" and "fan1_input: it is cut short" in broken[2]
    assert asleep[0] == OTHER_AMD and "vram used" in asleep[2] and "asleep" in asleep[2]
    assert virtual[:2] == ("vkms", "absent")
    assert "runtime_status" in watch.names() and not watch.names() & WAKING


def test_doctor_gives_the_fix_for_a_refused_file(machine):
    path = f"/{MODELS['radeon'].add_to(machine.tree)}/{HWMON}/temp1_input"
    judder, user = None, {}
    if os.getuid() == 0:
        judder, user = cli.copy_programs(machine.sandbox.directory / "bin"), cli.NOBODY
        machine.sandbox.directory.chmod(0o755)
    (machine.tree.root / path[1:]).chmod(0)
    works, refused = findings(machine, judder, **user)
    assert works[1:3] == ("ok", "clock")
    assert (refused[1], refused[3]) == ("fixable", f"chmod a+r {path}")
