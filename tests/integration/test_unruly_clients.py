"""Apps that take all that they can, and the limits of docs/limits.md. Good apps lose nothing."""

import contextlib
import itertools
import os
import random
import re
import resource
import signal
import socket
import struct
import time

import pytest

from harness.emulation import skip_if_emulated
from harness.programs import TIMEOUT, wait_until
from harness.protobuf import message
from harness.raw_producer import (CATEGORY, HEAD, INSTANT, NAME, NAMES_START, NAMES_USED, WORDS,
                                  WORDS_START, RawProducer)
from harness.storage import AT_ONCE, config, incidents, storage
from harness.tracer import Tracer, snapshot
from harness.unruly import (ARG_STRING, ARG_UINT, ASYNC_END, AT, BEGIN, KIB, LANE, LANE_INSTANT,
                            LANE_SPAN, LEVEL, MIB, OTHER, OWN_NAME, STATE, THIRD, UNTIL, US, VALUE,
                            Scene, app_of, clock, flood, number, record, start, text)

needs_users = pytest.mark.skipif(US != 0, reason="needs root, to be other users")


def test_a_flood_overwrites_only_itself_and_holds_up_nobody(sandbox):
    scene = Scene(sandbox)
    raw, = scene.unruly()
    start(raw, 128 * KIB).write_bytes(struct.pack("Q", INSTANT | NAME << 8) * (128 * KIB - 2))
    assert raw.flush() is None
    # The same words again and again cost it nothing, and it never reads an answer.
    for _ in range(16):
        raw.head += 128 * KIB
        raw.poke(raw.buffer, HEAD, raw.head)
        for _ in range(50):
            raw.send((4, 1))
        scene.go_on()
        wait_until(lambda: struct.unpack_from("I", raw.buffer, 128)[0] == raw.head, "the drain")
    for _ in range(10):
        assert flood(raw).flush() is None
    scene.check_memory(MIB)
    assert max(scene.check().accounts.column("overwritten")) > 2_000_000


@needs_users
@pytest.mark.parametrize("stays", [True, False], ids=["staying", "leaving"])
def test_a_flood_from_many_processes_takes_only_its_users_share(sandbox, stays):
    scene = Scene(sandbox, events=4000, uids=[OTHER])
    crashed = app_of(sandbox, OTHER)
    crashed.numbered(100)
    crashed.send("die_after_event")
    crashed.process.wait(TIMEOUT)
    crowd = [raw for _ in range(5) for raw in scene.unruly(16)]
    for raw in crowd:
        assert flood(start(raw)).flush() is None
        if not stays:
            raw.hang_up()
    assert len(scene.check().instants.where(pid=crashed.pid, category="gfx")) == 101


