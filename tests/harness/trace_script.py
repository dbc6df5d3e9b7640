"""Traces with known contents, made by the product's Perfetto writer without a daemon."""

import random
import subprocess

from harness.programs import BUILD, TIMEOUT

PROCESS, THREAD, LANE, COUNTER = range(4)
WRITE_TRACE = BUILD / "tests/integration/programs/write_trace"


class Script:
    """Calls to a trace_sink, in the order given. Tracks are their ids."""

    def __init__(self, clocks=(1000, 400, 1_700_000_000 * 10**9)):
        self._words = []
        self._tracks = {}
        self.clocks(*clocks)

    def clocks(self, boottime, monotonic, realtime):
        self._words += ["clocks", boottime, monotonic, realtime]

    def _track(self, kind, name, parent=0, ts=0, pid=0, tid=0, unit=""):
        track = len(self._tracks) + 1
        if parent:
            pid, ts = self._tracks[parent]["pid"], max(ts, self._tracks[parent]["ts"])
        self._tracks[track] = dict(kind=kind, id=track, parent=parent, ts=ts, pid=pid, tid=tid,
                                   name=name, unit=unit)
        self.rename(track, name)
        return track

    def rename(self, track, name):
        self._words += ["track", *{**self._tracks[track], "name": name}.values()]

    def process(self, pid, name, ts=0):
        return self._track(PROCESS, name, ts=ts, pid=pid)

    def thread(self, process, tid, name, ts=0):
        return self._track(THREAD, name, process, ts, tid=tid)

    def lane(self, name, parent=0):
        return self._track(LANE, name, parent)

    def counter(self, name, parent=0, unit=""):
        return self._track(COUNTER, name, parent, unit=unit)

    def _event(self, kind, track, ts, category="", name="", args=None, cpu=None, value=0.0,
               flows=(), flow_ends=(), call=("event",)):
        args = args or {}
        self._words += [*call, kind, track, ts, category, name, int(cpu is not None), cpu or 0,
                        int(value is None), value or 0.0, len(args), len(flows) + len(flow_ends)]
        for key, arg in args.items():
            arg_type = {float: 2, bool: 3, str: 4}.get(type(arg)) or int(arg >= 1 << 63)
            self._words += [key, arg_type, int(arg) if arg_type == 3 else arg]
        for flow in flows:
            self._words += [flow, 0]
        for flow in flow_ends:
            self._words += [flow, 1]

    def begin(self, track, ts, name, category="gfx", **details):
        self._event(0, track, ts, category, name, **details)

    def end(self, track, ts, **details):
        self._event(1, track, ts, **details)

    def span(self, track, ts, end, name, **details):
        self.begin(track, ts, name, **details)
        self.end(track, end)

    def stage(self, lane, ts, end, name, **details):
        """GPU work, as snapshots have it."""
        queue = self._tracks[lane]
        self._event(0, lane, ts, "frame.gpu", name, **details,
                    call=("stage", queue["name"], queue["pid"], end - ts))

    def instant(self, track, ts, name, category="gfx", **details):
        self._event(2, track, ts, category, name, **details)

    def sample(self, track, ts, value):
        """A value of None is a gap."""
        self._event(3, track, ts, "gpu", value=value)

    def end_chunk(self, round_events=0):
        """Lets the annotator run a round, as the daemon does between a ring's chunks."""
        self._words += ["chunk", round_events]

    def write(self, path, annotate=False):
        with path.open("wb") as file:
            subprocess.run([WRITE_TRACE, *["annotate"] * annotate], stdout=file,
                           input="".join(f"{word}\0" for word in self._words).encode(),
                           check=True, timeout=TIMEOUT)
        return path


def random_script(seed):
    """Every kind of event, with many equal times, written a track at a time as a ring's are."""
    pick = random.Random(seed)
    script = Script()
    names = ["draw", "draw", "upload", 'a "quoted"\\\tname\n', "größe 🎞", "x" * 2000]
    values = [0, -1, 2**63 - 1, -2**63, 0.1, -2.5e300, 3.0, True, False, "", "é\x01\"" * 70]
    start = 86_400 * 10**9

    def args():
        return {key: pick.choice(values) for key in pick.sample("abcdef", pick.randrange(3))}

    def fill(track, is_thread):
        ts, depth = start, 0
        for _ in range(200):
            ts += pick.choice([0, 0, 1, 999, 12345])
            cpu = (ts - start) // 2 if is_thread and pick.random() < 0.7 else None
            flows = {pick.choice(["flows", "flows", "flow_ends"]): pick.sample(range(1, 9), count)
                     for count in [pick.choice([0, 0, 0, 1, 2])]}
            step = pick.random()
            if step < 0.4 and depth > 0:
                script.end(track, ts, args=args(), cpu=cpu)
                depth -= 1
            elif step < 0.75:
                script.begin(track, ts, pick.choice(names), args=args(), cpu=cpu,
                             **(flows if is_thread else {}))
                depth += 1
            else:
                script.instant(track, ts, pick.choice(names), args=args(), **flows)

    for pid in (100, 200, 0):
        process = pid and script.process(pid, f"app {pid}")
        for tid in (pid, pid + 1) if pid else ():
            fill(script.thread(process, tid, f"thread {tid}"), True)
        for name in ("surface", "surface", "GPU graphics"):
            fill(script.lane(name, process), False)
        counter = script.counter("busy", process, pick.choice(["", "%", "bytes", "ns"]))
        for step in range(20):
            script.sample(counter, start + step * 1001, pick.choice([None, 0, 7, -3, 1 / 3, 1e18]))
    return script
