"""A daemon with its apps, a tree of files for its GPU, and all that can happen to them."""

import collections
import itertools
import json
import random
import signal
import subprocess
import time
from typing import Callable, Optional

from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, fdinfo
from harness.programs import JUDDER, TIMEOUT, Sandbox, wait_until
from soak.apps import App
from soak.footprint import HeapProbe

VISITORS_MAX = 4
CONFIG = """
[daemon]
disk_budget = 2M
min_free_space = 0
daily_write_budget = 100G
[telemetry]
max_series = 100
[session default]
buffer = 512K
snapshot_every = 7s
[session ledger]
buffer = 128K
sources = none
""" + "".join(f"""
[trigger {name}]
{when}
before = 1s
after = 200ms
cooldown = 5s
max_per_day = 100000
""" for name, when in [("slow", "when = frame_time > 100ms"), ("crash", "when = producer_died"),
                       ("hang", "when = unfinished_frame > 500ms"), ("asked", ""), ("*", "")])
NO_TELEMETRY = "[telemetry]\nenabled = no"
# The session `ledger` stays, and records everything.
CHANGES = ["[session ledger]\nbuffer = 64K", "[session ledger]\nbuffer = 256K",
           "[session default]\nbuffer = 1M\ncategories = frame,gpu\nsample_period = 30ms",
           "[session default]\nsources = none", "[session added]\nbuffer = 64K",
           "[trigger added]\nwhen = span span > 1ms\nafter = 0", "[telemetry]\nlabel = release=2",
           NO_TELEMETRY]


