"""A made-up recording of a map at 60 Hz, with noise, spans, GPU counters and planted misses."""

import math
import random

from harness.scene import Scene, length, ns

REFRESH = 1000 / 60
GPU = "(amdgpu 0000:03:00.0)"
COUNTER_PERIOD = 100


class Story(Scene):
    """`planted` has a cause and a number of ms, or "dropped" and 0, for some frame numbers."""

    def __init__(self, n_frames, planted, states=None, name="map", pace=1.0, seed=1):
        super().__init__()
        self._random = random.Random(seed)
        self._pace, self._troubles = pace, []
        self.navigator = self.app(100, "navigator")
        self.map = self.navigator.surface(name, refresh=REFRESH)
        lane, self.end_ms = self.lane("state", self.navigator.process), 0
        for number in range(1, n_frames + 1):
            if number in (states or {}):
                self.instant(lane, ns(self.end_ms), states[number], "judder.state")
            self._draw(*planted.get(number, ("", 0)))
        self._add_counters()
        self.finish(self.end_ms)

    def _about(self, ms):
        return ms * self._pace * self._random.uniform(0.85, 1.15)

    def _draw(self, cause, ms):
        def extra(*causes):
            return ms if cause in causes else 0

        begin = self.end_ms + self._random.uniform(0.1, 0.2)
        laid_out = begin + self._about(1.5) + extra("app_cpu")
        submit = laid_out + self._about(2.2) + extra("app_blocked", "cpu_contention")
        shadowed = submit + extra("gpu_contention") + self._about(2) + extra("gpu_throttled") / 3
        finished = shadowed + self._about(5) + extra("gpu") + extra("gpu_throttled") * 2 / 3
        tick = REFRESH * math.ceil((finished + extra("compositor")) / REFRESH)
        self.begin(self.navigator.thread, ns(begin), "draw")
        self.navigator.span("place labels", begin, laid_out)
        self.navigator.span("load tiles", laid_out, submit)
        self.end(self.navigator.thread, ns(submit))
        fate = {"dropped": tick} if cause == "dropped" else {
            "shown": tick + self._random.uniform(-0.05, 0.05), "latched": tick - 2}
        self.map.frame(
            begin, submit, target=self.end_ms + REFRESH, **fate,
            cpu=submit - begin - extra("app_blocked", "cpu_contention"),
            gpu=[("shadows", submit + extra("gpu_contention"), shadowed),
                 ("terrain", shadowed, finished)],
            run_queue_ns=length(extra("cpu_contention")))
        if cause.startswith("gpu_"):
            self._troubles.append((cause, begin, tick))
        self.end_ms = tick

    def _add_counters(self):
        clock, busy, heat, throttled = (
            self.counter(f"GPU {name} {GPU}", unit=unit) for name, unit in
            [("clock", "MHz"), ("busy", "%"), ("temperature", "C"), ("throttled", "bool")])
        rival = self.counter(f"GPU gfx busy {GPU}", self.app(200, "transcoder").process, "%")
        for at in range(0, int(self.end_ms), COUNTER_PERIOD):
            now = {cause for cause, start, end in self._troubles
                   if start - COUNTER_PERIOD < at < end}
            is_hot = "gpu_throttled" in now
            self.sample(clock, ns(at), 200 if is_hot else self._random.randrange(790, 801))
            self.sample(busy, ns(at), 100 if now else self._about(42))
            self.sample(heat, ns(at), 91 if is_hot else 72 + 4 * math.sin(at / 3000))
            self.sample(throttled, ns(at), int(is_hot))
            self.sample(rival, ns(at), 85 if "gpu_contention" in now else self._about(2))
