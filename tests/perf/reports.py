"""`make bench-reports`, and the end of `make bench`: the time and memory of `judder report`.

Times are the CPU time, user and system, of a whole run whose input is in the page cache.
"""

import collections
import contextlib
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from harness.programs import BUILD, JUDDER
from perf import foreign_traces
from perf.table import row
from perf.tracers import Judder

ROUNDS = 5
MILLION = 1_000_000
JSON_SIZE = 80 * MILLION
MAX_GROWTH = 13  # "about ten times"

Cost = collections.namedtuple("Cost", "seconds peak_bytes")
Snapshot = collections.namedtuple("Snapshot", "path n_events")


def cost(*command, stdin=os.devnull):
    with open(stdin, "rb") as source:
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return Cost(usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)


def report(path, output_format):
    return cost(JUDDER, "report", "--format", output_format, path)


def expect_metric(path, name):
    """A report that finds nothing is quick, and would flatter judder."""
    with subprocess.Popen([JUDDER, "report", "--format", "json", path],
                          stdout=subprocess.PIPE) as process:
        subprocess.run(["grep", "-cF", f'"{name}"'], stdin=process.stdout,
                       stdout=subprocess.DEVNULL, check=True)


def compare_times(ours, theirs):
    """They were measured in turns, so each round's ratio is free of the machine's drift."""
    return (*(f"{statistics.median(run.seconds for run in runs):.3f} s" for runs in (ours, theirs)),
            statistics.median(a.seconds / b.seconds for a, b in zip(ours, theirs)))


def json_speed(what, path, metric):
    expect_metric(path, metric)
    size = path.stat().st_size
    bare, text, as_json = zip(*((cost("json_verify", "-q", stdin=path), report(path, "text"),
                                 report(path, "json")) for _ in range(ROUNDS)))
    for label, runs in [(f"{what}, {size / MILLION:.0f} MB", text), ("  --format json", as_json)]:
        ours, theirs, ratio = compare_times(runs, bare)
        row(label, ours, theirs, f"{ratio:.2f} x json_verify", "<= 2", ratio <= 2)
    peak = max(run.peak_bytes for run in text + as_json)
    row("  peak memory", f"{peak / MILLION:.0f} MB", "", f"{peak / size:.2f} x the file", "< 1",
        peak < size)
    path.unlink()


def snapshot_speed(what, snapshot, metric):
    expect_metric(snapshot.path, metric)
    for label, output_format in [(what, "text"), ("  --format json", "json")]:
        rate = snapshot.n_events / statistics.median(
            report(snapshot.path, output_format).seconds for _ in range(ROUNDS))
        row(label, f"{rate / MILLION:.1f} M/s", "", f"{snapshot.n_events / MILLION:.1f} M events",
            ">= 5 M/s", rate >= 5 * MILLION)


def growth(what, make, metric):
    """make(scale) gives a file with `scale` times the events, and the clients or surfaces."""
    small, large = make(1), make(10)
    expect_metric(large, metric)
    ours, theirs, ratio = compare_times(*zip(*((report(large, "json"), report(small, "json"))
                                               for _ in range(ROUNDS))))
    row(f"  {what}", ours, theirs, f"{ratio:.1f} x a tenth of it", f"<= {MAX_GROWTH}",
        ratio <= MAX_GROWTH)
    small.unlink()
    large.unlink()


class Traces:
    def __init__(self, judder):
        self.judder = judder
        self.directory = judder.sandbox.directory

    def scenic(self, size, n_clients, is_late=False):
        return foreign_traces.write(self.directory / f"scenic-{size}.json", size,
                                    foreign_traces.scenic_frames(n_clients, is_late))

    def chromium(self, size):
        return foreign_traces.write(self.directory / f"chromium-{size}.json", size,
                                    foreign_traces.chromium_frames())

    def snapshot(self, mode, n_frames, n_surfaces=1):
        self.judder.fresh_session("48M")
        self.judder.sandbox.run(BUILD / "tests/perf/busy_app", mode, n_frames, n_surfaces)
        summary = json.loads(self.judder.sandbox.judder("snapshot", "--json").stdout)
        assert summary["events"]["kept"] == summary["events"]["written"], summary["events"]
        path = shutil.move(summary["path"], self.directory / f"{mode}-{n_frames}.pftrace")
        return Snapshot(pathlib.Path(path), summary["events"]["kept"])

    def writing_speed(self, what, mode, n_frames):
        """Of a snapshot whose frames are judged for their timelines."""
        self.snapshot(mode, n_frames)
        start = time.monotonic()
        summary = json.loads(self.judder.sandbox.judder("snapshot", "--json").stdout)
        seconds = time.monotonic() - start
        pathlib.Path(summary["path"]).unlink()
        row(what, f"{summary['events']['kept'] / seconds / MILLION:.1f} M/s", "",
            f"{seconds / n_frames * MILLION:.0f} us a frame")

    def converted(self, mode, size):
        """A snapshot as JSON. A small one tells how many frames give that size."""
        def convert(n_frames):
            path = self.directory / f"{mode}.json"
            self.judder.sandbox.judder("convert", self.snapshot(mode, n_frames).path, "-o", path)
            return path

        return convert(round(500 * size / convert(500).stat().st_size))


def measure(traces):
    traces.writing_speed("Writing a snapshot of frames", "frames", 100_000)
    traces.writing_speed("  with 100 spans in each", "spans", 15_000)
    latency = "view3_3_apply_update_to_display_latency"
    json_speed("Report: Scenic", traces.scenic(JSON_SIZE, 4), latency)
    json_speed("Report: Chromium", traces.chromium(JSON_SIZE), "total_gpu_frame_times")
    json_speed("Report: spans as JSON", traces.converted("spans", JSON_SIZE), "cpu/draw roads 1")
    json_speed("Report: frames as JSON", traces.converted("frames", JSON_SIZE), "gpu/scene")
    snapshot_speed("Report: a snapshot of spans", traces.snapshot("spans", 15_000),
                   "cpu/draw roads 1")
    snapshot_speed("Report: a snapshot of frames", traces.snapshot("frames", 200_000), "gpu/scene")
    row("Report: ten times the input", "", "", "")
    for what, make, metric in [
        ("Chromium", lambda n: traces.chromium(8 * n * MILLION), "total_gpu_frame_times"),
        ("5,000 Scenic clients", lambda n: traces.scenic(8 * n * MILLION, 500 * n), latency),
        ("every Scenic frame late", lambda n: traces.scenic(8 * n * MILLION, 4, True),
         "scenic_total_frames_delayed"),
        ("spans", lambda n: traces.snapshot("spans", 1500 * n).path, "cpu/draw roads 1"),
        ("3,000 surfaces", lambda n: traces.snapshot("frames", 20_000 * n, 300 * n).path,
         "window 2999"),
        ("every frame late", lambda n: traces.snapshot("late", 20_000 * n).path, "cause"),
    ]:
        growth(what, make, metric)


def main():
    if not shutil.which("json_verify"):
        sys.exit("json_verify is missing: run ./bootstrap install yajl-tools")
    with tempfile.TemporaryDirectory(prefix="judder-") as directory:
        with contextlib.closing(Judder(pathlib.Path(directory))) as judder:
            judder.start()
            measure(Traces(judder))


if __name__ == "__main__":
    row("", "judder", "peer", "", "target")
    main()
