"""The service manager's side of judderd: sockets that outlive it, and its notifications."""

import os
import socket

import pytest

from harness.gpu_tree import built_with
from harness.programs import TIMEOUT

SOCKETS = ["control.sock", "producer.sock"]


class SocketUnit:
    """Holds listening sockets, and passes them to each daemon that it starts."""

    def __init__(self, sandbox, names=SOCKETS):
        self._sandbox = sandbox
        sandbox.runtime.mkdir(exist_ok=True)
        self.sockets = [socket.socket(socket.AF_UNIX) for _ in names]
        for listener, name in zip(self.sockets, names):
            listener.bind(str(sandbox.runtime / name))
            listener.listen(1000)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self.sockets:
            listener.close()

    def passing(self):
        """Options that give the sockets to a program that is started."""
        fds = [listener.fileno() for listener in self.sockets]
        # By way of high numbers, since the sockets may be at 3 and 4 in another order.
        moves = [f"{100 + i}<&{fd}-" for i, fd in enumerate(fds)]
        moves += [f"{3 + i}<&{100 + i}-" for i in range(len(fds))]
        script = f'LISTEN_PID=$$ LISTEN_FDS={len(fds)} exec "$@" {" ".join(moves)}'
        return {"wrapper": ["bash", "-c", script, "-"], "pass_fds": fds}

    def start_daemon(self):
        return self._sandbox.start_daemon(**self.passing())


class Notifications:
    """A NOTIFY_SOCKET. `env` is for the daemon."""

    def __init__(self, sandbox):
        if not built_with("WITH_SYSTEMD"):
            pytest.skip("built with --disable-systemd")
        self._sandbox = sandbox
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(str(sandbox.directory / "notify"))
        self._socket.settimeout(TIMEOUT)
        self.env = {"NOTIFY_SOCKET": self._socket.getsockname()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.unlink(self._socket.getsockname())
        self._socket.close()

    def next(self):
        return dict(line.split("=", 1) for line in self._socket.recv(4096).decode().splitlines())


class Journal(Notifications):
    """Starts judderd in a mount namespace where the journal's socket is this one."""

    def start_daemon(self, config="", stderr_is_journal=True):
        if self._sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
            pytest.skip("needs to make a mount namespace")
        stream = "/proc/$$/fd/2" if stderr_is_journal else "/"
        script = ('mount -t tmpfs none /run && mkdir -p /run/systemd/journal && '
                  'ln -s "$0" /run/systemd/journal/socket && '
                  f'JOURNAL_STREAM=$(stat -L -c %d:%i {stream}) exec "$@"')
        wrapper = ["unshare", "--mount", "sh", "-c", script, self._socket.getsockname()]
        return self._sandbox.start_daemon(config, wrapper=wrapper, is_ready=self._answers)

    def _answers(self):
        return self._sandbox.judder("status", status=None).returncode == 0

    def next_with(self, field):
        while field not in (entry := self.next()):
            pass
        return entry
