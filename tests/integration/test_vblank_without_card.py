"""What the vblank source needs of apps, and its doctor, without a card. tests/vm has the rest."""

import json
import mmap
import os
import socket
import struct
import time

import pytest

from harness.gpu_tree import GpuTree, built_with
from harness.programs import BUILD, SANITIZER_FLAGS, TIMEOUT
from harness.protobuf import message
from harness.tracer import Tracer

# From ipc/shm.h.
RENDERED, REST_SECONDS = 24, 0.1
NOTICE = message((1, 1), (4, 0))

needs_vblank = pytest.mark.skipif(not built_with("WITH_VBLANK"), reason="built without vblank")


class Listener:
    """A daemon that records no category, and reads only when told to."""

    def __init__(self, sandbox):
        sandbox.runtime.mkdir()
        with socket.socket(socket.AF_UNIX) as door:
            door.bind(str(sandbox.runtime / "producer.sock"))
            door.listen()
            door.settimeout(TIMEOUT)
            self.app = Tracer(sandbox)
            self.app.send("frame_begin", 0)
            self.socket, _ = door.accept()
        _, (fd,), *_ = socket.recv_fds(self.socket, 4096, 1)
        self.names = mmap.mmap(fd, 0)
        os.close(fd)
        self.app.answer()
        self.socket.setblocking(False)
        self.read()

    def read(self):
        try:
            return self.socket.recv(4096)
        except BlockingIOError:
            return b""

    def rendering(self):
        return struct.unpack_from("QI", self.names, RENDERED)

    def frame_after_rest(self):
        time.sleep(1.2 * REST_SECONDS)
        self.app.frame_submit(self.app.frame_begin(0))


def test_the_first_frame_after_a_rest_is_announced_once(sandbox):
    """By a request to drain no thread, which any release of the daemon takes."""
    daemon = Listener(sandbox)
    assert daemon.rendering()[1] == 1
    daemon.app.frame_submit(1)
    daemon.read()
    for n_rests_unread in (1, 3):
        before = time.monotonic_ns()
        for _ in range(n_rests_unread):
            daemon.frame_after_rest()
        assert daemon.read() == struct.pack("<I", len(NOTICE)) + NOTICE
        rendered_ns, is_in_frame = daemon.rendering()
        assert before < rendered_ns < time.monotonic_ns() and not is_in_frame


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="the sanitizers make system calls of their own")
def test_frames_that_follow_on_make_no_system_call(sandbox):
    sandbox.start_daemon("[session default]\ncategories = -frame\n")
    log = sandbox.directory / "calls"
    sandbox.run("strace", "-o", log, BUILD / "tests/integration/programs/tracer",
                input="frame_begin 0\nframe_submit 1\ngpu_frames 1000\n")
    calls = log.read_text().split('write(1, "')[2].splitlines()[1:-1]
    # Being preempted for long enough makes a rest, and that a notice.
    assert len(calls) < 20, calls[:20]


def examine(sandbox, tree):
    output = sandbox.judder("doctor", "--json", status=None,
                            env={"JUDDER_GPU_ROOT": str(tree.root)})
    (finding,) = [f for f in json.loads(output.stdout)["findings"] if f["topic"] == "vblank"]
    assert finding["subject"] == "/dev/dri/card0"
    return finding


def tree_with_card(sandbox, driver):
    tree = GpuTree(sandbox.directory / "root")
    card = tree.add_gpu(driver)
    for name, content in {"status": "connected", "enabled": "enabled", "dpms": "On"}.items():
        tree.write(f"{card}/card0-HDMI-A-1/{name}", content)
    return tree


@needs_vblank
@pytest.mark.parametrize("driver, switch, needs_fix", [
    ("nvidia", "N", True), ("nvidia", "Y", False), ("nvidia", None, False), ("i915", "N", False)])
def test_doctor_knows_nvidias_switch(sandbox, driver, switch, needs_fix):
    tree = tree_with_card(sandbox, driver).write("dev/dri/card0", "")
    if switch:
        tree.write("sys/module/nvidia_drm/parameters/vblank", switch)
    finding = examine(sandbox, tree)
    if needs_fix:
        assert "options nvidia-drm modeset=1 vblank=1" in finding["fix"]
    else:
        assert finding["fix"] is None and finding["detail"].startswith("HDMI-A-1 on;")


@needs_vblank
def test_doctor_misses_the_node(sandbox):
    assert "--device" in examine(sandbox, tree_with_card(sandbox, "i915"))["fix"]


@needs_vblank
def test_doctor_passes_over_a_card_without_outputs(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    tree.add_gpu("v3d")
    finding = examine(sandbox, tree)
    assert (finding["state"], finding["detail"]) == ("absent", "it has no outputs")
