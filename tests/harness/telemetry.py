"""judderd's running totals, and apps that add to them."""

import collections
import json
import os
import shutil

from harness.tracer import PROGRAMS, wait_for_producers

NO_SOURCES = "[session default]\nsources = none\n"


def draw(sandbox, app="app", surface="map", states=("",), frames=20, timing="presented"):
    """Runs named_frames.c under the name `app`, until the daemon has all of its frames."""
    path = sandbox.directory / app
    if not path.exists():
        shutil.copy(PROGRAMS / "named_frames", path)
    sandbox.run(path, timing, frames, *map(os.fsdecode, [surface, *states]))
    wait_for_producers(sandbox, 0)


class Totals:
    """One reading of `judder telemetry --json`."""

    def __init__(self, sandbox):
        document = json.loads(sandbox.judder("telemetry", "--json").stdout)
        self.families = document["metrics"]
        self.samples = [sample for family in self.families for sample in family["samples"]]

    def where(self, name, **labels):
        """A label that is None must be absent."""
        return [sample for sample in self.samples if sample["name"] == f"judder_{name}"
                and all(sample["labels"].get(key) == value for key, value in labels.items())]

    def value(self, name, **labels):
        """Of the only such series, or None."""
        found = self.where(name, **labels)
        assert len(found) <= 1, found
        return found[0]["value"] if found else None

    def by(self, label, name, **labels):
        sums = collections.Counter()
        for sample in self.where(name, **labels):
            sums[sample["labels"].get(label)] += sample["value"]
        return dict(sums)
