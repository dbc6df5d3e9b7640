"""judder's own frames with chosen times in ms, laid out as docs/reference/trace-format.md says."""

import itertools
import json

from harness.trace_script import Script

ORIGIN_NS = 1000 * 10**9


def ns(ms):
    return ORIGIN_NS + round(ms * 10**6)


def length(ms):
    return round(ms * 10**6)


def report_of(sandbox, path, *options):
    return json.loads(sandbox.judder("report", "--format", "json", path, *options).stdout)


def values(holder, name):
    """Of a report or one of its surfaces. None if the metric is absent."""
    return holder["metrics"].get(name, {}).get("values")


def totals(holder):
    names = ["drawn", "dropped", "superseded", "delayed"]
    return tuple(values(holder, f"frames_{name}")[0] for name in names)


class Scene(Script):
    def __init__(self, start=0):
        super().__init__()
        self.notes = self.lane("judder")
        self.instant(self.notes, ns(start), "start", "test")

    def app(self, pid=100, name="app"):
        return App(self, pid, name)

    def surface(self, name="map", **options):
        return self.app().surface(name, **options)

    def vsyncs(self, times, refresh=10, output="DSI-1", sequences=None, **args):
        lane = self.lane(output)
        for sequence, at in zip(sequences or itertools.count(), times):
            self.instant(lane, ns(at), "vsync", "vblank", args={
                "output": output, "sequence": sequence, "refresh_ns": length(refresh), **args})

    def suspend(self, start, end):
        self.span(self.notes, ns(start), ns(end), "suspend", category="judder")

    def finish(self, at, **args):
        self.instant(self.notes, ns(at), "snapshot", "judder", args={"format_version": 1, **args})

    def report(self, sandbox, *options):
        return report_of(sandbox, self.write(sandbox.directory / "scene.pftrace"), *options)


class App:
    def __init__(self, scene, pid, name):
        self.scene, self.pid = scene, pid
        self.process = scene.process(pid, name)
        self.thread = scene.thread(self.process, pid, name)
        self._n_surfaces = 0

    def surface(self, name="map", **options):
        self._n_surfaces += 1
        return Surface(self, self._n_surfaces, name, **options)

    def span(self, name, start, end, cpu=None, category="gfx", thread=None):
        thread = thread or self.thread
        self.scene.begin(thread, ns(start), name, category, cpu=None if cpu is None else 0)
        self.scene.end(thread, ns(end), cpu=None if cpu is None else length(cpu))

    def lose_events(self, at):
        self.scene.instant(self.thread, ns(at), "events dropped", "judder", args={"count": 3})


class Surface:
    def __init__(self, app, number, name, refresh=10, variable=False, output=None):
        self.app, self.scene, self.name, self.frames = app, app.scene, name, 0
        self._id, self._refresh, self._variable, self.output = number, refresh, variable, output
        self._display = self.scene.lane(f"{name} display", app.process)
        self._lanes = []

    def _lane(self, start, end):
        lane = next((lane for lane in self._lanes if lane[1] <= start), None)
        if not lane:
            lane = [self.scene.lane(self.name, self.app.process), 0]
            self._lanes.append(lane)
        lane[1] = float("inf") if end is None else end
        return lane[0]

    def frame(self, begin, submit, shown=None, target=None, latched=None, dropped=None, gpu=(),
              cpu=None, lead=None, gpu_finished=None, **end_args):
        self.frames += 1
        which = {"surface": self.name, "surface_id": self._id, "frame": self.frames}
        if begin is not None:
            lane = self._lane(begin, submit)
            self.scene.begin(lane, ns(begin), "frame", "frame", args={
                **which, "tid": self.app.pid, **({"output": self.output} if self.output else {}),
                **({} if lead is None else {"lead_ns": length(lead)}),
                **({} if target is None else {"target_at_ns": ns(target)})})
        if begin is not None and submit is not None:
            self.scene.end(lane, ns(submit), args={
                **which, **({} if cpu is None else {"cpu_ns": length(cpu)}), **end_args})
        for name, start, end in gpu:
            self.scene.span(self._lane(start, end), ns(start), ns(end), name, category="frame.gpu",
                            args={**which, "queue": "graphics"})
        if gpu_finished is not None:
            self.scene.instant(self._display, ns(gpu_finished), "finished", "frame.gpu",
                               args={**which, "queue": "graphics"})
        details = {"refresh_ns": length(self._refresh), "variable_refresh": self._variable}
        for name, at in [("latched", latched), ("presented", shown), ("dropped", dropped)]:
            if at is not None:
                self.scene.instant(self._display, ns(at), name, "frame",
                                   args={**which, **(details if name == "presented" else {})})

    def steady(self, first, count, period=10, presented=True):
        """Frames that take the whole period before each tick. Returns the last tick."""
        for tick in (first + period * i for i in range(count)):
            self.frame(tick - period, tick - 1 if presented else tick, tick if presented else None)
        return tick
