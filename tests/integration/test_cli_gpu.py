"""judder gpu and its captures. A tree of files stands in for the machine."""

import contextlib
import itertools
import json
import os
import pathlib
import re
import signal
import tempfile
import threading
from subprocess import PIPE

import pytest

from harness import cli
from harness.gpu_apps import App, StandInGpu
from harness.gpu_drivers import MODELS
from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.nvidia import ADDRESS, GAME, MIB, Nvidia
from harness.programs import JUDDER, TIMEOUT, Sandbox, wait_until

pytestmark = pytest.mark.skipif(not (built_with("WITH_FDINFO") and built_with("WITH_SYSFS")),
                                reason="built without fdinfo or sysfs")
needs_nvml = pytest.mark.skipif(not built_with("WITH_NVML"), reason="built without nvml")

DEVICE = "sys/class/drm/card0/device"
HWMON = f"{DEVICE}/hwmon/hwmon3"
UNDER_STRACE = {"ASAN_OPTIONS": "detect_leaks=0"}


@contextlib.contextmanager
def changing(tree, name, contents):
    """Each read of the file gets the next of `contents`: it is a new FIFO every time."""
    path, spare = tree.root / name, tree.root / f"spare-{name.replace('/', '-')}"
    is_over = threading.Event()

    def renew():
        os.mkfifo(spare)
        spare.replace(path)

    def serve():
        for content in contents:
            with open(path, "w") as fifo:
                if is_over.is_set():
                    return
                renew()
                fifo.write(content)

    renew()
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        while thread.is_alive():
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
            thread.join(0.01)


def amd_client(client_id, gfx_ns, vram_mib):
    return fdinfo(client_id, "amdgpu", engine_gfx=f"{gfx_ns} ns",
                  memory_vram=f"{vram_mib * 1024} KiB", memory_cpu="0 KiB")


def working_client(client_id, ms_a_read, vram_mib):
    return (amd_client(client_id, n * ms_a_read * 10**6, vram_mib) for n in itertools.count(1))


