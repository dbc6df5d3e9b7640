"""A producer that breaks the protocol loses its connection, and costs nobody else anything."""

import fcntl
import mmap
import os
import random
import resource
import socket
import struct

import pytest

from harness.programs import TIMEOUT, wait_until
from harness.protobuf import message
from harness.tracer import Tracer, check_account, snapshot, wait_for_producers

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


class RawProducer:
    def __init__(self, sandbox):
        self.socket = socket.socket(socket.AF_UNIX)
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

    def thread(self, header=(BUFFER_MAGIC, 1, WORDS), tid=77, **options):
        fd, self.buffer = memory(WORDS_START + 8 * WORDS, header, **options)
        self.send((3, message((1, 1), (2, tid))), fd=fd)
        return self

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

    def wait_for_hang_up(self):
        try:
            while self.socket.recv(4096):
                pass
        except ConnectionResetError:
            pass


def send_pipe(raw):
    reader, writer = os.pipe()
    os.close(writer)
    raw.hello().send((3, message((1, 1), (2, 77))), fd=reader)


def send_spare_fds(raw):
    raw.hello()
    for _ in range(5):
        raw.send((4, 1), fd=os.open("/dev/null", os.O_RDONLY))


FAULTS = {
    "garbage": (lambda raw: raw.socket.send(b"\3\0\0\0\xff\xff\xff"), "malformed message"),
    "huge message": (lambda raw: raw.socket.send(b"GET / HTTP/1.1\r\n"), "message of over"),
    "protocol version": (lambda raw: raw.hello(version=2), "protocol version 2, and not 1"),
    "no hello": (lambda raw: raw.send((5, 1)), "hello first"),
    "second hello": (lambda raw: raw.hello().hello(), "and once"),
    "unknown message": (lambda raw: raw.hello().send((99, 1)), "unknown kind"),
    "spare descriptors": (send_spare_fds, "more descriptors"),
    "names version": (lambda raw: raw.hello(header=(NAMES_MAGIC, 7)), "has version 7"),
    "names too small": (lambda raw: raw.hello(size=4096), "wrong size"),
    "no memfd": (lambda raw: raw.hello().send((3, message((1, 1), (2, 77)))), "without its memfd"),
    "unsealed": (lambda raw: raw.hello().thread(seals=0), "not a sealed memfd"),
    "not a memfd": (send_pipe, "not a sealed memfd"),
    "buffer version": (lambda raw: raw.hello().thread((BUFFER_MAGIC, 9, WORDS)), "has version 9"),
    "buffer size": (lambda raw: raw.hello().thread((BUFFER_MAGIC, 1, 2 * WORDS)), "misstates"),
    "thread twice": (lambda raw: raw.hello().thread().thread(), "bad id"),
    "negative tid": (lambda raw: raw.hello().thread(tid=-1), "bad id"),
    "head": (lambda raw: raw.ready().poke(raw.buffer, HEAD, 1 << 30), "impossible counts"),
    "header": (lambda raw: raw.ready().poke(raw.buffer, 0, 0).write(INSTANT | NAME << 8),
               "header of thread 77"),
    "dropped": (lambda raw: raw.ready().poke(raw.buffer, DROPPED + 4, 1 << 31),
                "impossible counts"),
    "names dropped": (lambda raw: raw.ready().poke(raw.names, 20, 1 << 31), "impossible counts"),
    "names size": (lambda raw: raw.ready().poke(raw.names, NAMES_USED, 1 << 31).write(0),
                   "impossible size"),
    "name's category": (lambda raw: raw.ready().add_name(NAME, b"x").write(0), "name 3"),
    "no clock": (lambda raw: raw.hello().thread().write(INSTANT | NAME << 8), "damaged record"),
}

