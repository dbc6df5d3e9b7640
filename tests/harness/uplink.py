"""judder-uplink's metrics: the process, its requests and its spool, decoded without its code."""

import collections
import email.utils
import struct
import time
import zlib

import pytest

from harness import protobuf
from harness.gpu_tree import built_with
from harness.programs import BUILD, TIMEOUT, wait_until

UPLINK = BUILD / "judder-uplink"
needs_uplink = pytest.mark.skipif(not built_with("WITH_UPLINK"), reason="built without the uplink")
STALE = "stale"


class Uplink:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.instance = sandbox.directory.name
        self.state = sandbox.directory / "uplink-state"
        self.spool = self.state / "spool"
        self.config_path = sandbox.directory / "uplink.conf"
        self.log_path = sandbox.directory / "uplink.log"
        self.wrapper = []
        self.process = None

    @property
    def command(self):
        return [*self.wrapper, UPLINK, "--config", self.config_path, "--state-dir", self.state]

    def write_config(self, section, keys):
        lines = "".join(f"{key} = {value}\n" for key, value in keys.items() if value is not None)
        self.config_path.write_text(f"[device]\ninstance = {self.instance}\n[{section}]\n{lines}")

    def restart(self, env=None):
        self.stop()
        with self.log_path.open("a") as log:
            self.process = self.sandbox.spawn(*self.command, stderr=log,
                                              env={"no_proxy": "*", **(env or {})})

    def push(self, url, env=None, **keys):
        self.write_config("remote_write",
                          {"url": url, "interval": "100ms", "send_every": "200ms", **keys})
        self.restart(env)

    def serve(self, **keys):
        """Returns the address of /metrics."""
        self.write_config("metrics", {"listen": "127.0.0.1:0", **keys})
        self.restart()
        return self.await_report()["listen"]

    def stop(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(TIMEOUT) == 0, self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)

    def await_report(self, is_right=lambda uplink: True):
        """The uplink's part of `judder status`, once this process has reported so."""
        def report():
            time.sleep(0.04)  # each look starts a process
            assert self.process.poll() is None, self.log_path.read_text()
            seen[:] = [uplink := self.sandbox.status()["uplink"]]
            return uplink.get("pid") == self.process.pid and is_right(uplink) and uplink

        seen = []
        try:
            return wait_until(report, "the uplink's report")
        except AssertionError as error:
            raise AssertionError(f"{error}; last saw {seen}") from None

    def await_queue(self, is_right):
        return self.await_report(lambda uplink: is_right(uplink["remote_write"]))["remote_write"]


def unsnappy(data):
    at = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
    size, out = sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[:at])), bytearray()

    def take(count):
        nonlocal at
        at += count
        return data[at - count:at]

    while at < len(data):
        high, kind = divmod(take(1)[0], 4)
        if kind == 0:
            out += take(1 + (high if high < 60 else int.from_bytes(take(high - 59), "little")))
            continue
        if kind == 1:
            length, back = 4 + high % 8, high // 8 * 256 + take(1)[0]
        else:
            length, back = 1 + high, int.from_bytes(take(2 * kind - 2), "little")
        out += (out[-back:][:length] * (length // back + 1))[:length]
    assert len(out) == size
    return bytes(out)


Series = collections.namedtuple("Series", "labels samples exemplars")


def decode_write(body):
    """Samples are (ms, a value or STALE), and exemplars (ms, value, labels)."""
    def labels_of(message):
        pairs = [[text.decode() for _, text in protobuf.fields(label)]
                 for number, label in protobuf.fields(message) if number == 1]
        names = [name for name, _ in pairs]
        assert names == sorted(set(names)) and all(map(all, pairs)), pairs
        return dict(pairs)

    found = []
    for _, message in protobuf.fields(unsnappy(body)):
        found.append(series := Series(labels_of(message), [], []))
        for number, part in protobuf.fields(message):
            fields = dict(protobuf.fields(part))
            if number == 2:
                assert fields.get(1) != bytes(8), "a zero needs no bytes"
                bits = fields.get(1, bytes(8))
                is_stale = bits == struct.pack("<Q", 0x7FF0000000000002)
                value = STALE if is_stale else protobuf.double(bits)
                series.samples.append((fields[2], value))
            elif number == 3:
                series.exemplars.append((fields[3], protobuf.double(fields[2]), labels_of(part)))
    return found


class Receiver:
    """Takes over a scripted server. `answer` gives a body's status and text, or None to stall."""

    def __init__(self, server):
        self.url = f"{server.url}/write"
        self.answer = lambda body: (204, b"")
        self.clock_ahead_s = 0  # None for no Date header
        self.attempts, self.accepted, self.knocks = [], [], 0
        self.requests = server.requests
        server.behave = self._behave

    def _behave(self, handler):
        body = handler.take_body()
        if len(body) < int(handler.headers["Content-Length"]):
            return handler.stall()
        self.knocks += body == b"\0"
        answer = self.answer(body)
        if body != b"\0":
            self.attempts.append(body)
            if answer and answer[0] // 100 == 2:
                self.accepted.append(body)
        if not answer:
            return handler.stall()
        handler.send_response_only(answer[0])
        if self.clock_ahead_s is not None:
            handler.send_header("Date", email.utils.formatdate(time.time() + self.clock_ahead_s,
                                                               usegmt=True))
        handler.send_header("Content-Length", len(answer[1]))
        handler.end_headers()
        handler.wfile.write(answer[1])

    def answer_batches(self, *answers):
        """The next batches get these, and everything else is accepted."""
        left = list(answers)
        self.answer = lambda body: left.pop(0) if left and body != b"\0" else (204, b"")

    def await_more(self, count=1):
        wanted = len(self.accepted) + count
        wait_until(lambda: len(self.accepted) >= wanted, "a batch")

    def series(self, name, **labels):
        wanted = {"__name__": name, **labels}.items()
        return [series for body in list(self.accepted) for series in decode_write(body)
                if wanted <= series.labels.items()]

    def samples(self, name, **labels):
        return [sample for series in self.series(name, **labels) for sample in series.samples]


def spool_record(boot_id, uptime_s, boot_time_s, value, version=1):
    """A reading, as a file in the spool has it, of one counter that began 1 s after the boot."""
    series = protobuf.message((2, float(value)), (5, 10**9))
    family = protobuf.message((1, "planted_total"), (2, 0), (3, ""), (6, series))
    telemetry = protobuf.message((1, 10**9), (2, uptime_s * 10**9), (3, 0), (5, family))
    record = protobuf.message((1, protobuf.message(
        (1, boot_id), (2, 2 * 1000 * boot_time_s), (3, uptime_s * 10**9), (4, telemetry))))
    assert len(record) < 128
    body = bytes([len(record), 60 << 2, len(record) - 1]) + record
    return b"jsp" + struct.pack("<BII", version, len(body), zlib.crc32(body)) + body
