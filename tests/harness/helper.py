"""judder-helper, on a socket in a sandbox, and its protocol."""

import os
import pwd
import signal
import socket
import struct
import time

from harness.programs import BUILD, TIMEOUT, wait_until

HELPER = BUILD / "judder-helper"
# Every Debian has this user.
ACCOUNT = pwd.getpwnam("daemon")

VERSION = 1
RUN, NOTE_BUSY, SET_BEAT = 1, 2, 3
FDINFO, TRACEFS = 1, 2


def request(version=VERSION, verb=RUN, subject=FDINFO, ns=10**8):
    return struct.pack("=HHIQ", version, verb, subject, ns)


def greeting(version=VERSION):
    return struct.pack("=3Q", 24, 0, version)


def socket_of(sandbox):
    """Also makes the sandbox's daemons and helpers use it."""
    path = sandbox.runtime / "helper.sock"
    sandbox.runtime.mkdir(exist_ok=True)
    sandbox.env["JUDDER_HELPER_SOCKET"] = str(path)
    return path


def command(client="root"):
    return [HELPER, *(["--user", ACCOUNT.pw_name, "--for", client] if os.getuid() == 0 else [])]


class Helper:
    """Leaving it checks that it stops cleanly, unless it has ended already."""

    def __init__(self, sandbox, client="root", wrapper=(), **options):
        self.path = socket_of(sandbox)
        self._log_path = sandbox.directory / f"helper-{time.monotonic_ns()}.log"
        with self._log_path.open("w") as log:
            self.process = sandbox.spawn(*wrapper, *command(client), stderr=log, **options)
        wait_until(lambda: "ready" in self.log() or self.process.poll() is not None, "the helper")
        assert "ready" in self.log(), self.log()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            assert self.process.wait(TIMEOUT) == 0, self.log()

    def log(self):
        return self._log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(TIMEOUT)
        connection.connect(str(self.path))
        return connection

    def threads(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))
