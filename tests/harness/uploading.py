"""A device that saves snapshots and uploads them."""

import json
import os
import pathlib

import pytest

from harness import storage
from harness.programs import wait_until
from harness.tracer import Tracer
from harness.uplink import Uplink

TRIGGER = '[trigger hot]\nwhen = counter "textures" > 1\n' + storage.AT_ONCE


class Device(Uplink):
    def __init__(self, sandbox, config=""):
        super().__init__(sandbox)
        self.daemon = sandbox.start_daemon(storage.config(TRIGGER + config))
        self.app = Tracer(sandbox)

    def use_small_disk(self):
        """Puts the uplink's state on a tmpfs of 64 KiB, and returns that as we see it."""
        if self.sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
            pytest.skip("needs to make a mount namespace")
        self.state.mkdir()
        script = 'mount -t tmpfs -o size=64k tmpfs "$0" && touch "$0/ready" && exec sleep infinity'
        holder = self.sandbox.spawn("unshare", "--mount", "sh", "-c", script, self.state)
        self.wrapper = ["nsenter", "--mount", "--target", holder.pid]
        disk = pathlib.Path(f"/proc/{holder.pid}/root{self.state}")
        wait_until((disk / "ready").exists, "the mount")
        return disk

    def incident(self, severity=2, size=None):
        """Returns the snapshot's path. A size pads it, so the uplink must not be running."""
        before = len(storage.incidents(self.sandbox))
        self.app.level(0)
        self.app.level(severity)
        self.app.flush()
        listed = wait_until(lambda: storage.incidents(self.sandbox)[before:], "the snapshot")
        path = pathlib.Path(listed[0]["path"])
        if size:
            os.truncate(path, size)
        return path

    def secret(self, name, text):
        path = self.sandbox.directory / name
        path.with_suffix(".new").write_text(text + "\n")
        return path.with_suffix(".new").replace(path)

    def configure(self, url, **keys):
        self.write_config("upload", {"url": url, "check_every": "100ms", "earlier": "yes", **keys})

    def start(self, url, env=None, **keys):
        self.configure(url, **keys)
        self.restart(env)

    def await_status(self, is_right=lambda queue: True, **wanted):
        """Returns the upload's part of `judder status`, once this process has reported so."""
        return self.await_report(lambda uplink: is_right(uplink["upload"]) and
                                 wanted.items() <= uplink["upload"].items())["upload"]

    def await_sent(self, count):
        return self.await_status(sent=count, backlog=0)

    def await_error(self):
        return self.await_status(failing=True)["last_failure"]

    def all_that_shows(self):
        """Everywhere that a secret must not be."""
        process = pathlib.Path(f"/proc/{self.process.pid}")
        files = [self.log_path, process / "cmdline", process / "environ",
                 *filter(pathlib.Path.is_file, self.state.rglob("*"))]
        return "".join([*(path.read_text() for path in files), self.daemon.log(),
                        json.dumps(self.sandbox.status()), self.sandbox.judder("status").stdout,
                        self.sandbox.run(*self.command, "--check-config").stdout])
