"""For tests that set a program's wall clock."""

import pytest

from harness.emulation import TARGET_ROOT
from harness.programs import SANITIZER_FLAGS


def libfaketime():
    """The path to preload. Skips the test if there is none."""
    libraries = list(TARGET_ROOT.glob("usr/lib/*/faketime/libfaketimeMT.so.1"))
    if not libraries or SANITIZER_FLAGS:
        pytest.skip("needs libfaketime, which does not go with the sanitizers")
    return str(libraries[0])
