"""Records the example that stutters on purpose, and pairs its plants with judder's verdicts."""

import collections
import json
import os
import re
import select
import time
from subprocess import PIPE

from harness.display import preload
from harness.emulation import IS_ARMHF, skip_if_emulated
from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, fdinfo
from harness.programs import BUILD, TIMEOUT

SHIM = BUILD / ".libs/libjudder-gl.so"
STUTTER = BUILD / "producers/examples/stutter/stutter"
CAUSES = ["app_cpu", "app_blocked", "cpu_contention", "gpu", "gpu_contention", "gpu_throttled",
          "compositor"]
OTHER_CLIENT = "transcoder"
FRAMES_QUEUED = 2  # before the planted one
FRAMES_AFFECTED = 3  # after it

Plant = collections.namedtuple("Plant", "frame cause ms")


class FakeGpu:
    """The files of a Mali GPU that the app shares with one other client. They follow the plants."""

    TICK = 0.01
    THROTTLED_FOR = 0.12  # at least, as in the example
    SHARES = {None: {"own": 0.08, "other": 0.04}, "gpu": {"own": 0.96, "other": 0.04},
              "gpu_throttled": {"own": 0.84, "other": 0.16},
              "gpu_contention": {"own": 0.04, "other": 0.96}}

    def __init__(self, root, app_pid):
        self.tree = GpuTree(root)
        self.card = MODELS["panfrost"].add_to(self.tree, changes={"device/profiling": 1})
        self.clients = {"own": (app_pid, "stutter"), "other": (os.getpid(), OTHER_CLIENT)}
        self.busy = dict.fromkeys(self.clients, 0.0)
        self.cause, self.throttled_until = None, 0
        self.is_throttled = None
        self.now = time.monotonic()
        self.tick()

    def follow(self, cause):
        """What is planted in the frame that is being drawn, or None."""
        self.tick()
        self.cause = cause
        if cause == "gpu_throttled":
            self.throttled_until = self.now + self.THROTTLED_FOR
            self.tick()

    def tick(self):
        elapsed = time.monotonic() - self.now
        self.now += elapsed
        for number, (name, (pid, process)) in enumerate(self.clients.items()):
            self.busy[name] += self.SHARES.get(self.cause, self.SHARES[None])[name] * elapsed
            busy = f"{self.busy[name] * 1e9:.0f} ns"
            self.tree.put(pid, 5, fdinfo(number + 1, "panfrost", None, engine_fragment=busy),
                          process)
        self._set_throttled(self.cause == "gpu_throttled" or self.now < self.throttled_until)

    def _set_throttled(self, is_throttled):
        if is_throttled == self.is_throttled:
            return
        self.is_throttled = is_throttled
        mhz, celsius, cooling = (200, 91, 2) if is_throttled else (800, 78, 0)
        self.tree.write(f"{self.card}/device/devfreq/ff9a0000.gpu/cur_freq", mhz * 10**6)
        self.tree.write("sys/class/thermal/thermal_zone1/temp", celsius * 1000)
        self.tree.write("sys/class/thermal/cooling_device1/cur_state", cooling)


def _follow_plants(app, gpu):
    plants, deadline = [], time.monotonic() + TIMEOUT
    while True:
        if not select.select([app.stdout], [], [], gpu.TICK)[0]:
            assert time.monotonic() < deadline, "the example has stopped planting"
            gpu.tick()
        elif text := os.read(app.stdout.fileno(), 4096).decode():
            deadline = time.monotonic() + TIMEOUT
            for frame, cause, ms in re.findall(r"planted in frame (\d+): (\w+), (\d+) ms", text):
                plants.append(Plant(int(frame), cause, int(ms)))
            gpu.follow(None if text.endswith("\n") else plants[-1].cause)
        else:
            return plants


def record(sandbox, display, *arguments):
    """Gives the plants and the report. The trace is the sandbox's planted.pftrace."""
    if IS_ARMHF:
        skip_if_emulated("armhf's llvmpipe takes longer for a calm frame than a stall lasts")
    # llvmpipe needs a thread of its own to stand for a GPU.
    env = {**display, **preload(SHIM), "LP_NUM_THREADS": "1"}
    # It waits, so that judderd finds it among the GPU's clients at once.
    app = sandbox.spawn("sh", "-c", 'read -r _ && exec "$@"', "sh", STUTTER, *arguments, env=env,
                        stdin=PIPE, stdout=PIPE)
    gpu = FakeGpu(sandbox.directory / "machine", app.pid)
    sandbox.start_daemon("[session default]\nbuffer = 32M\n",
                         env={"JUDDER_GPU_ROOT": os.fspath(gpu.tree)})
    print(file=app.stdin, flush=True)
    plants = _follow_plants(app, gpu)
    assert app.wait(TIMEOUT) == 0
    sandbox.judder("snapshot", "-o", "planted.pftrace")
    return plants, json.loads(sandbox.judder("report", "--format=json", "planted.pftrace").stdout)


def misses_by_plant(plants, report):
    """Every miss is in one list. None has those that lie near no plant."""
    culprits = {}
    for plant in plants:
        # A compositor that stops holds up the frames that it already has.
        first = plant.frame - FRAMES_QUEUED * (plant.cause == "compositor")
        culprits.update(dict.fromkeys(range(first, plant.frame + FRAMES_AFFECTED + 1), plant))
    misses = {plant: [] for plant in [*plants, None]}
    for miss in report["missed"]:
        misses[culprits.get(miss["frame"])].append(miss)
    return misses
