"""One boot runs the scenarios of guest.py, for all the tests here."""

import json
import os
import platform
import shutil
import subprocess
import sys
import types

import pytest

from harness.gpu_tree import built_with
from harness.programs import BUILD, SANITIZER_FLAGS, SOURCE

PROGRAMS = ["qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "apt-get", "kmscube",
            "modetest", "weston", "weston-simple-egl", "vkcube-wayland"]
# weston is last, as killing it leaves the terminal in graphics mode.
SCENARIOS = ["display_life", "before_kmscube", "record_as_root", "record_in_group_video",
             "outside_group_video", "suspended_gpu", "card_without_vblank", "text_console",
             "each_way_to_flip", "weston_with_clients", "before_weston"]


def reason_to_skip():
    missing = [name for name in PROGRAMS if not shutil.which(name, path=os.environ["PATH"] +
                                                             ":/usr/sbin:/sbin")]
    if os.environ.get("JUDDER_SKIP_VM") == "1":
        return "JUDDER_SKIP_VM is 1"
    if not built_with("WITH_VBLANK"):
        return "built without the vblank source"
    if platform.machine() != "x86_64":
        return "the VM runs this machine's programs on an x86-64 kernel"
    return missing and f"the VM needs {', '.join(missing)}: run ./bootstrap check"


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """Gives what a scenario saw, by its name."""
    if reason := reason_to_skip():
        pytest.skip(reason)
    directory = tmp_path_factory.mktemp("vm")
    boot = subprocess.run(
        [SOURCE / "tests/vm/vm-run", "env", f"PYTHONPATH={SOURCE / 'tests'}",
         f"JUDDER_BUILD_DIR={BUILD.resolve()}",
         f"JUDDER_SANITIZER_FLAGS={' '.join(SANITIZER_FLAGS)}",
         sys.executable, "-u", SOURCE / "tests/vm/guest.py", *SCENARIOS],
        env={"VM_TIMEOUT": "1200", **os.environ, "VM_QEMU_ARGS": "-device bochs-display"},
        cwd=directory)
    assert boot.returncode == 0

    def result(name):
        seen = json.loads((directory / f"{name}.json").read_text())
        if "failure" in seen:
            pytest.fail(seen["failure"], pytrace=False)
        return types.SimpleNamespace(**seen, trace=directory / f"{name}.pftrace")
    return result
