"""Each folder includes only what the table in docs/architecture.md lets it use."""

import re

import pytest

from harness.programs import SOURCE


def headers(folder, names):
    return tuple(f"{folder}{name}.h" for name in names.split())


SHARED = ("base/", "ipc/", "trace/", "metrics/")
MODELS = headers("trace/", "event frame_log id_map judged_frame notes text_table timeline "
                           "timeline_builder timeline_details")
# A file, or a header, belongs to the first row that it is in.
MAY_USE = {
    "base/": (),
    "ipc/": ("base/",),
    "trace/": ("base/",),
    "metrics/": ("base/", *MODELS),
    "producers/libjudder/": ("base/", "ipc/", "judder.h"),
    "producers/capture/": ("base/", "producers/libjudder/private.h"),
    "producers/display/": ("base/", "producers/capture/"),
    "producers/fence/": ("base/",),
    "producers/gl/": ("base/", "producers/capture/", "producers/display/", "producers/fence/"),
    "producers/vulkan/": ("base/", "producers/capture/", "producers/display/"),
    "producers/bench/": ("base/", "metrics/", "producers/fence/",
                         *headers("daemon/sources/", "gpu_device gpu_sample")),
    "producers/examples/": ("base/",),
    "daemon/sources/": ("base/", "trace/event.h"),
    "daemon/uplink/": ("base/", "ipc/", "daemon/program/", "daemon/config_sections.h",
                       *headers("daemon/store/", "age_clock day_tally state_file")),
    "daemon/": (*SHARED, "daemon/sources/"),
    "cli/": (*SHARED, "daemon/sources/"),
}


def row_of(name):
    return next(filter(name.startswith, MAY_USE), None)


def files_in(folder):
    return [str(path.relative_to(SOURCE)) for path in (SOURCE / folder).rglob("*.[ch]")]


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_uses_only_what_it_may(folder):
    uses = [(name, header) for name in files_in(folder) if row_of(name) == folder
            for header in re.findall(r'^#include "(.*)"', (SOURCE / name).read_text(), re.M)]
    assert uses
    assert [(name, header) for name, header in uses
            if row_of(header) != folder and not header.startswith(MAY_USE[folder])] == []


def test_every_producer_has_a_row():
    assert [name for name in files_in("producers/") if not row_of(name)] == []
