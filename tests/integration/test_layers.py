"""Each folder includes only what the table in docs/architecture.md lets it use."""

import re

import pytest

from harness.programs import SOURCE

SHARED = ("base/", "ipc/", "trace/", "metrics/")
MODELS = tuple(f"trace/{name}.h" for name in [
    "event", "frame_log", "id_map", "judged_frame", "notes", "text_table", "timeline",
    "timeline_builder", "timeline_details"])
IN_APPS = ("producers/", "judder.h", "base/", "ipc/")
# The first that a file is in counts.
MAY_USE = {
    "base/": (),
    "ipc/": ("base/",),
    "trace/": ("base/",),
    "metrics/": ("base/", *MODELS),
    "producers/bench/": (*IN_APPS, "metrics/", "daemon/sources/"),
    "producers/": IN_APPS,
    "daemon/sources/": SHARED,
    "daemon/": SHARED,
    "cli/": (*SHARED, "daemon/sources/"),
}


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_uses_only_what_it_may(folder):
    names = [str(path.relative_to(SOURCE)) for path in (SOURCE / folder).rglob("*.[ch]")]
    uses = [(name, header) for name in names if next(filter(name.startswith, MAY_USE)) == folder
            for header in re.findall(r'^#include "(.*)"', (SOURCE / name).read_text(), re.M)]
    assert uses
    assert [use for use in uses if not use[1].startswith((folder, *MAY_USE[folder]))] == []