# After these, the sound event that came first must be in the trace.
DAMAGED_RECORDS = {
    "type": lambda raw: raw.write(0x55 | NAME << 8),
    "name": lambda raw: raw.write(INSTANT | 999 << 8),
    "half a record": lambda raw: raw.write(CLOCK),
    "payload size": lambda raw: raw.write_payload(b"", size=60000),
    "field type": lambda raw: raw.write_payload(struct.pack("<BHQ", 99, CATEGORY, 0)),
    "key": lambda raw: raw.write_payload(struct.pack("<BHQ", 1, 999, 0)),
    "13 args": lambda raw: raw.write_payload(13 * struct.pack("<BHQ", 1, CATEGORY, 0)),
    "text length": lambda raw: raw.write_payload(struct.pack("<BHH", 5, CATEGORY, 500) + b"x\0"),
    "unterminated": lambda raw: raw.write_payload(struct.pack("<BHH", 5, CATEGORY, 1) + b"xy"),
}


def cut_off(sandbox, daemon, misbehave, reason):
    bystander = Tracer(sandbox)
    bystander.mixed(10)
    raw = RawProducer(sandbox)
    misbehave(raw)
    raw.wait_for_hang_up()
    line, = [line for line in daemon.log().splitlines() if "disconnected" in line]
    assert reason in line and f"pid {os.getpid()}" in line and "\x1b" not in line

    bystander.mixed(10)
    trace = snapshot(sandbox)
    assert check_account(trace, bystander.pid, 200).kept == 200
    status = sandbox.status()["daemon"]
    assert (status["producers"], status["producers_rejected"]) == (1, 1)
    return trace


@pytest.mark.parametrize("fault", FAULTS)
def test_fault(sandbox, daemon, fault):
    cut_off(sandbox, daemon, *FAULTS[fault])


@pytest.mark.parametrize("damage", DAMAGED_RECORDS)
def test_damaged_record(sandbox, daemon, damage):
    trace = cut_off(sandbox, daemon, lambda raw: DAMAGED_RECORDS[damage](raw.ready()),
                    "thread 77's buffer holds a damaged record")
    assert trace.instants.one(name="sound").tid == 77


def test_any_mix_of_records_gives_a_well_formed_trace(sandbox, daemon):
    """Valid records in senseless orders, with senseless times, and now and then a wrong byte."""
    rng = random.Random(1)

    def field(kind):
        if kind in (5, 11, 12):
            text = rng.randbytes(rng.choice([0, 3, 255]))
            return struct.pack("<BHH", kind, CATEGORY, len(text)) + text + b"\0"
        return struct.pack("<BHQ", kind, CATEGORY, rng.choice([0, 1, 2, rng.getrandbits(64)]))

    for tid in range(1, 61):
        raw = RawProducer(sandbox).hello().thread(tid=tid).write(CLOCK, 1)
        for _ in range(100):
            kind = rng.randint(1, 13)
            word = kind | rng.randint(1, 2) << 8 | rng.getrandbits(rng.choice([1, 40])) << 24
            if kind >= CLOCK:
                raw.write(kind, rng.getrandbits(rng.choice([30, 45, 64])))
            elif kind == 11 or (kind <= INSTANT and rng.random() < 0.5):
                raw.write(word)
            else:
                kinds = [1, 2, 3, 4, 5, 8, 11, 13, 14] + ([15] if kind <= INSTANT else [9, 10, 12])
                raw.write_payload(b"".join(field(rng.choice(kinds)) for _ in range(3)))
                start = raw.buffer.rfind(struct.pack("Q", INSTANT | PAYLOAD | NAME << 8))
                struct.pack_into("Q", raw.buffer, start, word | PAYLOAD)
        if tid % 2:
            raw.buffer[WORDS_START + rng.randrange(8 * raw.head)] = rng.getrandbits(8)
        raw.socket.close()
    trace = snapshot(sandbox)
    assert sum(trace.accounts.column("kept")) > 2000
    for account in trace.accounts:
        assert account.written == account.kept + account.unmatched + account.overwritten


def test_a_user_cannot_take_every_descriptor(sandbox):
    daemon = sandbox.start_daemon(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    hoard = [RawProducer(sandbox) for _ in range(100)]
    hoard[-1].wait_for_hang_up()
    assert "at the limit of 32 connections" in daemon.log()
    assert daemon.log().count("disconnected") == 50 and "left out" in daemon.log()
    assert sandbox.status()["daemon"]["producers_rejected"] == 68

    hoard.clear()
    wait_for_producers(sandbox, 0)
    wait_until(Tracer(sandbox).enabled, "a new app to be let in")
