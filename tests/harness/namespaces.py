"""Programs in pid and time namespaces of their own, as in a container."""

import contextlib
import os
import pathlib
import signal
import time

import pytest

from harness.programs import TIMEOUT, wait_until
from harness.tracer import PROGRAMS, Tracer

AHEAD = {"monotonic": 90_000, "boottime": 200}


def behind():
    """No clock may be set back past zero."""
    return {"monotonic": -int(time.monotonic() / 2), "boottime": 7000}


def unshare(sandbox, pids=True, **offsets):
    """A command that runs its arguments as its child. The offsets are in seconds."""
    command = ["unshare", "--kill-child", *(["--pid", "--mount-proc"] if pids else [])]
    if offsets:
        command += ["--time", *(f"--{clock}={seconds}" for clock, seconds in offsets.items())]
    attempt = sandbox.run(*command, "true", status=None)
    if attempt.returncode != 0:
        pytest.skip(f"needs to make namespaces: {attempt.stderr.strip()}")
    return command


def child_of(process):
    """Its pid, as we see it."""
    def find():
        for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(path.read_bytes().rpartition(b")")[2].split()[1]) == process.pid:
                    return int(path.parent.name)

    return wait_until(find, "the child")


def contained(sandbox, *command, **namespaces):
    """A Tracer, whose `pid` is the app's as we see it."""
    app = Tracer(sandbox, *unshare(sandbox, **namespaces), *(command or [PROGRAMS / "tracer"]))
    app.pid = child_of(app.process)
    return app


@contextlib.contextmanager
def contained_daemon(sandbox, config="", **namespaces):
    daemon = sandbox.start_daemon(config, wrapper=unshare(sandbox, **namespaces))
    try:
        yield daemon
    finally:
        # unshare passes no signal on.
        os.kill(child_of(daemon.process), signal.SIGTERM)
        assert daemon.process.wait(TIMEOUT) == 0, daemon.log()
