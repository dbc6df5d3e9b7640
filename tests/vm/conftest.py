"""
One boot runs the scenarios of the guest*.py files, for all the tests of the build tree.
JUDDER_VM_SCENARIOS, a list of their names or their files' names, leaves out the others.
Another boot, with systemd, runs those of guest_service.py on the packages in JUDDER_PACKAGES.
"""

import json
import os
import pathlib
import platform
import shutil
import subprocess
import sys
import types

import pytest

from harness.gpu_tree import built_with
from harness.programs import BUILD, SANITIZER_FLAGS, SOURCE

PROGRAMS = ["qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "apt-get", "kmscube",
            "modetest", "weston", "weston-simple-egl", "vkcube-wayland", "strace"]
# In the order of running: each file, the build option that it tests, and its scenarios.
SCENARIOS = [
    ("guest_kernel", "WITH_TRACEFS",
     ["kernel_jobs", "kernel_jobs_6_17", "kernel_overrun", "kernel_instances", "kernel_rights"]),
    # weston is last, as killing it leaves the terminal in graphics mode.
    ("guest", "WITH_VBLANK",
     ["display_life", "before_kmscube", "record_as_root", "record_in_group_video",
      "outside_group_video", "suspended_gpu", "card_without_vblank", "text_console",
      "each_way_to_flip", "weston_with_clients", "before_weston"]),
    # Last, as a suspend sets the clocks apart for the rest of the boot.
    ("guest_display", "WITH_VBLANK",
     ["frames_and_rests", "untraced_flips", "two_cards", "modeset_at_rest", "doctor",
      "system_suspend"]),
]


def plan_boot():
    """Returns the arguments of guest.py, and by name why each other scenario is left out."""
    chosen = set(os.environ.get("JUDDER_VM_SCENARIOS", "").split())
    arguments, left_out = [], {}
    for file, option, names in SCENARIOS:
        for name in names:
            if not built_with(option):
                left_out[name] = f"not built {option}"
            elif chosen and not chosen & {file, name}:
                left_out[name] = "not in JUDDER_VM_SCENARIOS"
            else:
                arguments.append(f"{file}.{name}")
    return arguments, left_out


def reason_to_skip(*more_programs):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    missing = [name for name in (*PROGRAMS, *more_programs) if not shutil.which(name, path=path)]
    if os.environ.get("JUDDER_SKIP_VM") == "1":
        return "JUDDER_SKIP_VM is 1"
    if platform.machine() != "x86_64":
        return "the VM runs this machine's programs on an x86-64 kernel"
    return missing and f"the VM needs {', '.join(missing)}: run ./bootstrap check"


def boot(directory, script, arguments, *options, **env):
    run = subprocess.run(
        [SOURCE / "tests/vm/vm-run", *options, "env", f"PYTHONPATH={SOURCE / 'tests'}",
         f"JUDDER_BUILD_DIR={BUILD.resolve()}",
         f"JUDDER_SANITIZER_FLAGS={' '.join(SANITIZER_FLAGS)}",
         sys.executable, "-u", SOURCE / "tests/vm" / script, *arguments],
        env={"VM_TIMEOUT": "1200", **os.environ, **env}, cwd=directory)
    assert run.returncode == 0


def read_result(directory, name):
    seen = json.loads((directory / f"{name}.json").read_text())
    if "failure" in seen:
        pytest.fail(seen["failure"], pytrace=False)
    return types.SimpleNamespace(**seen, trace=directory / f"{name}.pftrace")


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """Gives what a scenario saw, by its name."""
    if reason := reason_to_skip():
        pytest.skip(reason)
    arguments, left_out = plan_boot()
    if not arguments:
        pytest.skip("every scenario is left out, by the build's options or JUDDER_VM_SCENARIOS")
    directory = tmp_path_factory.mktemp("vm")
    boot(directory, "guest.py", arguments, VM_QEMU_ARGS="-device bochs-display")

    def result(name):
        if name in left_out:
            pytest.skip(left_out[name])
        return read_result(directory, name)
    return result


@pytest.fixture(scope="session")
def service_scenario(tmp_path_factory):
    """The same, for the installed packages."""
    if not (folder := os.environ.get("JUDDER_PACKAGES")):
        pytest.skip("JUDDER_PACKAGES names no folder of packages: .ci/run packages runs this")
    packages = sorted(pathlib.Path(folder).resolve().glob("*.deb"))
    assert packages, f"{folder} has no packages: ./bootstrap packages builds them"
    if reason := reason_to_skip("/lib/systemd/systemd", "dbus-daemon", "gdbus"):
        pytest.skip(reason)
    directory = tmp_path_factory.mktemp("service")
    boot(directory, "guest_service.py", [path for path in packages if "dbgsym" not in path.name],
         "--systemd")
    return lambda name: read_result(directory, name)