def test_buffers_and_names_that_change_while_they_are_read(sandbox):
    scene = Scene(sandbox)
    rng = random.Random(1)
    one = record(INSTANT, NAME, text(ARG_STRING, 40 * b"x", CATEGORY))
    sound = one * (8 * WORDS // len(one))
    for turn, raw in enumerate(scene.unruly(15) + scene.unruly(15)):
        start(raw).write_bytes(sound[:-len(one)])
        for _ in range(200):
            raw.add_name(CATEGORY, b"spare")
        mapping, first, size = [(raw.buffer, WORDS_START, len(sound)), (raw.buffer, 0, WORDS_START),
                                (raw.names, NAMES_USED, NAMES_START + 1800)][turn % 3]
        changes = [(first + rng.randrange(size), rng.getrandbits(8)) for _ in range(300)]
        with contextlib.suppress(ConnectionError):
            for at, byte in changes:
                if at % 8 == 0:
                    raw.send((4, 1))
                before, mapping[at] = mapping[at], byte
                if at % 16:
                    mapping[at] = before
        reason = raw.flush()
        assert reason is None or re.search("damaged|impossible|misstates|version", reason)
        raw.socket.close()
        scene.go_on()
    wait_until(lambda: scene.descriptors() <= scene.descriptors_before, "descriptors to be closed")
    scene.check_memory(2 * MIB)
    assert sandbox.status()["daemon"]["producers_rejected"] > 5
    scene.check()


def test_memory_that_was_never_written_is_not_read_to_its_end(sandbox):
    scene = Scene(sandbox)
    peak_before = scene.status("VmHWM")
    raw, = scene.unruly()
    start(raw, 8 * MIB).poke(raw.buffer, HEAD, 8 * MIB)
    assert "damaged record" in raw.flush()
    assert scene.status("VmHWM") - peak_before < 8 * MIB
    scene.check()


def test_a_million_names(sandbox):
    """For instants, triggers, states, surfaces, counters and tracks, made up at run time."""
    scene = Scene(sandbox, '[trigger hot]\nwhen = counter "*" > 1 for 1h\n[trigger *]\nafter = 1h\n'
                  "session = none\n[session none]\nsources = none\ncategories = none\n")
    raw = start(scene.unruly()[0], 128 * KIB)
    frame, trigger, surface, surface_id, frame_name = 3, 4, 5, 6, 7
    for word in [b"frame", b"judder.trigger", b"surface", b"surface_id"]:
        raw.add_name(0, word)
    raw.add_name(frame, b"frame")
    prefixes = (b"%04d" % i for i in itertools.count())

    def invent(thousands, make):
        batch = b"".join(make(b"@@@@%03d" % i) for i in range(1000))
        for _ in range(thousands // 5):
            raw.write_bytes(b"".join(batch.replace(b"@@@@", next(prefixes)) for _ in range(5)))
            assert raw.flush() is None
        scene.go_on()

    invent(50, lambda name: record(INSTANT, trigger, text(OWN_NAME, name)))
    invent(50, lambda name: record(STATE, NAME, text(OWN_NAME, name)))
    invent(50, lambda name: record(
        ASYNC_END, frame_name, text(ARG_STRING, name, surface), number(ARG_UINT, 1, frame),
        struct.pack("<BH", ARG_UINT, surface_id), name + b"\0"))
    invent(50, lambda name: record(LEVEL, NAME, text(OWN_NAME, name), number(VALUE, 2)))
    invent(795, lambda name: record(INSTANT, NAME, text(OWN_NAME, name)))
    for _ in range(10):
        assert flood(raw).flush() is None
    invent(5, lambda name: record(LANE_INSTANT, NAME, text(LANE, b"L" + name))
           + record(LEVEL, NAME, text(OWN_NAME, name), number(VALUE, 0)))
    scene.check_memory(8 * MIB)
    assert daemon_lines(scene, "fired") == 1

    trace = scene.check()
    account = trace.accounts.one(written=lambda count: count > 1_000_000)
    lanes = trace.instants.where(name="sound", tid=None)
    assert len(lanes) == 5000 and lanes[-1].track == "(too many tracks)"
    assert len(trace.counters.where(pid=account.pid)) + account.unmatched == 5000
    assert sum(track.kind in ("lane", "counter") for track in trace.tracks.where(
        pid=account.pid)) == 4096 + 1


def test_spans_that_all_overlap_are_all_kept(sandbox):
    """Enough of them for the annotator to end a round, and forget their tracks."""
    scene = Scene(sandbox, buffer="4M")
    raw, now = start(scene.unruly()[0], 256 * KIB), time.monotonic_ns()
    span = record(LANE_SPAN, NAME, number(AT, now - 1000), number(UNTIL, now))
    assert raw.write_bytes(36_000 * span).flush() is None
    assert scene.check().accounts.one(written=36_000).kept == 36_000


def daemon_lines(scene, word):
    return scene.daemon.log().count(word)


def fill_name_table(raw, count):
    """With categories."""
    entries = b"".join(struct.pack("HH", 0, 8) + b"%08d" % i for i in range(count))
    used, = struct.unpack_from("I", raw.names, NAMES_USED)
    raw.names[NAMES_START + used:NAMES_START + used + len(entries)] = entries
    raw.poke(raw.names, NAMES_USED, used + len(entries))
    return raw.write_bytes(struct.pack("Q", INSTANT | (count + 2) % 65536 << 8))


def test_name_tables_are_limited_each_and_together(sandbox):
    scene = Scene(sandbox)
    first, *others = scene.unruly(16)
    assert "more than 65535 names" in fill_name_table(start(first), 65534).flush()
    # A flush is answered before the names that it found are charged.
    reason = next(filter(None, (fill_name_table(start(raw), 65533).flush() or raw.flush()
                                for raw in others)))
    assert re.fullmatch(r"its process is at the limit of .* of names and open spans", reason)
    scene.check_memory(36 * MIB)
    scene.check()


def test_spans_that_never_end(sandbox):
    scene = Scene(sandbox)
    raw = scene.unruly()[0].hello()
    for thread in range(1, 301):
        raw.big_thread(2 * WORDS, thread)
        raw.write_bytes(clock() + 256 * record(BEGIN, NAME, text(OWN_NAME, 255 * b"x")))
        assert raw.flush() is None
    scene.check_memory(8 * MIB)
    raw.hang_up()
    scene.check()


@pytest.mark.parametrize("words, what", [(WORDS, "4096 threads"), (8 * MIB, "of buffers")])
def test_threads_until_refused(sandbox, words, what):
    scene = Scene(sandbox)
    raw = scene.unruly()[0].hello()

    def add_threads():
        for thread in range(1, 5000):
            with contextlib.suppress(ConnectionError):
                raw.big_thread(words, thread)
            yield raw.flush() if words > WORDS or thread % 32 == 1 else None

    reason = next(filter(None, add_threads()))
    assert reason.startswith("its process is at the limit of") and reason.endswith(what)
    scene.check()


@contextlib.contextmanager
def stopped(daemon):
    """What is sent meanwhile is all there when it next looks."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_huge_full_buffers_are_drained_in_turns(sandbox):
    scene = Scene(sandbox)
    huge, small, leaving = scene.unruly(3)
    instant = record(INSTANT, NAME, text(ARG_STRING, 1000 * b"x", CATEGORY))
    for raw, words in [(huge, 2 * MIB), (small, WORDS), (leaving, MIB)]:
        assert start(raw, words).flush() is None
    # The log tells which of two faults was reached first.
    with stopped(scene.daemon):
        huge.write_bytes(instant * 16_000 + bytes(8)).send((5, 1))
        small.send((5, 1), version=99)
    assert "damaged record" in huge.listen()
    assert re.findall("version 99|damaged record", scene.daemon.log()) == [
        "version 99", "damaged record"]

    assert leaving.write_bytes(instant * 5000).flush() is None
    assert struct.unpack_from("I", leaving.buffer, 128)[0] == leaving.head
    leaving.write_bytes(instant * 5000).hang_up()
    assert {16_000, 10_000} <= set(scene.check().accounts.column("written"))


def lingering_socket(server):
    """Its last close waits for an hour, as the server never reads."""
    client = socket.create_connection(server.getsockname())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 * KIB)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
    with contextlib.suppress(BlockingIOError):
        while True:
            client.send(bytes(64 * KIB), socket.MSG_DONTWAIT)
    return client


def test_descriptors_that_are_slow_to_close(sandbox):
    skip_if_emulated("it does not pass MSG_CTRUNC on")
    scene = Scene(sandbox)
    as_memfd, too_many, unread = scene.unruly(3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
        with stopped(scene.daemon):
            as_memfd.hello().send((3, message((1, 1), (2, 77))),
                                  fd=lingering_socket(server).detach())
            with lingering_socket(server) as last:
                socket.send_fds(too_many.socket, [b"x"], [0, 0, 0, last.fileno()])
            unread.socket.send(4 * KIB * b"\xff")
            unread.send(fd=lingering_socket(server).detach())
        assert "not a sealed memfd" in as_memfd.listen()
        assert "more descriptors" in too_many.listen()
        assert "a message of over" in unread.listen()
        scene.check()


def refusals(raws):
    return [reason for raw in raws if (reason := raw.flush())]


def greeted(raws):
    for raw in raws:
        with contextlib.suppress(ConnectionError):
            raw.hello()
    return raws


@pytest.mark.parametrize("is_silent", [False, True], ids=["greeting", "silent"])
def test_one_process_connects_until_refused(sandbox, is_silent):
    scene = Scene(sandbox)
    hoard = scene.unruly(100)
    if not is_silent:
        assert refusals(greeted(hoard[:16])) == []
    assert {raw.listen() for raw in hoard[16:]} == {"its process is at the limit of 16 connections"}
    assert daemon_lines(scene, "disconnected") == 50 and daemon_lines(scene, "left out") == 1
    assert sandbox.status()["daemon"]["producers_rejected"] == 84
    wait_until(lambda: scene.descriptors() <= scene.descriptors_before + 16, "16 descriptors")
    scene.check()


@needs_users
def test_whole_users_connect_until_refused(sandbox):
    scene = Scene(sandbox, uids=[US], preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_NOFILE, (160, 160)))
    first = greeted([raw for _ in range(3) for raw in scene.unruly(14, OTHER)])
    assert refusals(first) == 2 * ["its user is at the limit of 40 connections"]
    scene.check()

    second = greeted([raw for _ in range(2) for raw in scene.unruly(10, THIRD)])
    assert refusals(second) == 2 * ["all users together are at the limit of 60 connections"]
    scene.go_on()
    scene.check_events(snapshot(sandbox))
    for raw in second:
        raw.socket.close()
    wait_until(lambda: sandbox.status()["daemon"]["producers"] == 42, "room")
    scene.check()


def fire_and_wait(sandbox, app, name):
    """True if that saved a snapshot."""
    def counts():
        trigger, = (each for each in sandbox.status()["triggers"] if each["name"] == name)
        return trigger["saved"], trigger["saved"] + trigger["suppressed"] + trigger["failed"]

    saved, ended = counts()
    app.trigger(name)
    wait_until(lambda: counts()[1] > ended, "the firing's end")
    return counts()[0] > saved


@needs_users
def test_one_user_cannot_use_up_the_days_writes(sandbox):
    sandbox.start_daemon(config(f"[trigger now]\n{AT_ONCE}", daily_write_budget="48K"))
    greedy, good = app_of(sandbox, OTHER), app_of(sandbox, THIRD)
    assert [fire_and_wait(sandbox, greedy, "now") for _ in range(12)] == 9 * [True] + 3 * [False]
    assert fire_and_wait(sandbox, good, "now")
    assert storage(sandbox)["failed"] == 0


@needs_users
@pytest.mark.parametrize("limit", ["cooldown = 1h", "cooldown = 0s\nmax_per_day = 1"])
def test_one_user_cannot_use_up_a_trigger(sandbox, limit):
    sandbox.start_daemon(config(f"[trigger now]\nafter = 0s\n{limit}\n"))
    greedy, good = app_of(sandbox, OTHER), app_of(sandbox, THIRD)
    assert [fire_and_wait(sandbox, app, "now") for app in [greedy, greedy, good, good, greedy]] == [
        True, False, True, False, False]
    assert {incident["pid"] for incident in incidents(sandbox)} == {greedy.pid, good.pid}


def test_one_apps_counters_do_not_hide_anothers(sandbox):
    sandbox.start_daemon(config('[trigger hot]\nwhen = counter "*" > 1 for 1s\nafter = 0s\n'
                                "cooldown = 0s\n"))
    good = Tracer(sandbox)
    good.level(5)
    good.flush()
    raw = start(RawProducer(sandbox))
    raw.write_bytes(b"".join(record(LEVEL, NAME, text(OWN_NAME, b"%d" % i), number(VALUE, 2))
                             for i in range(1000))).hang_up()
    wait_until(lambda: good.pid in [each["pid"] for each in incidents(sandbox)], "its incident")
