"""An app, a GPU and a compositor played out on a Scene, with stalls where a test asks for them.

The refresh is 16 ms. The compositor takes a frame 4 ms before a vsync, and shows one a refresh.
"""

import math

from harness.scene import length, ns

REFRESH, LATCH = 16, 4
USUAL = {"between_cpu": 0.5, "between_sleep": 0, "cpu": 3, "sleep": 0, "core": 0, "acquire": 0,
         "swap_core": 0, "swap_cpu": 0, "gpu": 4, "gpu_queue": 0, "compositor": 0}


class Pipeline:
    """`depth` is how many frames may wait for the display. `without` lists what is not reported:
    "gpu", "presented", "swap", "run_queue" or "cpu". A driver that `spins` does so in the swap,
    until the GPU is done."""

    def __init__(self, scene, name="map", pid=100, unmodified=False, targets=False, depth=1,
                 without=(), fences=False, usual=None, spins=False):
        self.app = scene.app(pid, name)
        self.surface = self.app.surface(name, refresh=REFRESH)
        self._unmodified, self._targets, self._depth = unmodified, targets, depth
        self._without, self._fences, self._usual = without, fences, {**USUAL, **(usual or {})}
        self.now, self._gpu_free, self._shown = 0, 0, []
        self._in_swap, self._spins = {"cpu": 0, "core": 0}, spins

    def steady(self, count=20):
        for _ in range(count):
            self.frame()

    def _thread_args(self, times):
        between = 0 if self._unmodified else times["between_cpu"]
        args = {"run_queue_ns": times["core"], "prior_run_queue_ns": self._in_swap["core"],
                "prior_cpu_ns": self._in_swap["cpu"] + between}
        if self._unmodified:
            args["driver_wait_ns"] = times["acquire"]
        hidden = ("run_queue",) * ("run_queue" in self._without) + ("",) * ("cpu" in self._without)
        return {key: length(ms) for key, ms in args.items()
                if not any(word in key for word in hidden)}

    def frame(self, spans=(), passes=None, drop=False, **stalls):
        """Adds `stalls` to the usual times, and returns the frame's number. `spans` are
        (name, offset, length, cpu), and `passes` splits the GPU's time into (name, length)."""
        times = {key: ms + stalls.get(key, 0) for key, ms in self._usual.items()}
        due = self._shown[-1] + REFRESH if self._shown else None
        begin = self.now + times["between_cpu"] + times["between_sleep"]
        submit = begin + sum(times[key] for key in ["cpu", "sleep", "core", "acquire"])
        handed = submit + 0.2 + times["swap_core"] + times["swap_cpu"]
        gpu_start = max(handed, self._gpu_free) + times["gpu_queue"]
        self._gpu_free = gpu_start + times["gpu"]
        shown = math.ceil((self._gpu_free + LATCH + times["compositor"]) / REFRESH) * REFRESH
        self._shown.append(max(shown, due or 0))
        self.now = max([handed] + self._shown[-self._depth:][:len(self._shown) >= self._depth])

        work, at = [], gpu_start
        for name, ms in passes or [("submit", times["gpu"])]:
            work.append((name, at, at + ms))
            at += ms
        has_gpu = "gpu" not in self._without
        cpu = times["cpu"] + times["between_cpu"] * self._unmodified
        self.surface.frame(
            begin, submit, None if drop or "presented" in self._without else self._shown[-1],
            dropped=self._shown[-1] if drop else None, target=due if self._targets else None,
            gpu=work if has_gpu and not self._fences else (),
            gpu_finished=self._gpu_free if has_gpu and self._fences else None,
            cpu=None if "cpu" in self._without else cpu,
            lead=times["between_cpu"] if self._unmodified else None, **self._thread_args(times))
        self._write_spans(begin, spans)
        if "swap" not in self._without:
            self.app.span("swap", submit, self.now, category="frame.swap")
        spun = self._spins * max(min(self.now, self._gpu_free) - handed, 0)
        self._in_swap = {"cpu": 0.2 + times["swap_cpu"] + spun, "core": times["swap_core"]}
        return self.surface.frames

    def _write_spans(self, begin, spans):
        """Each span lies inside the one before it."""
        scene, thread = self.app.scene, self.app.thread
        for name, offset, _, cpu in spans:
            scene.begin(thread, ns(begin + offset), name, cpu=None if cpu is None else 0)
        for _, offset, ms, cpu in reversed(spans):
            scene.end(thread, ns(begin + offset + ms), cpu=None if cpu is None else length(cpu))
