"""A device that saves snapshots and uploads them."""

import json
import os
import pathlib

import pytest

from harness import storage
from harness.gpu_tree import built_with
from harness.programs import BUILD, TIMEOUT, wait_until
from harness.tracer import Tracer

UPLINK = BUILD / "judder-uplink"
needs_uplink = pytest.mark.skipif(not built_with("WITH_UPLINK"), reason="built without the uplink")
TRIGGER = '[trigger hot]\nwhen = counter "textures" > 1\n' + storage.AT_ONCE


class Device:
    def __init__(self, sandbox, config=""):
        self.sandbox = sandbox
        self.daemon = sandbox.start_daemon(storage.config(TRIGGER + config))
        self.app = Tracer(sandbox)
        self.instance = sandbox.directory.name
        self.state = sandbox.directory / "uplink-state"
        self.config_path = sandbox.directory / "uplink.conf"
        self.log_path = sandbox.directory / "uplink.log"
        self.process = None
        self.wrapper = []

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
        keys = {"url": url, "check_every": "100ms", "earlier": "yes", **keys}
        self.config_path.write_text(f"[device]\ninstance = {self.instance}\n[upload]\n" + "".join(
            f"{key} = {value}\n" for key, value in keys.items() if value is not None))

    @property
    def command(self):
        return [*self.wrapper, UPLINK, "--config", self.config_path, "--state-dir", self.state]

    def start(self, url, env=None, **keys):
        self.stop()
        self.configure(url, **keys)
        with self.log_path.open("a") as log:
            self.process = self.sandbox.spawn(*self.command, stderr=log,
                                              env={"no_proxy": "*", **(env or {})})

    def stop(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(TIMEOUT) == 0, self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)

    def await_status(self, is_right=lambda queue: True, **wanted):
        """Returns the upload's part of `judder status`, once this process has reported so."""
        def queue():
            uplink = self.sandbox.status()["uplink"]
            assert self.process.poll() is None, self.log_path.read_text()
            seen[:] = [uplink]
            return (uplink.get("pid") == self.process.pid and is_right(uplink["upload"]) and
                    wanted.items() <= uplink["upload"].items() and uplink["upload"])

        seen = []
        try:
            return wait_until(queue, wanted)
        except AssertionError as error:
            raise AssertionError(f"{error}; last saw {seen}") from None

    def await_sent(self, count):
        return self.await_status(sent=count, backlog=0)

    def await_error(self):
        return self.await_status(failing=True)["last_error"]

    def all_that_shows(self):
        """Everywhere that a secret must not be."""
        process = pathlib.Path(f"/proc/{self.process.pid}")
        files = [self.log_path, process / "cmdline", process / "environ",
                 *filter(pathlib.Path.is_file, self.state.rglob("*"))]
        return "".join([*(path.read_text() for path in files), self.daemon.log(),
                        json.dumps(self.sandbox.status()), self.sandbox.judder("status").stdout,
                        self.sandbox.run(*self.command, "--check-config").stdout])
