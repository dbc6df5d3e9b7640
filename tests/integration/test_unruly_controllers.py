"""Control clients that hoard connections or stop reading. Good apps lose nothing."""

import os
import select
import socket
import struct
import time

import pytest

from harness.programs import TIMEOUT, wait_until
from harness.protobuf import fields, message
from harness.storage import AT_ONCE
from harness.traces import Trace
from harness.unruly import KIB, MIB, Scene, flood, start


class Controller:
    def __init__(self, sandbox):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(sandbox.runtime / "control.sock"))
        self.socket.settimeout(TIMEOUT)

    def send(self, command):
        data = message((1, 1), command)
        self.socket.sendall(struct.pack("<I", len(data)) + data)
        return self

    def error(self):
        """Of the next reply, or "". A pipe that comes with it is kept, and never read."""
        size, self.pipes, _, _ = socket.recv_fds(self.socket, 4, 1)
        reply = self.socket.recv(struct.unpack("<I", size)[0], socket.MSG_WAITALL)
        return dict(fields(reply)).get(2, b"").decode()

    def close(self):
        self.socket.close()
        for pipe in getattr(self, "pipes", []):
            os.close(pipe)


def check_that_a_trigger_saves(scene):
    scene.go_on()
    for app in scene.apps:
        app.flush()
    scene.apps[-1].trigger("now")
    path, = wait_until(lambda: list(scene.sandbox.state.glob("snapshots/*.pftrace")), "the file")
    scene.check_events(Trace(path))


def test_control_clients_until_refused(sandbox):
    scene = Scene(sandbox, f"[trigger now]\n{AT_ONCE}")
    hoard = [Controller(sandbox) for _ in range(129)]
    assert "at its limit of 128 control clients" in hoard[-1].error()
    check_that_a_trigger_saves(scene)
    for client in hoard:
        client.close()
    wait_until(lambda: scene.descriptors() <= scene.descriptors_before, "descriptors to be closed")
    scene.check()


def test_readers_that_stop_reading(sandbox):
    """Eight snapshots, a stream and `top`, while a flood turns the ring over."""
    scene = Scene(sandbox, f"[trigger now]\n{AT_ONCE}", buffer="1M")
    raw = start(scene.unruly()[0])

    def turn_ring_over():
        for _ in range(40):
            assert flood(raw).flush() is None
        scene.go_on()

    stream = Controller(sandbox).send((2, message((3, "none"), (4, 512 * KIB), (5, 1))))
    assert stream.error() == ""
    readers, began = [], time.monotonic()
    for _ in range(8):
        turn_ring_over()
        readers.append(Controller(sandbox).send((4, message((3, 1)))))
    assert [reader.error() for reader in readers] == 8 * [""]

    def takes_a_place():
        error = ninth.send((4, message((3, 1)))).error()
        assert error in ("", "8 snapshots are being written; try again when one is done")
        return not error

    ninth = Controller(sandbox)
    wait_until(takes_a_place, "a reader to have stalled for long enough")
    assert time.monotonic() - began > 3
    (ousted,), _, _ = select.select([reader.socket for reader in readers], [], [], TIMEOUT)
    assert b"it was not being read" in ousted.recv(KIB)

    top = Controller(sandbox)
    with pytest.raises(ConnectionError):
        while True:
            top.send((8, b""))
    assert "a request came before the last reply was read" in scene.daemon.log()

    turn_ring_over()
    scene.check_memory(32 * MIB)
    check_that_a_trigger_saves(scene)
    for client in [stream, top, ninth, *readers]:
        client.close()
    wait_until(lambda: scene.descriptors() <= scene.descriptors_before + 1, "them to be let go")
    scene.check()
