"""Good apps beside an unruly client, and the records that such a client writes."""

import os
import pathlib
import re
import struct
import time

from harness.emulation import IS_EMULATED
from harness.programs import SANITIZER_FLAGS, wait_until
from harness.raw_producer import (CATEGORY, CLOCK, INSTANT, NAME, PAYLOAD, WORDS, RawProducer,
                                  connect_as_new_process)
from harness.storage import config
from harness.tracer import Tracer, snapshot

US, OTHER, THIRD = os.geteuid(), 65534, 65533
KIB, MIB = 1 << 10, 1 << 20
# From ipc/shm.h.
BEGIN, ASYNC_END, LANE_INSTANT, LANE_SPAN, LEVEL, STATE = 1, 5, 6, 7, 8, 10
ARG_UINT, ARG_STRING, AT, UNTIL, OWN_NAME, LANE, VALUE = 2, 5, 9, 10, 11, 12, 14


def app_of(sandbox, uid):
    app = Tracer(sandbox)
    assert app.become_user(uid) == 0
    return app


class Scene:
    """A daemon with good apps: one of the unruly client's user and, if we may, one of another."""

    def __init__(self, sandbox, more_config="", buffer="512K", events=500, uids=(US, OTHER),
                 **options):
        self.sandbox = sandbox
        self.daemon = sandbox.start_daemon(config(f"buffer = {buffer}\n{more_config}"), **options)
        self.uids = [uid for uid in uids if US in (0, uid)]
        self.apps = []
        self.add_apps(events)
        self.proc = pathlib.Path(f"/proc/{self.daemon.process.pid}")
        self.memory_before = self.status("RssAnon")
        self.descriptors_before = self.descriptors()

    def add_apps(self, events):
        for uid in self.uids:
            self.apps.append(app := app_of(self.sandbox, uid))
            app.numbered(events)
            wait_until(lambda: app.flush() == 0, "a good app to be heard")

    def status(self, key):
        return KIB * int(re.search(rf"{key}:\s*(\d+)", (self.proc / "status").read_text())[1])

    def descriptors(self):
        return len(os.listdir(self.proc / "fd"))

    def unruly(self, count=1, uid=US):
        """The connections of one new process."""
        return [RawProducer(self.sandbox, connected)
                for connected in connect_as_new_process(self.sandbox, count, uid)]

    def go_on(self):
        for app in self.apps:
            app.numbered(10)

    def check_memory(self, at_most):
        # The sanitizers keep what has been freed, and qemu-user the code that it has translated.
        if not (SANITIZER_FLAGS or IS_EMULATED):
            assert self.status("RssAnon") - self.memory_before < at_most

    def check_events(self, trace):
        for app in self.apps:
            numbered = trace.instants.where(pid=app.pid, name="numbered")
            assert [event.args["n"] for event in numbered] == list(range(app.numbered(0)))

    def check(self):
        """With apps that come only now, too."""
        self.go_on()
        self.add_apps(100)
        trace = snapshot(self.sandbox)
        self.check_events(trace)
        return trace


def text(kind, value, key=0):
    return struct.pack("<BHH", kind, key, len(value)) + value + b"\0"


def number(kind, value, key=0):
    return struct.pack("<BHd" if kind == VALUE else "<BHQ", kind, key, value)


def record(kind, name, *parts):
    payload = b"".join(parts)
    payload = struct.pack("H", 2 + len(payload)) + payload
    return struct.pack("Q", kind | PAYLOAD | name << 8) + payload + bytes(-len(payload) % 8)


def clock():
    return struct.pack("QQ", CLOCK, time.monotonic_ns())


def start(raw, words=WORDS):
    return raw.hello().big_thread(words).write_bytes(clock())


def flood(raw):
    """Nearly a small buffer's worth, in few events, so that traces are quick to read."""
    return raw.write_bytes(b"".join(
        record(INSTANT, NAME, text(ARG_STRING, os.urandom(500).hex().encode(), CATEGORY))
        for _ in range(60)))
