"""
What a producer and judderd said to each other: recorded between the two, and played to either.

An exchange is a list of steps. Each has who it is "from", its "bytes" with their framing, and
perhaps the "memory" that came with them, as the producer left it: its size and its "start".
"""

import fcntl
import os
import select
import socket
import struct
import time

from harness.programs import TIMEOUT

FIRST_TIME_AT = 200  # in a thread's buffer
LONGEST_NS = 10**10


def _listen(directory):
    directory.mkdir()
    listener = socket.socket(socket.AF_UNIX)
    listener.settimeout(TIMEOUT)
    listener.bind(str(directory / "producer.sock"))
    listener.listen()
    return listener


def _connect(sandbox):
    daemon = socket.socket(socket.AF_UNIX)
    daemon.connect(str(sandbox.runtime / "producer.sock"))
    return daemon


def receive(peer):
    """One message with its framing, and its descriptors. Empty once the peer has hung up."""
    assert select.select([peer], [], [], TIMEOUT)[0], "the peer is silent"
    try:
        length, fds, _, _ = socket.recv_fds(peer, 4, 1)
    except ConnectionResetError:
        return b"", []
    return length and length + peer.recv(struct.unpack("<I", length)[0], socket.MSG_WAITALL), fds


def start_app(sandbox, app):
    """Returns its process, and the socket on which it expects judderd."""
    with _listen(sandbox.directory / "between") as listener:
        process = sandbox.spawn(app, env={"JUDDER_RUNTIME_DIR": str(sandbox.directory / "between")})
        return process, listener.accept()[0]


def record(sandbox, app):
    process, producer = start_app(sandbox, app)
    steps = []
    with producer, _connect(sandbox) as daemon:
        while True:
            sender = select.select([producer, daemon], [], [], TIMEOUT)[0][0]
            data, fds = receive(sender)
            if not data:
                break
            socket.send_fds(daemon if sender is producer else producer, [data], fds)
            steps.append(({"from": "producer" if sender is producer else "daemon",
                           "bytes": data.hex()}, fds))
    assert process.wait(TIMEOUT) == 0
    for step, fds in steps:
        for fd in fds:
            size = os.fstat(fd).st_size
            step["memory"] = {"size": size, "start": os.pread(fd, size, 0).rstrip(b"\0").hex()}
            os.close(fd)
    return [step for step, _ in steps]


def _redated(data, began_ns, new_start_ns):
    """Its times are another boot's, and judderd believes none that is still to come."""
    data = bytearray(data + bytes(8))
    for at in range(len(data) - 8):
        value, = struct.unpack_from("Q", data, at)
        if abs(value - began_ns) < LONGEST_NS:
            struct.pack_into("Q", data, at, value - began_ns + new_start_ns)
    return data


def _memfd(memory, began_ns, new_start_ns):
    fd = os.memfd_create("recorded", os.MFD_ALLOW_SEALING)
    os.write(fd, _redated(bytes.fromhex(memory["start"]), began_ns, new_start_ns))
    os.ftruncate(fd, memory["size"])
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
    return fd


def play_producer(sandbox, steps):
    """Returns judderd's messages, one where the recorded daemon sent one."""
    first_buffer = [step["memory"] for step in steps if "memory" in step][1]
    began_ns, = struct.unpack_from("Q", bytes.fromhex(first_buffer["start"]), FIRST_TIME_AT)
    new_start_ns, answers = time.monotonic_ns() - LONGEST_NS, []
    with _connect(sandbox) as daemon:
        for step in steps:
            if step["from"] == "daemon":
                answers.append(receive(daemon)[0])
                continue
            fds = [_memfd(step["memory"], began_ns, new_start_ns)] if "memory" in step else []
            socket.send_fds(daemon, [bytes.fromhex(step["bytes"])], fds)
            for fd in fds:
                os.close(fd)
    return answers
