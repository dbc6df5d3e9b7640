"""A producer that breaks the protocol loses its connection, and costs nobody else anything."""

import os
import random
import struct

import pytest

from harness.protobuf import message
from harness.raw_producer import (BUFFER_MAGIC, CATEGORY, CLOCK, DROPPED, HEAD, INSTANT, NAME,
                                  NAMES_MAGIC, NAMES_USED, PAYLOAD, WORDS, WORDS_START, RawProducer)
from harness.tracer import Tracer, check_account, snapshot


def send_pipe(raw):
    reader, writer = os.pipe()
    os.close(writer)
    raw.hello().send((3, message((1, 1), (2, 77))), fd=reader)


def send_spare_fd(raw):
    raw.hello().send((4, 1), fd=os.open("/dev/null", os.O_RDONLY))


FAULTS = {
    "garbage": (lambda raw: raw.socket.send(b"\3\0\0\0\xff\xff\xff"), "malformed message"),
    "huge message": (lambda raw: raw.socket.send(b"GET / HTTP/1.1\r\n"), "message of over"),
    "protocol version": (lambda raw: raw.hello(version=2), "protocol version 2, and not 1"),
    "no hello": (lambda raw: raw.send((5, 1)), "hello first"),
    "second hello": (lambda raw: raw.hello().hello(), "and once"),
    "unknown message": (lambda raw: raw.hello().send((99, 1)), "unknown kind"),
    "spare descriptor": (send_spare_fd, "more descriptors"),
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
        raw.hang_up()
    trace = snapshot(sandbox)
    assert sum(trace.accounts.column("kept")) > 2000
    for account in trace.accounts:
        assert account.written == account.kept + account.unmatched + account.overwritten
