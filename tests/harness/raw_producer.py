"""A producer that speaks the protocol by itself, and so can do what libjudder never would."""

import contextlib
import fcntl
import mmap
import os
import socket
import struct

from harness.programs import TIMEOUT
from harness.protobuf import fields, message

# From ipc/shm.h, restated so that a change of layout shows.
NAMES_BYTES, NAMES_MAGIC, NAMES_USED, NAMES_START = 1 << 20, 0x6E64756A, 8, 64
WORDS, BUFFER_MAGIC, HEAD, DROPPED, WORDS_START = 8192, 0x6264756A, 64, 72, 192
INSTANT, CLOCK, PAYLOAD = 3, 12, 0x80
CATEGORY, NAME = 1, 2


def memory(size, header, seals=fcntl.F_SEAL_SHRINK):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    mapping = mmap.mmap(fd, size)
    struct.pack_into(f"{len(header)}I", mapping, 0, *header)
    return fd, mapping


def connect_as_new_process(sandbox, count, uid):
    """Sockets whose credentials are those of a child, which has left them to us."""
    sockets = [socket.socket(socket.AF_UNIX) for _ in range(count)]
    child = os.fork()
    if child == 0:
        try:
            os.setuid(uid)
            for each in sockets:
                each.connect(str(sandbox.runtime / "producer.sock"))
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    return sockets


class RawProducer:
    def __init__(self, sandbox, connected=None):
        self.socket = connected or socket.socket(socket.AF_UNIX)
        if not connected:
            self.socket.connect(str(sandbox.runtime / "producer.sock"))
        self.socket.settimeout(TIMEOUT)
        self.head = 0

    def send(self, *body, version=1, fd=None):
        data = message((1, version), *body)
        socket.send_fds(self.socket, [struct.pack("<I", len(data)) + data],
                        [] if fd is None else [fd])
        if fd is not None:
            os.close(fd)

    def hello(self, version=1, header=(NAMES_MAGIC, 1), size=NAMES_BYTES):
        fd, self.names = memory(size, header)
        self.add_name(0, b"gfx")
        self.add_name(CATEGORY, b"sound")
        self.send((2, message((1, "raw\x1b[31m"), (2, os.getpid()))), version=version, fd=fd)
        return self

    def add_name(self, category, text):
        used, = struct.unpack_from("I", self.names, NAMES_USED)
        struct.pack_into(f"HH{len(text)}s", self.names, NAMES_START + used, category, len(text),
                         text)
        struct.pack_into("I", self.names, NAMES_USED, used + 4 + len(text))
        return self

    def thread(self, header=(BUFFER_MAGIC, 1, WORDS), tid=77, number=1, words=WORDS, **options):
        fd, self.buffer = memory(WORDS_START + 8 * words, header, **options)
        self.send((3, message((1, number), (2, tid))), fd=fd)
        return self

    def big_thread(self, words, number=1):
        self.head = 0
        return self.thread((BUFFER_MAGIC, 1, words), 76 + number, number, words)

    def write_bytes(self, data):
        """Whole records, which may wrap around. They must fit."""
        room = len(self.buffer) - WORDS_START
        start = 8 * self.head % room
        first, rest = data[:room - start], data[room - start:]
        self.buffer[WORDS_START + start:WORDS_START + start + len(first)] = first
        self.buffer[WORDS_START:WORDS_START + len(rest)] = rest
        self.head += len(data) // 8
        return self.poke(self.buffer, HEAD, self.head)

    def flush(self):
        """Returns None once all is drained, or else why the daemon hung up."""
        with contextlib.suppress(ConnectionError):
            self.send((5, 1))
        return self.listen()

    def listen(self):
        while True:
            size, = struct.unpack("<I", self._receive(4))
            reply = dict(fields(self._receive(size)))
            if 2 not in reply:
                return reply[4].decode() if 4 in reply else None

    def _receive(self, size):
        return self.socket.recv(size, socket.MSG_WAITALL)

    def write(self, *words):
        struct.pack_into(f"{len(words)}Q", self.buffer, WORDS_START + 8 * self.head, *words)
        self.head += len(words)
        return self.poke(self.buffer, HEAD, self.head)

    def write_payload(self, fields, size=None):
        data = struct.pack("H", 2 + len(fields) if size is None else size) + fields
        data += bytes(-len(data) % 8)
        return self.write(INSTANT | PAYLOAD | NAME << 8, *struct.unpack(f"{len(data) // 8}Q", data))

    def poke(self, mapping, offset, value):
        struct.pack_into("I", mapping, offset, value)
        return self

    def ready(self):
        """Connected, with one sound event written."""
        return self.hello().thread().write(CLOCK, 1, INSTANT | NAME << 8)

    def hang_up(self):
        self.socket.shutdown(socket.SHUT_WR)
        self.wait_for_hang_up()
        self.socket.close()

    def wait_for_hang_up(self):
        try:
            while self.socket.recv(4096):
                pass
        except ConnectionResetError:
            pass
