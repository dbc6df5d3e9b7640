"""What differs when the programs under test are for another processor, and run under qemu-user."""

import os
import pathlib

import pytest

# tests/cross/check sets it. Debian's packages of that architecture are unpacked there.
IS_EMULATED = "QEMU_LD_PREFIX" in os.environ
TARGET_ROOT = pathlib.Path(os.environ.get("QEMU_LD_PREFIX", "/"))
IS_ARMHF = IS_EMULATED and (TARGET_ROOT / "usr/lib/arm-linux-gnueabihf").exists()
EMULATOR_ENV = {"QEMU_LD_PREFIX": str(TARGET_ROOT)} if IS_EMULATED else {}
EMULATOR_THREADS = 1 if IS_EMULATED else 0
BARE_PATH = f"{TARGET_ROOT.parent}/path:" * IS_EMULATED + "/usr/bin:/bin"


def skip_if_emulated(reason):
    __tracebackhide__ = True
    if IS_EMULATED:
        pytest.skip(f"qemu-user: {reason}")


def needs_own_memory():
    __tracebackhide__ = True
    skip_if_emulated("the code that it has translated counts as the program's memory")


def needs_subreaper():
    __tracebackhide__ = True
    skip_if_emulated("it does not implement PR_SET_CHILD_SUBREAPER")