@pytest.fixture
def tree(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    sandbox.env["JUDDER_GPU_ROOT"] = str(tree.root)
    tree.add_gpu("amdgpu")
    tree.write(f"{DEVICE}/gpu_busy_percent", 42)
    tree.write(f"{DEVICE}/mem_info_vram_used", 512 * MIB)
    tree.write(f"{DEVICE}/mem_info_vram_total", 8192 * MIB)
    tree.write(f"{HWMON}/temp1_input", 54000)
    tree.write(f"{HWMON}/power1_average", 120_500_000)
    return tree.put(70, 5, amd_client(1, 10**9, 64))


def survey(sandbox, *args, **options):
    return json.loads(sandbox.judder("gpu", "--json", *args, **options).stdout)


def counters(result, index=0):
    return result["intervals"][0]["devices"][index]["counters"]


def files_in(directory):
    return {str(path.relative_to(directory)): path.read_bytes()
            for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module", autouse=True)
def hung_nvml():
    """Giving up takes 10 s, which pass while the other tests run."""
    with tempfile.TemporaryDirectory() as directory:
        box = Sandbox(pathlib.Path(directory))
        machine = Nvidia(box)
        machine.add_gpu(busy="hang")
        yield [box.spawn(JUDDER, name, stdout=PIPE, stderr=PIPE) for name in ("gpu", "doctor")]
        box.close()


def test_the_text_shows_devices_and_then_clients_by_busy_time(sandbox, tree):
    tree.add_gpu("v3d", pdev=None, card=1, status="suspended")
    tree.write("sys/class/drm/card1/device/uevent", "DRIVER=v3d\nOF_COMPATIBLE_0=brcm,2711-v3d")
    tree.write("usr/share/misc/pci.ids", "1233  Other\n\t5678  Wrong\n1234  Vendor\n# a comment\n"
               "\t5677  Older\n\t\t5678 0001  A board\n\t5678  Example 9000")
    tree.put(71, 5, "", "evil\x1b[2J\rname").put(72, 5, fdinfo(3, "amdgpu"), "mute")
    with changing(tree, "proc/71/fdinfo/5", working_client(2, 100, 1)):
        text = sandbox.judder("gpu").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.sub(r" +[1-9.][\d.]*% gfx", " SOME gfx", text) == """\
amdgpu 0000:03:00.0
  model        Example 9000
  nodes        card0, renderD128
  state        awake
  busy         42.0%
  memory       vram 512 MiB of 8 GiB
  temperature  54 C
  power        120.5 W

      PID     BUSY ENGINE             MEMORY REGION           PROCESS
       71 SOME gfx                 1 MiB vram             evil?[2J?name
       70     0.0%                    64 MiB vram             game
       72  unknown                   unknown                  mute

v3d
  model        brcm,2711-v3d
  nodes        card1, renderD129
  state        asleep; what would wake it is left unread

'judder doctor' says what else could be measured, and how.
"""


@pytest.mark.parametrize("flags, text", [
    ({"": 0, "power": 0}, "no"),
    ({"": 1, "power": 0}, "yes"),
    ({"": 1, "thermal": 1, "power": 0, "gt1": 1, "gt1 power": 1}, "yes: thermal, gt1 power"),
    ({}, "unknown"),
])
def test_the_text_gives_the_reasons_for_throttling(sandbox, flags, text):
    for name, values in {"t0": {"": 0}, "t1": flags}.items():
        GpuTree(sandbox.directory / name).write("nvml", "device\tnvidia\n" + "\n".join(
            f"device\tnvidia\t{part}\tthrottled\tlevel\t{value}" for part, value in values.items()))
    assert f"  throttled    {text}\n" in sandbox.judder("gpu", "--replay", ".").stdout


def test_a_replay_gives_exactly_what_the_live_run_gave(sandbox, tree):
    tree.put(80, 3, "pos:\t0\nflags:\t02\n", "bystander")
    (tree.root / HWMON / "fan1_input").mkdir()  # its read fails
    other = tree.add_gpu("i915", "0000:00:02.0", card=1)
    tree.write(f"{other}/gt/gt0/rc6_residency_ms", 0)
    with changing(tree, "proc/70/fdinfo/5", working_client(1, 100, 64)), \
            changing(tree, f"{other}/gt/gt0/rc6_residency_ms",
                     (f"{50 * n}\n" for n in itertools.count(1))), \
            changing(tree, f"{HWMON}/temp1_input", itertools.chain(
                ["54000\n"], itertools.repeat("half-writ"))):
        live = sandbox.judder("gpu", "--json", "--capture", "saved")
    replay = sandbox.judder("gpu", "--json", "--replay", "saved")
    assert replay.stdout == live.stdout
    assert "fan1_input: Is a directory" in replay.stderr

    result = json.loads(live.stdout)
    (client,) = result["intervals"][0]["clients"]
    assert (client["pid"], client["process"], client["device"]) == (70, "game", f"amdgpu {PDEV}")
    assert 0 < client["engines"]["gfx"] <= 20 and client["resident_bytes"]["vram"] == 64 * MIB
    assert counters(result)["power"] == {"value": 120.5, "unit": "W", "kind": "level"}
    assert counters(result)["temperature"]["value"] is None
    assert 90 <= counters(result, 1)["busy"]["value"] < 100
    assert counters(result, 1)["busy"]["kind"] == "interval"

    saved = files_in(sandbox.directory / "saved")
    assert saved[f"t1/{DEVICE}/gpu_busy_percent"] == b"42\n"
    assert saved["t1/proc/70/comm"] == b"game\n"
    assert not re.search(r"bystander|proc/80\b", str(saved))
    assert "GPU usage of processes that have a GPU open" in live.stderr
    version = sandbox.judder("--version").stdout.strip()
    assert f"by {version} on Linux {os.uname().release}" in " ".join(
        sandbox.judder("gpu", "--replay", "saved").stdout.split())


def test_a_shared_client_is_replayed_with_the_process_that_uses_it(sandbox, tree):
    for pid, name in {71: "launcher", 72: "player"}.items():
        tree.put(pid, 5, amd_client(2, 0, 1), name)
        tree.write(f"proc/{pid}/maps", "1000-2000 r--p 00000000 08:01 7 /home/private.txt")
    tree.write("proc/72/maps", "1000-2000 r--p 00000000 08:01 7 /home/private.txt\n"
               "2000-3000 rw-s 00000000 00:05 9 /dev/dri/renderD128")
    live = survey(sandbox, "--capture", "saved")
    assert [client["process"] for client in live["intervals"][0]["clients"]] == ["game", "player"]
    assert survey(sandbox, "--replay", "saved") == live
    assert "private" not in str(files_in(sandbox.directory / "saved"))


def test_a_capture_of_the_real_proc_has_only_the_processes_that_use_a_gpu(sandbox):
    gpu = StandInGpu(sandbox.directory)
    # Its fdinfo has no usage, as with a driver that judder cannot read yet.
    app = App(sandbox, f"held = open('{gpu.node('client', '')}')")
    survey(sandbox, "--capture", "saved", env={"JUDDER_GPU_ROOT": gpu.env["JUDDER_GPU_ROOT"]})
    saved = files_in(sandbox.directory / "saved")
    assert saved[f"t0/proc/{app.pid}/fdinfo/3"].startswith(b"pos:")
    assert not re.search(rf"proc/({os.getpid()}|{os.getppid()}|{app.pid}/fdinfo/0)\b", str(saved))


def test_a_capture_has_all_that_each_driver_needs(sandbox):
    numbers, left = itertools.count(), set(MODELS)

    def start(name):
        tree = GpuTree(sandbox.directory / f"root{next(numbers)}")
        MODELS[name].add_to(tree, later=1)
        return f"{tree.root}.saved", sandbox.spawn(
            JUDDER, "gpu", "--json", "--capture", f"{tree.root}.saved",
            env={"JUDDER_GPU_ROOT": str(tree.root)}, stdout=PIPE)

    # A read that was kept off its core gives no rate, so a driver can need another go.
    def capture_those_left():
        for name, (saved, process) in {name: start(name) for name in left}.items():
            live = json.loads(process.communicate(timeout=TIMEOUT)[0])
            assert survey(sandbox, "--replay", saved) == live, name
            # v3d's file has a clock of its own, which stands still here.
            if set(counters(live)) == set(MODELS[name].counters if name != "v3d" else []):
                left.remove(name)
        return not left

    wait_until(capture_those_left, "every counter of every driver")


def test_a_file_that_changes_within_a_round_is_replayed_read_by_read(sandbox, tree):
    # The list of devices and each source read it, and only one of them finds it awake at a time.
    states = itertools.cycle(["active\n", "suspended\n", "suspended\n"])
    status = f"{DEVICE}/power/runtime_status"
    with changing(tree, status, states):
        live = survey(sandbox, "--capture", "saved")
    saved = files_in(sandbox.directory / "saved")
    assert {b"active\n", b"suspended\n"} <= {saved[name] for name in saved if status in name}
    assert any("/again/" in name for name in saved)
    assert survey(sandbox, "--replay", "saved") == live


def test_a_sleeping_gpu_gets_no_read_that_would_wake_it(sandbox, tree):
    tree.write(f"{DEVICE}/power/runtime_status", "suspended")
    log = sandbox.directory / "opens"
    result = json.loads(sandbox.run("strace", "-fo", log, "-e", "trace=openat", JUDDER, "gpu",
                                    "--json", env=UNDER_STRACE).stdout)
    assert result["intervals"][0]["devices"][0]["asleep"] is True
    assert set(counters(result)) == {"vram used", "vram total"}
    assert "mem_info_vram_used" in log.read_text()
    assert not re.search("gpu_busy_percent|_input|_average", log.read_text())


def test_a_hung_sensor_costs_only_its_own_counter(sandbox, tree):
    os.mkfifo(tree.root / HWMON / "fan1_input")
    live = sandbox.judder("gpu", "--json", "--capture", "saved")
    assert "fan1_input: it gives no answer" in live.stderr
    assert set(counters(json.loads(live.stdout))) == {
        "busy", "power", "temperature", "vram used", "vram total"}
    assert sandbox.judder("gpu", "--json", "--replay", "saved").stdout == live.stdout


@needs_nvml
def test_a_gpu_that_only_nvml_knows_is_shown_and_replayed_without_it(sandbox):
    Nvidia(sandbox).add_gpu()
    live = survey(sandbox, "--capture", "saved")
    (interval,) = live["intervals"]
    assert [(d["label"], d["nodes"]) for d in interval["devices"]] == [(f"nvidia {ADDRESS}", [])]
    assert counters(live)["temperature"]["value"] == 71
    game = next(client for client in interval["clients"] if client["pid"] == GAME)
    assert (game["process"], game["client_id"]) == ("game", None)
    assert sum(game["resident_bytes"].values()) == 700 * MIB

    log = sandbox.directory / "calls"
    replay = sandbox.run("strace", "-fo", log, "-e", "trace=file", JUDDER, "gpu", "--json",
                         "--replay", "saved", env=UNDER_STRACE)
    assert json.loads(replay.stdout) == live
    _, start, calls = log.read_text().partition('AT_FDCWD, "saved"')
    assert start and not re.search(f'"/(proc|sys|dev)|libnvidia|"{sandbox.directory}', calls)


@cli.needs_root
def test_an_ordinary_user_hears_that_processes_are_hidden(sandbox, tree):
    tree.put(71, 5, amd_client(2, 0, 1), "secret")
    (tree.root / "proc/71").chmod(0o700)
    (sandbox.directory / "saved").mkdir()
    (sandbox.directory / "saved").chmod(0o777)
    judder = cli.copy_programs(sandbox.directory / "bin")
    text = sandbox.run(judder, "gpu", "--capture", "saved", **cli.NOBODY).stdout
    assert "game" in text and "secret" not in text
    assert "Other users' processes are hidden: 'sudo judder gpu' shows them." in text
    assert survey(sandbox, "--replay", "saved")["processes_hidden"] is True


def test_no_gpu_is_no_failure(sandbox):
    env = {"JUDDER_GPU_ROOT": str(GpuTree(sandbox.directory / "root").root)}
    assert "No GPU was found" in sandbox.judder("gpu", "--capture", "saved", env=env).stdout
    (interval,) = survey(sandbox, "--replay", "saved")["intervals"]
    assert interval["devices"] == interval["clients"] == []


def test_a_wrong_root_is_named(sandbox):
    result = sandbox.judder("gpu", env={"JUDDER_GPU_ROOT": "nowhere"}, status=1)
    assert "cannot read nowhere" in result.stderr and "unset JUDDER_GPU_ROOT" in result.stderr


@pytest.mark.parametrize("directory, message", [
    ("root", "Directory not empty; name another"),
    ("root/proc/70/comm", "Not a directory"),
    ("no/parent", "create its parent first"),
])
def test_a_capture_replaces_nothing(sandbox, tree, directory, message):
    before = files_in(sandbox.directory)
    assert message in sandbox.judder("gpu", "--capture", directory, status=1).stderr
    assert files_in(sandbox.directory) == before


def capture_with_fault(sandbox, directory, fault):
    return sandbox.spawn("strace", "-o", os.devnull, "-e", f"inject={fault}", JUDDER, "gpu",
                         "--capture", directory, env=UNDER_STRACE, stdout=PIPE, stderr=PIPE)


def test_a_capture_is_whole_or_not_there(sandbox, tree):
    mkdir, rename = "?mkdir,?mkdirat", "?rename,?renameat,?renameat2"
    (sandbox.directory / "empty").mkdir()
    failing = [capture_with_fault(sandbox, "new", f"{mkdir}:error=ENOSPC:when=40"),
               capture_with_fault(sandbox, "empty", f"{rename}:error=ENOSPC:when=3")]
    early = capture_with_fault(sandbox, "early", "?poll,?ppoll:signal=TERM")
    late = capture_with_fault(sandbox, "late", f"{mkdir}:signal=TERM:when=40")
    for process in failing:
        assert "No space left on device; free some space" in cli.finish(process, 1)
    for process in (early, late):
        cli.finish(process, -signal.SIGTERM)

    assert sorted(os.listdir(sandbox.directory)) == ["empty", "late", "root"]
    assert os.listdir(sandbox.directory / "empty") == []
    assert sorted(os.listdir(sandbox.directory / "late")) == ["about", "t0", "t1"]
    assert counters(survey(sandbox, "--replay", "late"))["busy"]["value"] == 42


@needs_nvml
def test_a_hung_source_is_given_up(hung_nvml):
    (devices, errors), (findings, _) = (p.communicate(timeout=TIMEOUT) for p in hung_nvml)
    assert [process.returncode for process in hung_nvml] == [1, 1]
    assert devices.startswith(f"nvidia {ADDRESS}\n")
    assert "cannot read nvml: it gave no answer in 10 s" in errors
    assert re.search("broken +nvml +it could not be tried: it gave no answer", findings)
