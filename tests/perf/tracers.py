"""judder and LTTng, each with daemons of its own in a scratch directory."""

import ctypes
import dataclasses
import os
import pathlib
import shutil
import subprocess
import time

from harness.programs import BUILD, Sandbox, wait_until

NOBODY = 65534


@dataclasses.dataclass
class Run:
    thread_ns: float  # each of these is for one span
    total_cpu_ns: float


def cpu_ns(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime_ns(clock.value)


class Tracer:
    def run(self, mode, count, *rate):
        pids = self.daemon_pids()
        before = sum(map(cpu_ns, pids))
        output = self.sandbox.run(self.program, mode, count, *rate, **self.options).stdout
        thread, process = map(int, output.split())
        return Run(thread / count, (process + sum(map(cpu_ns, pids)) - before) / count)


class Judder(Tracer):
    program = BUILD / "tests/perf/spans_judder"
    options = {}

    def __init__(self, directory):
        self.sandbox = Sandbox(directory)
        # On a device the rings are in /run, which is memory too.
        self.sandbox.runtime = pathlib.Path("/dev/shm") / directory.name
        self.sandbox.env["JUDDER_RUNTIME_DIR"] = str(self.sandbox.runtime)

    def start(self):
        self.daemon = self.sandbox.start_daemon()

    def daemon_pids(self):
        return [self.daemon.process.pid]

    def fresh_session(self, buffer="8M"):
        self.sandbox.judder("stop", "default")
        self.sandbox.judder("start", "default", "--buffer", buffer)

    def close(self):
        self.sandbox.close()
        shutil.rmtree(self.sandbox.runtime, ignore_errors=True)


class Lttng(Tracer):
    """Runs as nobody under root, since root's session daemon would be the whole machine's."""

    def __init__(self, directory):
        self.sandbox = Sandbox(directory)
        self.sandbox.env.update(LTTNG_HOME=str(directory), HOME=str(directory))
        self.program = shutil.copy(BUILD / "tests/perf/spans_lttng", directory)
        self.options = {}
        self.daemon = None
        if os.geteuid() == 0:
            os.chown(directory, NOBODY, NOBODY)
            self.options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def lttng(self, *args, **options):
        return self.sandbox.run("lttng", "--no-sessiond", *args, **self.options, **options)

    def start(self):
        self.daemon = self.sandbox.spawn("lttng-sessiond", "--no-kernel", "--quiet",
                                         stderr=subprocess.DEVNULL, **self.options)
        wait_until(lambda: self.lttng("list", status=None).returncode == 0, "lttng-sessiond")
        self.fresh_session()

    def daemon_pids(self):
        tasks = pathlib.Path(f"/proc/{self.daemon.pid}/task")
        return [self.daemon.pid, *(int(pid) for children in tasks.glob("*/children")
                                   for pid in children.read_text().split())]

    def fresh_session(self):
        """8 MiB for each CPU, which is judder's default ring."""
        self.lttng("destroy", "--all", status=None)
        self.lttng("create", "bench", "--snapshot", "--output", self.sandbox.directory / "out")
        self.lttng("enable-channel", "--userspace", "--subbuf-size=1M", "--num-subbuf=8", "ring")
        self.lttng("enable-event", "--userspace", "--channel=ring", "bench:on_*")
        self.lttng("start")

    def snapshot(self):
        """Gives the bytes of events in it, and the seconds until they were on the disk."""
        out = self.sandbox.directory / "out"
        shutil.rmtree(out, ignore_errors=True)
        start = time.monotonic()
        self.lttng("snapshot", "record")
        files = list(out.rglob("ring_*[0-9]"))
        for path in files:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        return sum(path.stat().st_size for path in files), time.monotonic() - start

    def close(self):
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()
        self.sandbox.close()
