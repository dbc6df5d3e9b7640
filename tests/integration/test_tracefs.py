"""What the tracefs source says of a machine, from a tree of files. tests/vm has its events."""

import json
import pathlib

import pytest

from harness.gpu_tree import GpuTree, built_with
from harness.programs import wait_until

pytestmark = pytest.mark.skipif(not built_with("WITH_TRACEFS"), reason="built without tracefs")

TRACING = "sys/kernel/tracing"
VBLANK = ["int crtc", "u32 seq", "s64 time", "bool high_prec"]
REQUEST = ["u32 dev", "u32 ctx", "u32 class", "u32 instance", "u32 seqno"]


@pytest.fixture
def tree(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    sandbox.env["JUDDER_GPU_ROOT"] = str(tree.root)
    return tree


def declare(tree, system, name, fields):
    lines = [f"\tfield:{field};\toffset:{4 * i};\tsize:4;\tsigned:0;\n"
             for i, field in enumerate(["int common_pid", *fields])]
    text = f'name: {name}\nID: 1\nformat:\n{lines[0]}\n{"".join(lines[1:])}\nprint fmt: ""'
    tree.write(f"{TRACING}/events/{system}/{name}/format", text)
    tree.write(f"{TRACING}/events/{system}/{name}/enable", 0)


def mount(tree):
    tree.add_gpu("amdgpu")
    (tree.root / TRACING / "instances").mkdir(parents=True)


def diagnosis(sandbox):
    findings = json.loads(sandbox.judder("doctor", "--json", status=None).stdout)["findings"]
    (found,) = [finding for finding in findings if finding["topic"] == "tracefs"]
    return found["state"], found["detail"], found["fix"]


def detail(sandbox):
    return next(s for s in sandbox.status()["sources"] if s["name"] == "tracefs")["detail"]


def test_doctor_names_each_obstacle_in_turn(sandbox, tree):
    assert diagnosis(sandbox) == ("absent", "this machine has no GPU", None)
    tree.add_gpu("amdgpu")
    assert diagnosis(sandbox) == ("absent", "this kernel has no tracefs", None)
    (tree.root / TRACING).mkdir(parents=True)
    tree.write("sys/kernel/security/lockdown", "none integrity [confidentiality]")
    assert diagnosis(sandbox) == ("fixable", "kernel lockdown forbids tracing",
                                  "boot with lockdown=integrity")
    tree.write("sys/kernel/security/lockdown", "none [integrity] confidentiality")
    assert diagnosis(sandbox) == ("fixable", "tracefs is not mounted",
                                  "mount -t tracefs tracefs /sys/kernel/tracing")
    mount(tree)
    assert diagnosis(sandbox) == ("absent", "this kernel has no GPU events", None)


def test_doctor_lists_the_events_and_changes_nothing(sandbox, tree):
    mount(tree)
    declare(tree, "drm", "drm_vblank_event", VBLANK)
    for name in "i915_request_add", "i915_request_retire":
        declare(tree, "i915", name, REQUEST)
    assert diagnosis(sandbox)[1:] == ("i915 requests, vblanks", None)
    assert {path.read_text() for path in tree.root.glob(f"{TRACING}/**/enable")} == {"0\n"}
    assert list((tree.root / TRACING / "instances").iterdir()) == []


def test_events_of_no_use_get_a_log_line_each_and_no_instance(sandbox, tree):
    mount(tree)
    declare(tree, "drm", "drm_vblank_event", VBLANK[:2])
    declare(tree, "dma_fence", "dma_fence_wait_end", ["u32 context", "u32 seqno"])
    daemon = sandbox.start_daemon("[session default]\nsources = tracefs\n")
    wait_until(lambda: detail(sandbox) == "this kernel has no GPU events", "the first look")
    sandbox.judder("stop", "default")
    sandbox.judder("start", "again")
    wait_until(lambda: detail(sandbox) == "this kernel has no GPU events", "a second look")
    assert daemon.log().count("drm/drm_vblank_event: it has no usable field time") == 1
    assert daemon.log().count("dma_fence/dma_fence_wait_start: this kernel lacks it") == 1
    assert list((tree.root / TRACING / "instances").iterdir()) == []


def test_the_library_is_loaded_only_where_tracefs_can_be_read(sandbox, tree):
    tree.add_gpu("amdgpu")
    daemon = sandbox.start_daemon("[session default]\nsources = tracefs\n")
    maps = pathlib.Path(f"/proc/{daemon.process.pid}/maps")
    assert detail(sandbox) == "this kernel has no tracefs" and "libtrace" not in maps.read_text()
    (tree.root / TRACING / "instances").mkdir(parents=True)
    wait_until(lambda: detail(sandbox) == "this kernel has no GPU events", "the next look")
    assert "libtracefs" in maps.read_text()


def test_a_library_that_cannot_be_loaded_is_named(sandbox, tree):
    mount(tree)
    (sandbox.directory / "libtracefs.so.1").write_text("")
    sandbox.env["LD_LIBRARY_PATH"] = str(sandbox.directory)
    state, cause, fix = diagnosis(sandbox)
    assert state == "fixable" and "libtracefs.so.1: file too short" in cause
    assert "apt install libtracefs1" in fix
    sandbox.start_daemon("[session default]\nsources = tracefs\n")
    wait_until(lambda: detail(sandbox).startswith(cause), "the first look")