class Device:
    def __init__(self, sandbox: Sandbox, seed: int, max_steps: int) -> None:
        self.sandbox = sandbox
        self.random = random.Random(seed)
        self.tallies = sandbox.directory / "tallies"
        self.tallies.mkdir()
        self.residents: list[App] = []
        self.done: collections.Counter[str] = collections.Counter()
        self._max_steps = max_steps
        self._serials = itertools.count(1)
        self._visitors: list[App] = []
        self._leaving: list[App] = []
        self._sessions: list[str] = []
        self._clients: list[subprocess.Popen[str]] = []
        self._gpu_clients: list[int] = []
        self._changes: list[str] = []
        self._tree = GpuTree(sandbox.directory / "root")
        MODELS["amdgpu"].add_to(self._tree)
        self.heap = HeapProbe()
        self.daemon = sandbox.start_daemon(
            CONFIG, env={"JUDDER_GPU_ROOT": str(self._tree.root), **self.heap.env},
            pass_fds=[self.heap.fd])
        self._repeats: dict[Callable[[], None], int] = {
            self.come: 10, self.go: 3, self.kill: 3, self.come_and_die: 3, self.freeze: 2,
            self.thaw: 5, self.stall_daemon: 1, self.start_session: 2, self.stop_session: 2,
            self.snapshot: 2, self.stream: 1, self.trigger: 1, self.reload: 2, self.reload_badly: 1,
            self.top: 1, self.kill_client: 1, self.ask: 2, self.change_gpu: 3}

    def new_app(self, heap: Optional[HeapProbe] = None) -> App:
        return App(self.sandbox, self.tallies, f"app{next(self._serials)}",
                   self.random.getrandbits(31), self._max_steps, heap)

    def do_everything(self, pause: float) -> None:
        """In a random order, and with about that many seconds between two actions."""
        actions = [action for action, count in self._repeats.items() for _ in range(count)]
        self.random.shuffle(actions)
        for action in actions:
            action()
            self.done[action.__name__] += 1
            time.sleep(self.random.uniform(0, 2 * pause))

    def settle(self) -> None:
        """Leaves only the residents, at rest, and the first config."""
        while self._visitors:
            self.go()
        for app in self.residents:
            app.rest()
        while self._leaving:
            self._leaving.pop().wait()
        while self._sessions:
            self.stop_session()
        while self._clients:
            assert self._clients.pop().wait(TIMEOUT) == 0, "a judder command failed"
        self._configure([])
        wait_until(lambda: self.sandbox.status()["daemon"]["producers"] == len(self.residents),
                   "judderd to let go of the apps that have ended")

    def _configure(self, changes: list[str]) -> None:
        assert self.daemon.reload("\n".join([CONFIG, *changes])) is None
        self._changes = changes

    def _output(self, kind: str) -> list[str]:
        return ["-o", f"{kind}-{next(self._serials)}.pftrace"]

    def _take_visitor(self) -> App:
        if not self._visitors:
            self.come()
        self._leaving.append(self._visitors.pop(self.random.randrange(len(self._visitors))))
        return self._leaving[-1]

    def _start_client(self, *args: str) -> None:
        self._clients.append(self.sandbox.spawn(JUDDER, *args, stdout=subprocess.DEVNULL,
                                                stderr=subprocess.DEVNULL))

    def come(self) -> None:
        if len(self._visitors) == VISITORS_MAX:
            self.go()
        self._visitors.append(self.new_app())

    def go(self) -> None:
        self._take_visitor().leave()

    def kill(self) -> None:
        self._take_visitor().kill()

    def come_and_die(self) -> None:
        """Some are killed while they connect."""
        self._leaving.append(self.new_app())
        time.sleep(self.random.uniform(0, 0.005))
        self._leaving[-1].kill()

    def freeze(self) -> None:
        self.random.choice(self.residents + self._visitors).freeze()

    def thaw(self) -> None:
        for app in self.residents + self._visitors:
            app.thaw()

    def stall_daemon(self) -> None:
        """One app's whole life passes meanwhile."""
        self.daemon.process.send_signal(signal.SIGSTOP)
        app = self.new_app()
        time.sleep(self.random.uniform(0, 0.3))
        self.random.choice([app.kill, app.leave])()
        self._leaving.append(app)
        self.daemon.process.send_signal(signal.SIGCONT)

    def start_session(self) -> None:
        self._sessions.append(f"session{next(self._serials)}")
        self.sandbox.judder("start", self._sessions[-1], "--buffer", "128K", "--categories",
                            self.random.choice(["*", "soak", "frame,gpu"]))

    def stop_session(self) -> None:
        if not self._sessions:
            self.start_session()
        output = self._output("stopped") if self.random.randrange(2) else []
        self.sandbox.judder("stop", self._sessions.pop(0), *output)

    def snapshot(self) -> None:
        self.sandbox.judder("snapshot", *self.random.choice([
            ["--note", "soak"], ["--last", "1s"], self._output("taken")]))

    def stream(self) -> None:
        self._start_client("record", "-o", "-", "--duration", "700ms", "--buffer", "1M")

    def trigger(self) -> None:
        if self.random.randrange(4):
            self.sandbox.judder("trigger", "asked")
        else:
            self.daemon.process.send_signal(signal.SIGUSR1)

    def reload(self) -> None:
        self._configure(self.random.sample(CHANGES, 2))

    def reload_badly(self) -> None:
        assert self.daemon.reload(CONFIG + "[session added]\nbuffer = plenty")

    def top(self) -> None:
        self._start_client("top", "--json", "--interval", "200ms", "--count", "4")

    def kill_client(self) -> None:
        self.random.choice([self.stream, self.top])()
        time.sleep(self.random.uniform(0, 0.1))
        client = self._clients.pop()
        client.kill()
        client.wait()

    def ask(self) -> None:
        json.loads(self.sandbox.judder("incidents", "--json").stdout)
        if NO_TELEMETRY in self._changes:
            assert "telemetry is off" in self.sandbox.judder("telemetry", status=1).stderr
        else:
            assert "judder_" in self.sandbox.judder("telemetry").stdout

    def change_gpu(self) -> None:
        serial = next(self._serials)
        self._gpu_clients.append(5_000_000 + serial)  # above any real pid
        if len(self._gpu_clients) > 3:
            self._tree.exit(self._gpu_clients.pop(0))
        for pid in self._gpu_clients:
            self._tree.put(pid, 5, fdinfo(pid, "amdgpu", engine_gfx=f"{serial * 10**6} ns",
                                          resident_vram=f"{serial % 100} MiB"), f"game{pid}")
