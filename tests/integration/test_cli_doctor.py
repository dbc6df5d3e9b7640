"""judder doctor. A tree of files stands in for the GPU."""

import grp
import json
import os
import pwd
import shutil
import signal
import socket
import struct
from subprocess import PIPE

import pytest

from harness import cli
from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import JUDDER, JUDDERD, TIMEOUT, wait_until

needs_fdinfo = pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")

CLOCKS = "sys/devices/system/clocksource/clocksource0"


class Findings:
    def __init__(self, text):
        self.report = json.loads(text)

    def all(self, **wanted):
        return [finding for finding in self.report["findings"]
                if all(finding[key] == value for key, value in wanted.items())]

    def one(self, topic, **wanted):
        (finding,) = self.all(topic=topic, **wanted)
        return finding


def doctor(sandbox, judder=JUDDER, **options):
    return Findings(sandbox.run(judder, "doctor", "--json", **options).stdout)


@pytest.fixture(autouse=True)
def tree(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    sandbox.env["JUDDER_GPU_ROOT"] = str(tree.root)
    sandbox.env.pop("JUDDER_VULKAN_DISABLE", None)
    return tree


def follow(sandbox, tree, fix):
    assert fix.startswith("echo ") and fix.count(" /sys/") == 1
    sandbox.run("sh", "-c", fix.replace(" /sys/", f" {tree.root}/sys/"))


def test_no_gpu_and_no_daemon_are_no_failure(sandbox):
    findings = doctor(sandbox)
    assert findings.one("judderd")["detail"] == str(JUDDERD.resolve())
    for part in ("gl", "vulkan"):
        is_built = built_with(f"WITH_{part.upper()}")
        assert findings.one(part)["state"] == ("ok" if is_built else "absent")
    for source in ("vblank", "fdinfo", "sysfs", "nvml", "tracefs"):
        details = [finding["detail"] for finding in findings.all(topic=source, section="sources")]
        is_left_out = f"--enable-{source}" in "".join(details)
        assert details and is_left_out != built_with(f"WITH_{source.upper()}")
    assert findings.one("daemon")["state"] == "absent" and findings.report["daemon_user"] is None
    assert all(finding["fix"] for finding in findings.all(state="fixable"))

    lines = sandbox.judder("doctor").stdout.splitlines()
    assert lines[-1].startswith("Nothing is broken.")
    assert all(len(line) <= 80 or "/" in line or "fix: " in line for line in lines)
    assert os.listdir(sandbox.directory) == ["root"]


@needs_fdinfo
@pytest.mark.parametrize("driver", ["panfrost", "panthor"])
def test_the_fix_for_a_mali_turns_profiling_on(sandbox, tree, driver):
    tree.write(tree.add_gpu(driver, pdev=None) + "/device/profiling", 0)
    finding = doctor(sandbox).one("fdinfo", subject=driver)
    assert finding["state"] == "fixable" and "profiling is off" in finding["detail"]
    assert f" fix: {finding['fix']}\n" in sandbox.judder("doctor").stdout
    follow(sandbox, tree, finding["fix"])
    assert doctor(sandbox).one("fdinfo", subject=driver)["state"] == "ok"


def test_the_fix_for_a_slow_clock_changes_it(sandbox, tree):
    tree.write(f"{CLOCKS}/current_clocksource", "hpet")
    tree.write(f"{CLOCKS}/available_clocksource", "hpet acpi_pm ")
    assert doctor(sandbox).one("clock")["fix"] is None
    tree.write(f"{CLOCKS}/available_clocksource", "tsc hpet acpi_pm ")
    follow(sandbox, tree, doctor(sandbox).one("clock", state="fixable")["fix"])
    assert doctor(sandbox).one("clock", state="ok")["detail"].startswith("tsc")


@pytest.mark.parametrize("text, state", [("0 0 0", "fixable"), ("5000 0 1", "ok")])
def test_scheduler_statistics(sandbox, tree, text, state):
    tree.write("proc/thread-self/schedstat", text)
    assert doctor(sandbox).one("scheduler")["state"] == state


def test_it_writes_nothing_and_wakes_nothing(sandbox, tree):
    device = tree.add_gpu("amdgpu", status="suspended") + "/device"
    for name in ("gpu_busy_percent", "gpu_metrics", "hwmon/hwmon0/temp1_input"):
        tree.write(f"{device}/{name}", 1)
    tree.put(70, 5, fdinfo(driver="amdgpu"))
    log = sandbox.directory / "calls"
    sandbox.run("strace", "-fo", log, "-e", "trace=?open,openat,?mkdir,mkdirat,mount", JUDDER,
                "doctor", env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = log.read_text()
    assert "runtime_status" in calls or not built_with("WITH_SYSFS")
    for word in ("gpu_busy_percent", "gpu_metrics", "temp1_input", "/dev/dri/", "O_CREAT",
                 "O_WRONLY", "mkdir", "mount("):
        assert word not in calls


def test_a_missing_part_is_broken(sandbox):
    judder = cli.copy_programs(sandbox.directory / "bin")
    shutil.copy("/bin/false", judder.parent / "judderd")
    (judder.parent / ".libs/libjudder-vulkan.so").unlink(missing_ok=True)
    findings = doctor(sandbox, judder, status=1)
    assert "does not run" in findings.one("judderd", state="broken")["detail"]
    assert findings.one("config")["state"] == "absent"
    if built_with("WITH_VULKAN"):
        assert "missing its library" in findings.one("vulkan", state="broken")["detail"]


@pytest.mark.skipif(not built_with("WITH_VULKAN"), reason="configured with --disable-vulkan")
def test_a_manifest_for_every_architecture_leads_to_our_own_layer(sandbox):
    judder = cli.copy_programs(sandbox.directory / "bin")
    manifest = judder.parent / "share/vulkan/implicit_layer.d/judder.json"
    manifest.write_text('{"layer": {"library_path": "/usr/$LIB/judder/libjudder-vulkan.so"}}')
    assert doctor(sandbox, judder).one("vulkan", state="ok")["detail"] == str(
        judder.parent / ".libs/libjudder-vulkan.so")


def test_the_optional_packages_may_be_missing(sandbox):
    directory = sandbox.directory / "bin"
    directory.mkdir()
    shutil.copy(JUDDERD, directory)
    findings = doctor(sandbox, shutil.copy(JUDDER, directory))
    if findings.one("gl")["state"] in ("ok", "absent"):
        pytest.skip("the shim is installed on this machine, or was not built")
    assert "judder-gl" in findings.one("gl")["fix"] and not findings.all(state="broken")


def test_the_config_is_the_running_daemons(sandbox, daemon):
    config = sandbox.directory / "judder.conf"
    findings = doctor(sandbox)
    assert findings.one("config")["detail"] == f"{config} is valid"
    assert f"pid {daemon.process.pid}," in findings.one("daemon", state="ok")["detail"]
    config.write_text("[session default]\nbuffer = lots\n\nbufer = 1M\n")
    errors = doctor(sandbox, status=1).all(topic="config", state="broken")
    assert [error["detail"].split(" ")[0] for error in errors] == [f"{config}:2:", f"{config}:4:"]


def test_a_stopped_daemon_is_broken_and_a_dead_one_absent(sandbox, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    waiting = sandbox.spawn(JUDDER, "doctor", "--json", stdout=PIPE)
    findings = Findings(waiting.communicate(timeout=TIMEOUT)[0])
    assert waiting.returncode == 1 and "SIGCONT" in findings.one("daemon", state="broken")["fix"]
    daemon.kill()
    assert doctor(sandbox).one("daemon")["state"] == "absent"


OLD_STATUS = b"\x0a\x050.0.1\x10\x07\x18\x01\x20\x01\x28\x01\x32\x03tsc\x38\x00\x40\x00"


@pytest.mark.parametrize("reply, state, detail", [
    (b"\x08\x63\x12\x02no", "broken", "speaks protocol version 99"),
    (b"\x08\x01\x22" + bytes([len(OLD_STATUS)]) + OLD_STATUS, "fixable", "judderd 0.0.1, pid 7"),
    (b"\xff\xff", "broken", "makes no sense"),
], ids=["protocol", "release", "garbage"])
def test_a_daemon_of_another_version(sandbox, reply, state, detail):
    sandbox.runtime.mkdir()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(sandbox.runtime / "control.sock"))
        server.listen()
        server.settimeout(TIMEOUT)
        process = sandbox.spawn(JUDDER, "doctor", "--json", stdout=PIPE)
        with server.accept()[0] as client:
            client.sendall(struct.pack("<I", len(reply)) + reply)
            finding = Findings(process.communicate(timeout=TIMEOUT)[0]).one("daemon", state=state)
    assert detail in finding["detail"] and "restart judderd" in finding["fix"]
    assert process.returncode == (state == "broken")


@cli.needs_root
def test_an_ordinary_user_is_told_which_group_to_join(sandbox, daemon):
    findings = doctor(sandbox, cli.copy_programs(sandbox.directory / "bin"), **cli.NOBODY)
    user = pwd.getpwuid(cli.NOBODY["user"]).pw_name
    has_group = "judder" in [group.gr_name for group in grp.getgrall()]
    assert findings.report["user"] == user
    assert findings.one("control", state="fixable")["fix"].startswith(
        f"usermod -aG judder {user};" if has_group
        else f"groupadd -r judder && usermod -aG judder {user};")


@cli.needs_root
@needs_fdinfo
def test_the_daemons_rights_are_shown_apart_from_the_callers(sandbox, tree):
    tree.add_gpu("i915")
    tree.put(70, 5, fdinfo(1, engine_render="1 ns")).put(71, 5, fdinfo(2, engine_render="1 ns"))
    (tree.root / "proc/71").chmod(0o700)
    sandbox.directory.chmod(0o777)
    programs = cli.copy_programs(sandbox.directory / "bin").parent
    sandbox.start_daemon("[session default]\nsources = fdinfo\n", **cli.NOBODY,
                         wrapper=["sh", "-c", f'shift; exec {programs}/judderd "$@"', "sh"])
    user = pwd.getpwuid(cli.NOBODY["user"]).pw_name

    def look():
        findings = doctor(sandbox)
        return "1 GPU client" in findings.one("fdinfo", section="daemon")["detail"] and findings

    findings = wait_until(look, "the daemon to find its client")
    assert (findings.report["user"], findings.report["daemon_user"]) == ("root", user)
    assert "other users" in findings.one("fdinfo", section="daemon")["detail"]
    assert not findings.all(topic="fdinfo", section="sources", state="fixable")
    assert f"The daemon, as {user}: what its sessions get, by its own rights" in sandbox.judder(
        "doctor").stdout
    assert doctor(sandbox, programs / "judder", **cli.NOBODY).one(
        "fdinfo", section="sources", state="fixable")["fix"]
