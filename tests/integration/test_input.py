"""Files and pipes: telling formats apart, gzip, limits and progress."""

import gzip
import json
import os
import random
import re
import select
import subprocess
import zlib

import pytest

from harness import cli, packets
from harness.programs import TIMEOUT, wait_until
from harness.timelines import DUMP, Timeline, event, read
from harness.trace_script import Script

ACCEPTED = ("judder reads its own and other Perfetto traces, Chrome JSON traces, and PresentMon "
            "and MangoHud CSV logs, gzipped or not")
MIB = 1 << 20
TRACE = json.dumps([event("X", ts, "é", dur=1) for ts in range(20)]).encode()


def refusal(sandbox, data):
    (sandbox.directory / "in").write_bytes(data)
    result = sandbox.judder("report", "in", status=1)
    line, = result.stderr.splitlines()
    assert result.stdout == ""
    return line.removeprefix("judder: error: in ")


@pytest.mark.parametrize("data, found", [
    (b"", "empty"),
    (b"\xef\xbb\xbf \r\n", "blank"),
    (b'{"a":1}', 'a JSON object with no "traceEvents" array (its first key is "a")'),
    (b'{"\\u001b[2J":1}', 'a JSON object with no "traceEvents" array (its first key is "?[2J")'),
    (b'{"traceEvents":{}}', 'a JSON object with no "traceEvents" array'),
    (b'{"otherData":{"a', 'JSON that is cut short before any "traceEvents"'),
    (b'{"ph":"i","ts":1}\n{"ph":"i","ts":2}\n', "a series of JSON objects"),
    (b"[1,2]", "a JSON array with no trace event"),
    (b'[{"label":"a","values":[1]}]', "a JSON array with no trace event"),
    (b"[{'ph': 'i'}]", "JSON that is broken at byte 3"),
    (TRACE.decode().encode("utf-16"), "JSON in UTF-16"),
    (TRACE.decode().encode("utf-16-be"), "JSON in UTF-16"),
    (b"PK\x03\x04\x14\0", "a zip archive"),
    (b"\x28\xb5\x2f\xfd\0", "compressed with zstd"),
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"\x89PNG\r\n\x1a\n", "a PNG image"),
    (b"\x7fELF\2\1\1", "a program"),
    (b"\n<!DOCTYPE html>", "an HTML or XML page"),
    ((0x0016547846040010).to_bytes(8, "little"), "a binary Fuchsia trace"),
    (b"trace.json".ljust(257, b"\0") + b"ustar\0", "a tar archive"),
    (bytes(range(1, 200)), "binary data of an unknown kind"),
    (bytes(2000), "binary data of an unknown kind"),
    (b"\n\x05\x08", "not a Perfetto trace, or ends within its first packet"),
    (gzip.compress(b""), "gzip data that is empty, or damaged from its start"),
    (b"\x1f\x8b\xff\xff\xff\xff", "gzip data that is empty, or damaged from its start"),
    (gzip.compress(gzip.compress(TRACE)), "gzipped twice"),
    (gzip.compress(b"\x89PNG\r\n"), "a PNG image"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_trace_is_named(sandbox, data, found):
    message = refusal(sandbox, data)
    assert message.startswith("is " + found) and message.endswith("; " + ACCEPTED)


def test_a_ring_is_named(sandbox, daemon):
    ring, = (path for path in sandbox.runtime.rglob("*") if "ring" in path.name and path.is_file())
    assert "is one of judderd's rings" in sandbox.judder("report", ring, status=1).stderr


def test_what_is_no_file_is_named(sandbox):
    assert ". is a directory; " in sandbox.judder("report", ".", status=1).stderr
    assert "cannot read gone: No such file" in sandbox.judder("report", "gone", status=1).stderr
    assert "standard input is empty" in sandbox.judder("report", "-", input="", status=1).stderr


@pytest.fixture
def perfetto(sandbox):
    script = Script()
    script.span(script.thread(script.process(1, "app"), 1, "main"), 5, 8, "draw")
    return script.write(sandbox.directory / "in.pftrace").read_bytes()


@pytest.mark.parametrize("size", b'{["\n ')
def test_a_first_packet_may_start_like_json(perfetto, size):
    padding = b"\xa2\x02" + bytes([size - 3]) + b"\x08" * (size - 3)  # a synchronization marker
    assert read(bytes([10, size]) + padding + perfetto).pick("name", "dur") == [("draw", 3)]


def read_a_byte_at_a_time(sandbox, data):
    """Each read() of a pipe in packet mode gives what one write() wrote."""
    reader, writer = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
    os.set_blocking(reader, False)
    process = sandbox.spawn(DUMP, "-", stdin=reader, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            text=False)
    os.close(reader)
    for byte in data:
        os.write(writer, bytes([byte]))
    os.close(writer)
    return Timeline(*process.communicate(timeout=TIMEOUT))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_may_give_a_byte_at_a_time(sandbox, perfetto, pack):
    for data in (b"\xef\xbb\xbf" + TRACE, b"\n" + TRACE, perfetto):
        timeline = read_a_byte_at_a_time(sandbox, pack(data))
        assert timeline.events and (timeline.events, timeline.notes) == (read(data).events, [])


def test_gzip_members_are_joined():
    timeline = read(gzip.compress(TRACE[:99]) + gzip.compress(b"") + bytes(9) +
                    gzip.compress(TRACE[99:]) + bytes(512))
    assert (len(timeline.events), timeline.notes) == (20, [])


def test_a_cut_gzip_gives_what_it_holds():
    pick = random.Random(1)
    packed = gzip.compress(json.dumps([event("i", pick.random()) for _ in range(9000)]).encode())
    for length in [len(packed) - 1, len(packed) - 8, *pick.sample(range(200, len(packed)), 4)]:
        timeline = read(packed[:length], "any")
        held = zlib.decompressobj(31).decompress(packed[:length])
        assert len(timeline.events) == held.count(b"}")
        assert timeline.notes[0] == "the gzip data is cut short; all that it holds was read"


@pytest.mark.parametrize("data, cause", [
    (gzip.compress(TRACE)[:-8] + bytes(8), "incorrect data check"),
    (gzip.compress(TRACE) + b"rubbish", "incorrect header check"),
], ids=["checksum", "rubbish"])
def test_a_damaged_gzip_gives_what_it_holds(data, cause):
    timeline = read(data)
    assert len(timeline.events) == 20
    assert len(timeline.notes) == 1 and "is damaged" in timeline.notes[0]
    assert cause in timeline.notes[0]


def test_a_gzip_bomb_is_refused(sandbox):
    bomb = gzip.compress(b"[") + gzip.compress(b" " * 4 * MIB) * 5000
    assert refusal(sandbox, bomb).startswith("unpacks to over 500 times its size, which is the")


def test_a_trace_that_repeats_one_event_is_no_bomb():
    line = json.dumps(event("M", 0, "thread_name", args={"name": "main"})).encode() + b","
    member = gzip.compress(line * (4 * MIB // len(line)))
    assert len(member) < 4 * MIB / 250
    assert len(read(gzip.compress(b"[") + member * 17 + gzip.compress(TRACE[1:])).events) == 20


@pytest.mark.parametrize("opening, closing", [("[", "]"), ('{"":', "}")])
def test_nesting_has_a_limit(sandbox, opening, closing):
    def nested(depth):
        return ('[{"ph":"i","ts":1,"args":{"a":%s1%s}}]' %
                (opening * (depth - 3), closing * (depth - 3))).encode()

    assert read(nested(1000)).pick("ts") == [1000]
    for data in (nested(1001), b"[" * MIB):
        assert refusal(sandbox, data) == "is JSON nested over 1000 levels deep, which is the limit"


def test_a_string_has_a_limit(sandbox):
    process = cli.spawn(sandbox, "report", "-", text=False, bufsize=0)
    n_written = process.stdin.write(b'{"systemTraceEvents":"')
    with pytest.raises(BrokenPipeError):
        while n_written < 300 * MIB:
            n_written += process.stdin.write(b"x" * MIB)
    assert n_written > 255 * MIB
    assert b"over 256 MiB in one string, which is the limit" in cli.finish(process, 1)


def test_repeating_a_long_name_has_a_limit(sandbox):
    head = packets.packet(packets.CLEARED, packets.names("x" * MIB))
    use = packets.event(1, packets.INSTANT, (10, 1))
    assert len(read(head + use).pick("name")[0]) == MIB
    assert refusal(sandbox, head + use * 100_000).startswith("repeats long names until")


def test_a_recording_is_read_as_it_comes(sandbox):
    record = cli.spawn(sandbox, "record", "-o", "-", "--", cli.DRAW_FRAMES)
    report = cli.spawn(sandbox, "report", "--format", "json", "-", stdin=record.stdout)
    record.stdin.write("7\n")
    record.stdin.close()
    metrics = json.loads(report.communicate(timeout=TIMEOUT)[0])["metrics"]
    assert metrics["cpu_time"]["count"] == 7


class SlowReport:
    """`judder report -`, fed until it has shown its progress, with a terminal for all output."""

    def __init__(self, sandbox):
        self.master, slave = os.openpty()
        self.process = cli.spawn(sandbox, "report", "-", stdout=slave, stderr=slave, text=False,
                                 bufsize=0)
        os.close(slave)
        self.shown = b""
        self.process.stdin.write(b"[")
        wait_until(self.feed, "progress")

    def feed(self):
        self.process.stdin.write(TRACE[1:-1] + b",")
        if select.select([self.master], [], [], 0)[0]:
            self.shown += os.read(self.master, 4096)
        return self.shown.count(b"\r") >= 2

    def finish(self, rest):
        """Returns what was on the screen when the first whole line came, and that line."""
        self.process.communicate(rest, timeout=TIMEOUT)
        while b"\n" not in self.shown:
            self.shown += os.read(self.master, 4096)
        os.close(self.master)
        *earlier, first_line = self.shown.split(b"\r\n")[0].decode().split("\r")
        screen = ""
        for text in earlier:
            screen = text + screen[len(text):]
        return screen, first_line


@pytest.mark.parametrize("rest, is_error", [(TRACE[1:], False), (b"broken" * 20_000, False),
                                            (b"[" * 100_000, True)],
                         ids=["whole", "broken", "refused"])
def test_progress_is_erased_before_anything_else(sandbox, rest, is_error):
    report = SlowReport(sandbox)
    assert re.match(rb"\rreading standard input: [\d.]+ KiB", report.shown)
    left, first_line = report.finish(rest)
    assert left.isspace() and first_line.startswith("judder: error") == is_error
    assert report.process.returncode == is_error


def test_progress_is_only_for_a_terminal(sandbox):
    process = cli.spawn(sandbox, "report", "-", text=False, bufsize=0)
    process.stdin.write(TRACE[:-1])
    SlowReport(sandbox).finish(b"")  # has taken as long as progress needs
    assert process.communicate(b"]", timeout=TIMEOUT)[1] == b""
