"""`make bench-aggregates`: what judderd's running totals cost. See docs/performance.md."""

import statistics
import subprocess

from harness.programs import BUILD
from perf.table import row
from perf.triggers import SHIPPED, daemon_shares

ROUNDS = 3


def measure():
    """Its log only says that the table is full."""
    return map(int, subprocess.run([BUILD / "tests/perf/aggregate_frames"], capture_output=True,
                                   check=True).stdout.split())


def main():
    rounds = [measure() for _ in range(ROUNDS)]
    engine, steady, changing, reading = map(statistics.median, zip(*rounds))
    for what, ns in [("Adding a frame to the telemetry", steady),
                     ("  in a new state, at the cap", changing)]:
        row(what, f"{ns} ns", f"{engine} ns", f"{ns / engine:.2f} x judging it", "< 1 us",
            ns < 1000)
    row("  a reading, at the cap", f"{reading / 1e6:.2f} ms", "", "")
    ours, theirs = daemon_shares(SHIPPED, SHIPPED + "[telemetry]\nenabled = no\n")
    row("  daemon CPU, at 60 fps", f"{ours:.2%}", f"{theirs:.2%}",
        f"{ours / theirs:.2f} x telemetry off")


if __name__ == "__main__":
    main()
