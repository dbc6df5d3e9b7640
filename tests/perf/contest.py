"""Runs variants of one app side by side, in short turns, so that all meet the same noise."""

import collections
import contextlib
import dataclasses
import json
import os
import pathlib
import random
import socket
import statistics
import struct
import subprocess
import tempfile

from harness.programs import BUILD, JUDDER, TIMEOUT
from perf.tracers import Judder, cpu_ns

PROGRAMS = BUILD / "tests/perf"
LAUNCHES = 6
STUDENT_T = 2.571  # 95%, for that many
FRAMES_UNMEASURED = 4  # an app's first and last

# In ns a frame. The first is wall time, and the others are CPU time.
Cost = collections.namedtuple("Cost", "timed app server")


def library(name):
    return PROGRAMS / f".libs/{name}.so"


@dataclasses.dataclass
class Estimate:
    """One figure from each launch: a process's layout in memory shifts all its turns alike."""
    samples: list

    def __add__(self, other):
        return Estimate([a + b for a, b in zip(self.samples, other.samples, strict=True)])

    def __sub__(self, other):
        return self + other / -1

    def __truediv__(self, divisor):
        return Estimate([sample / divisor for sample in self.samples])

    @property
    def mean(self):
        return statistics.fmean(self.samples)

    @property
    def error(self):
        assert len(self.samples) == LAUNCHES
        return STUDENT_T * statistics.stdev(self.samples) / LAUNCHES ** 0.5

    def is_below(self, limit):
        """True, False, or "unsure" if the interval holds the limit."""
        return "unsure" if abs(self.mean - limit) <= self.error else self.mean < limit

    def text(self, unit_ns):
        decimals = 0 if self.error >= 9.5 * unit_ns else 1 if self.error >= 0.095 * unit_ns else 2
        return f"{self.mean / unit_ns:.{decimals}f}±{self.error / unit_ns:.{decimals}f}"


def split_cores():
    """One for the app and its X server, and the others for daemons."""
    *others, last = sorted(os.sched_getaffinity(0))
    return {last}, set(others or [last])


APP_CORE, OTHER_CORES = split_cores()


@contextlib.contextmanager
def on_cores(cores):
    """What starts in here stays there."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class Recorder:
    """A daemon of its own, whose session has these categories. With None it has no session."""

    def __init__(self, stack, categories="*"):
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="judder-"))
        self.judder = stack.enter_context(contextlib.closing(Judder(pathlib.Path(directory))))
        self.sandbox = self.judder.sandbox
        with on_cores(OTHER_CORES):
            self.judder.start()
        self.sandbox.judder("stop", "default")
        if categories:
            self.sandbox.judder("start", "default", "--buffer=64M", f"--categories={categories}")

    def cpu_ns(self):
        return cpu_ns(self.judder.daemon.process.pid)

    def check(self, players, *metrics):
        """Each of these has a value for the frames that were timed: to record less is cheap."""
        assert self.sandbox.session()["events"]["dropped"] == 0, "judder dropped events"
        self.sandbox.judder("snapshot", "-o", "check.pftrace")
        report = json.loads(self.sandbox.judder("report", "--json", "check.pftrace").stdout)
        found = {surface["pid"]: surface["metrics"] for surface in report["surfaces"]}
        for player in players:
            assert player.pid in found, f"judder has no frames of {player.name}"
            n_frames = max(player.n_frames, found[player.pid]["frames_drawn"]["max"])
            for name in metrics:
                count = found[player.pid].get(name, {}).get("count", 0)
                assert n_frames - count <= FRAMES_UNMEASURED + n_frames / 100, (
                    f"judder has {name} for {count} of {n_frames} frames of {player.name}")


class Player:
    """One process of an app that takes turns."""

    def __init__(self, stack, recorder, command, env, server_pid=None):
        self.name = " ".join(map(str, command))
        self.server_pid = server_pid
        self.n_frames, self.app_ns, self.pid, self.costs = 0, 0, None, []
        self.log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, on_cores(APP_CORE):
            self.process = recorder.sandbox.spawn(
                *command, env={**env, "BENCH_TURNS_FD": str(theirs.fileno())},
                pass_fds=[theirs.fileno()], stdout=self.log, stderr=subprocess.STDOUT)
        self.socket.settimeout(TIMEOUT)
        stack.callback(self.close)

    def close(self):
        self.socket.close()
        self.process.wait(TIMEOUT)

    def move_other_threads(self):
        """Off the render thread's core, where their time would count as its own."""
        for task in pathlib.Path(f"/proc/{self.pid}/task").iterdir():
            if int(task.name) != self.pid:
                os.sched_setaffinity(int(task.name), OTHER_CORES)

    def _server_ns(self):
        return cpu_ns(self.server_pid) if self.server_pid else 0

    def play(self, n_frames):
        app_before, server_before = self.app_ns, self._server_ns()
        try:
            self.socket.send(struct.pack("I", n_frames))
            timed_ns, self.app_ns, self.pid = struct.unpack("3Q", self.socket.recv(24))
        except (OSError, struct.error):
            self.log.seek(0)
            raise SystemExit(f"{self.name} has stopped drawing:\n{self.log.read()}")
        self.n_frames += n_frames
        return Cost(timed_ns / n_frames, (self.app_ns - app_before) / n_frames,
                    (self._server_ns() - server_before) / n_frames)


def under_judder(command):
    return [JUDDER, "run", "--quiet", "--", *command]


def play_round(players, n_frames, counts=True):
    """In a new order each time, since a turn inherits the caches of the one before."""
    with on_cores(APP_CORE):
        for player in random.sample(list(players), len(players)):
            cost = player.play(n_frames)
            if counts:
                player.costs.append(cost)


def added(launches, name, field, average=statistics.median, to="bare"):
    """`launches` has the players of each, by name."""
    return Estimate([average([getattr(ours, field) - getattr(theirs, field)
                              for ours, theirs in zip(players[name].costs, players[to].costs)])
                     for players in launches])
