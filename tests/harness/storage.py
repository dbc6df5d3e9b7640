"""What the tests of the state directory share."""

import json
import os
import pathlib

import pytest

from harness.programs import wait_until
from harness.tracer import Tracer

AT_ONCE = "after = 0s\ncooldown = 0s\nmax_per_day = 1000\n"


def config(triggers="", **budgets):
    """Without sources, so that snapshots of the same events have about one size."""
    keys = "".join(f"{key} = {value}\n" for key, value in {"min_free_space": 0, **budgets}.items())
    return f"[daemon]\n{keys}[session default]\nsources = none\n{triggers}"


def fill(sandbox, turns=2000):
    app = Tracer(sandbox)
    app.spans(turns)
    app.flush()
    return app


def save(sandbox, *args):
    return pathlib.Path(sandbox.judder("snapshot", *args).stdout.strip())


def storage(sandbox):
    return sandbox.status()["storage"]


def incidents(sandbox, *args):
    return json.loads(sandbox.judder("incidents", "--json", *args).stdout)["incidents"]


def fire(sandbox, name):
    """Returns the storage's status once the trigger's snapshot is saved or has failed."""
    def has_moved_on():
        status = storage(sandbox)
        return status["saved"] + status["failed"] > before["saved"] + before["failed"] and status

    before = storage(sandbox)
    sandbox.judder("trigger", name)
    return wait_until(has_moved_on, "the snapshot")


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def cost(paths):
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in paths)


class SmallDisk:
    """A daemon whose state directory is a tmpfs, in a mount namespace of its own."""

    def __init__(self, sandbox, size, config_text):
        if sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
            pytest.skip("needs to make a mount namespace")
        sandbox.state.mkdir()
        script = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
        self._sandbox = sandbox
        self.daemon = sandbox.start_daemon(
            config_text, wrapper=["unshare", "--mount", "sh", "-c", script, sandbox.state])
        self.root = pathlib.Path(f"/proc/{self.daemon.process.pid}/root{sandbox.state}")
        self.snapshots = self.root / "snapshots"

    def free(self):
        status = os.statvfs(self.root)
        return status.f_bavail * status.f_frsize

    def leave(self, size):
        """Somebody else takes all but this much."""
        (self.root / "filler").write_bytes(b"")
        (self.root / "filler").write_bytes(bytes(self.free() - size))

    def remount(self, option):
        self._sandbox.run("nsenter", "--mount", "--target", self.daemon.process.pid, "mount", "-o",
                          f"remount,{option}", self._sandbox.state)
