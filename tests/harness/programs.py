"""The programs under test, and ways to run them."""

import contextlib
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time

from harness.emulation import IS_EMULATED

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("JUDDER_BUILD_DIR", SOURCE / "build"))
JUDDER = BUILD / "judder"
JUDDERD = BUILD / "judderd"
SANITIZER_FLAGS = os.environ.get("JUDDER_SANITIZER_FLAGS", "").split()
UNDER_TSAN = "-fsanitize=thread" in SANITIZER_FLAGS
SANITIZER_LIBRARIES = ["tsan"] if UNDER_TSAN else ["asan", "ubsan"] if SANITIZER_FLAGS else []

# Only a failing test waits this long.
TIMEOUT = 300 if IS_EMULATED else 60


def wait_until(condition, what, timeout=TIMEOUT):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def is_listening(path):
    """A socket's file is there a moment before it takes connections."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def kernel_counts_waits():
    """Whether it tells how long a thread has waited for a core."""
    statistics = pathlib.Path("/proc/self/schedstat")
    return statistics.exists() and statistics.read_text().split()[2] != "0"


class Sandbox:
    """A runtime and a state directory of one test's own, and the processes that it starts."""

    def __init__(self, directory):
        self.directory = directory
        self.runtime = directory / "run"
        self.state = directory / "state"
        self.env = dict(os.environ, JUDDER_RUNTIME_DIR=str(self.runtime))
        self.env.pop("NOTIFY_SOCKET", None)
        # The machine's own bus is never reached, and a wait for one would delay each exit.
        self.env["DBUS_SYSTEM_BUS_ADDRESS"] = ""
        self._processes = []
        self._daemons = []

    def _options(self, env, options):
        return {"env": {**self.env, **(env or {})}, "cwd": self.directory, "text": True, **options}

    def run(self, *command, status=0, env=None, **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        result = subprocess.run([str(word) for word in command], capture_output=True,
                                timeout=TIMEOUT, **self._options(env, options))
        assert status is None or result.returncode == status, result.stderr
        return result

    def judder(self, *args, **options):
        return self.run(JUDDER, *args, **options)

    def spawn(self, *command, env=None, **options):
        """Starts a command, which is killed when the test ends."""
        process = subprocess.Popen([str(word) for word in command], **self._options(env, options))
        self._processes.append(process)
        return process

    def start_daemon(self, config="", env=None, wrapper=(), is_ready=None, **options):
        """`wrapper` is a command that ends by replacing itself with its arguments."""
        daemon = Daemon(self, config, env, wrapper, is_ready, options)
        self._daemons.append(daemon)
        return daemon

    def status(self):
        return json.loads(self.judder("status", "--json").stdout)

    def session(self, name="default"):
        return next(s for s in self.status()["sessions"] if s["name"] == name)

    def close(self):
        try:
            # A crash, a leak or a sanitizer's report in the daemon fails the test.
            for daemon in self._daemons:
                if daemon.process.returncode is None:
                    daemon.stop()
        finally:
            for process in self._processes:
                process.kill()
                process.wait()


@contextlib.contextmanager
def new_sandbox():
    # Not tmp_path: a socket's path has room for 107 bytes, and other users must reach it.
    directory = pathlib.Path(tempfile.mkdtemp(prefix="judder-test-"))
    directory.chmod(0o755)
    box = Sandbox(directory)
    try:
        yield box
    finally:
        box.close()
        shutil.rmtree(directory)


class Daemon:
    def __init__(self, sandbox, config, env, wrapper, is_ready, options):
        self._sandbox = sandbox
        self.config_path = config_path = sandbox.directory / "judder.conf"
        config_path.write_text(config)
        self._log_path = sandbox.directory / f"judderd-{time.monotonic_ns()}.log"
        with self._log_path.open("w") as log:
            self.process = sandbox.spawn(*wrapper, JUDDERD, "--config", config_path, "--state-dir",
                                         sandbox.state, stderr=log, env=env, **options)
        is_ready = is_ready or (lambda: "judderd: ready" in self.log())
        wait_until(lambda: is_ready() or self.process.poll() is not None, "judderd to start")
        assert self.process.returncode is None, self.log()

    def log(self):
        return self._log_path.read_text()

    def reload(self, config):
        """Returns the error, or None."""
        def attempts():
            reload = self._sandbox.status()["reload"]
            return reload["applied"] + reload["failed"]

        before = attempts()
        self.config_path.write_text(config)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: attempts() > before, "the reload")
        return self._sandbox.status()["reload"]["error"]

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)
