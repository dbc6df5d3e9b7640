"""What the tests and the benchmark of idleness share."""

import contextlib
import pathlib
import re

from harness.gpu_drivers import DISCRETE_METRICS, gpu_metrics
from harness.programs import wait_until


def context_switches(pid):
    """Of all its threads: those that it chose, each of which ends in a wake-up, and the others."""
    chosen = forced = 0
    for status in pathlib.Path(f"/proc/{pid}/task").glob("*/status"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            counts = re.findall(r"ctxt_switches:\s*(\d+)", status.read_text())
            chosen, forced = chosen + int(counts[0]), forced + int(counts[1])
    return chosen, forced


def is_idle(sandbox):
    return sandbox.status()["daemon"]["idle"]


def await_idle(sandbox):
    wait_until(lambda: is_idle(sandbox), "judderd to become idle")


def idle_metrics(**changes):
    """An amdgpu that does nothing but scan a picture out."""
    return gpu_metrics("1.3", **{**DISCRETE_METRICS, "gfx_activity": 1, "mm_activity": 0,
                                 **changes})
