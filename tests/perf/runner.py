"""`make bench-runner`: how true the times of `judder bench` are, and how long it takes."""

import json
import math
import re
import statistics
import subprocess
import time

from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDER
from perf.table import row

QUERIED = BUILD / "tests/perf/.libs/queried_workload.so"
# A sample is one frame, and on a shared host those differ by half.
ROUNDS = 31


def bench(*args, layers=1):
    result = subprocess.run(["env", f"LAYERS={layers}", JUDDER, "bench", "--json", *map(str, args)],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def fences_and_queries(layers, samples):
    """Both are of the same frames, in ms."""
    fences, queries = [], []
    for _ in range(samples):
        found, printed = bench(QUERIED, "--size", "640x360", "--loops", 1, "--samples", 1,
                               layers=layers)
        fences += found["benchmarks"][0]["gpu"]["values"]
        # Any before the last were late, and taken again.
        queries.append(float(re.findall(r"queried: (\S+) ms", printed)[-1]))
    return fences, queries


def against_queries():
    layer_ms = min(fences_and_queries(8, 3)[1]) / 8
    for frame_ms in 5, 20:
        fences, queries = fences_and_queries(math.ceil(frame_ms / layer_ms), 21)
        ratios = [a / b for a, b in zip(fences, queries, strict=True)]
        ratio = statistics.median(ratios)
        row(f"Fence timer, frames of {frame_ms} ms", f"{statistics.median(fences):.2f} ms",
            f"{statistics.median(queries):.2f} ms", f"{ratio:.3f} x timer queries", "0.9 to 1.1",
            0.9 <= ratio <= 1.1)
        row("  samples within 10%", f"{sum(0.9 <= r <= 1.1 for r in ratios)} of {len(ratios)}",
            "", "")


def frame_ms(name, loops):
    """Of the side that limits it."""
    found, = bench(name, "--loops", loops, "--samples", 1)[0]["benchmarks"]
    return loops * max(found["cpu"]["median"], found["gpu"]["median"])


def twice_the_work(name, loops):
    once, twice = zip(*[(frame_ms(name, loops), frame_ms(name, 2 * loops)) for _ in range(ROUNDS)])
    ratio = statistics.median(b / a for a, b in zip(once, twice))
    row(f"Twice the loops, {name}", f"{statistics.median(twice):.2f} ms",
        f"{statistics.median(once):.2f} ms", f"{ratio:.2f} x once", "1.7 to 2.3",
        1.7 <= ratio <= 2.3)


def main():
    print()
    if not built_with("WITH_BENCH"):
        print("judder bench is left out: configured with --disable-bench")
        return
    start = time.monotonic()
    found, _ = bench()
    seconds = time.monotonic() - start
    print(f"judder bench draws with {found['renderer']}")
    row("", "judder", "peer", "", "target")
    row("The default run", f"{seconds:.1f} s", "", "", "< 60 s", seconds < 60)
    against_queries()
    for benchmark in found["benchmarks"]:
        twice_the_work(benchmark["name"], benchmark["loops"])


if __name__ == "__main__":
    main()
