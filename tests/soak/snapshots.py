"""Opens the snapshots that judderd has saved and that commands have written."""

import collections
import pathlib
import re

from harness.programs import Sandbox
from harness.traces import Trace
from soak import accounting
from soak.apps import Tallies

# The triggers of device.py, and the other ways to a snapshot.
KINDS = ["slow", "crash", "hang", "asked", "*", "periodic", "manual", "taken", "stopped"]


def _kind_of(path: pathlib.Path, trace: Trace) -> str:
    label = trace.attributes
    if not label:
        return path.name.partition("-")[0]
    return "*" if label.get("judder.ad_hoc") else label.get("judder.trigger", label["judder.kind"])


class Snapshots:
    def __init__(self, sandbox: Sandbox) -> None:
        self.read: collections.Counter[str] = collections.Counter()  # those with apps' events
        self._sandbox = sandbox
        self._seen: set[pathlib.Path] = set()

    def _check(self, path: pathlib.Path, trace: Trace, tallies: Tallies) -> None:
        try:
            sums = accounting.check_trace(trace, {}, tallies)
        except AssertionError as failure:
            raise AssertionError(f"{path.name}: {failure}") from failure
        self.read[_kind_of(path, trace)] += sums["kept"] > 0

    def check_new(self, tallies: Tallies) -> None:
        """The apps must be at rest, so that the tallies cover all that a snapshot can hold."""
        directory = self._sandbox.directory
        for path in [*directory.glob("taken-*.pftrace"), *directory.glob("stopped-*.pftrace")]:
            self._check(path, Trace(path), tallies)
            path.unlink()
        saved = set(self._sandbox.state.glob("snapshots/*.pftrace"))
        for path in saved - self._seen:
            try:
                self._check(path, Trace(path), tallies)
            except FileNotFoundError:
                pass  # evicted meanwhile
        self._seen = saved

    def lacking(self) -> list[str]:
        return [kind for kind in KINDS if not self.read[kind]]


def check_failed_saves(log: str, n_failed: int) -> None:
    """One reason is fine: in time the budget is full of incidents that matter more."""
    reasons = re.findall(r" was not saved: (.*)", log)
    assert len(reasons) >= n_failed, f"{n_failed} saves failed, and the log tells of {len(reasons)}"
    for reason in reasons:
        assert "snapshots that matter more" in reason, f"a snapshot was not saved: {reason}"
