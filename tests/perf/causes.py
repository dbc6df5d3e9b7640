"""`make bench-causes`: whether judder names the causes that were planted in a real GL app.

docs/performance.md has the method.
"""

import argparse
import collections
import json
import pathlib
import shutil
import statistics
import subprocess
import tempfile

from harness import planted
from harness.display import weston, xvfb_server
from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDER, new_sandbox
from perf.table import row

VERDICTS = [*planted.CAUSES, "unknown"]
HEADINGS = ["app_cpu", "blocked", "cpu_con", "gpu", "gpu_con", "gpu_thr", "compos", "unknown",
            "no miss"]
NO_MISS, QUEUED, UNPLANTED = "no miss", "(just before one)", "(not planted)"
FEWEST_MISSES = 200
MILLION = 1_000_000


def engine_rate(what, late_every, has_target=False):
    def measure_once():
        output = subprocess.check_output([BUILD / "tests/perf/engine_rate", str(MILLION),
                                          str(late_every)])
        cpu_ns, n_late, n_cpu, n_gpu = map(int, output.split())
        assert (n_cpu, n_gpu) == (n_late - n_late // 2, n_late // 2), "its verdicts are wrong"
        return 1e9 * MILLION / cpu_ns

    rate = statistics.median(measure_once() for _ in range(5))
    row(what, f"{rate / MILLION:.2f} M/s", "", "frames, with causes",
        *([">= 1 M/s", rate >= MILLION] if has_target else []))


def count(misses):
    """By what was planted, and what judder said."""
    matrix = collections.Counter()
    # A plant that takes the cores also holds up the compositor, which still has these frames.
    queued = {plant.frame - back for plant in misses if plant
              for back in range(1, planted.FRAMES_QUEUED + 1)}
    for plant, its_misses in misses.items():
        for miss in its_misses:
            unscored = QUEUED if miss["frame"] in queued else UNPLANTED
            matrix[plant.cause if plant else unscored, miss["cause"]] += 1
        if plant and not its_misses:
            matrix[plant.cause, NO_MISS] += 1
    return matrix


def print_matrix(title, matrix):
    print(f"\n{title}\n{'planted / verdict':<18}", *(f"{heading:>7}" for heading in HEADINGS))
    for cause in [*planted.CAUSES, QUEUED, UNPLANTED]:
        cells = [matrix[cause, verdict] for verdict in [*VERDICTS, NO_MISS]]
        if any(cells) or cause == UNPLANTED:
            print(f"{cause:<18}", *(f"{cell or '.':>7}" for cell in cells))


def print_score(matrix, fewest_misses):
    total = sum(matrix[cause, verdict] for cause in planted.CAUSES for verdict in VERDICTS)
    right = sum(matrix[cause, cause] for cause in planted.CAUSES)
    wrong = total - right - sum(matrix[cause, "unknown"] for cause in planted.CAUSES)
    assert total, "no plant made a frame miss"
    if fewest_misses:
        row("Causes: planted misses", total, "", "", f">= {fewest_misses}", total >= fewest_misses)
    row("Causes: right", f"{right / total:.1%}", "", f"{right} of {total}", ">= 95%",
        right >= 0.95 * total)
    row("Causes: wrong, and not unknown", f"{wrong / total:.1%}", "", f"{wrong} of {total}", "< 2%",
        wrong < 0.02 * total)


def record(folder, name, display, *arguments):
    with new_sandbox() as sandbox:
        plants, _ = planted.record(sandbox, display, *arguments)
        shutil.copy(sandbox.directory / "planted.pftrace", folder / f"{name}.pftrace")
    (folder / f"{name}.json").write_text(json.dumps(plants))


def record_both(folder, seed, rounds):
    # Frames are queued two deep there, which hides a stall of up to about 50 ms.
    with weston() as (display, server):
        record(folder, "weston", display, "--seed", seed, "--rounds", rounds, "--shortest", 34,
               "--longest", 300, "--compositor", server.pid, *planted.CAUSES)
    # Xvfb has no vsync, and does not say when a frame was shown.
    with xvfb_server() as (display, server):
        record(folder, "Xvfb", {**display, "WAYLAND_DISPLAY": ""}, "--seed", seed,
               "--rounds", max(rounds // 2, 1), "--fps", 60, "--compositor", server.pid,
               *planted.CAUSES)


def print_mistakes(misses):
    for plant, its_misses in misses.items():
        if plant and not its_misses:
            print(f"{plant.cause} of {plant.ms} ms in frame {plant.frame}: no miss")
        for miss in its_misses:
            if plant and miss["cause"] != plant.cause:
                print(f"{plant.cause} of {plant.ms} ms in frame {plant.frame}:",
                      f"frame {miss['frame']} is {miss['cause']}: {miss['explanation']}")


def score(folder, name, timing, lists_mistakes, fewest_misses=0):
    plants = [planted.Plant(*plant) for plant in json.loads((folder / f"{name}.json").read_text())]
    report = json.loads(subprocess.check_output(
        [JUDDER, "report", "--format=json", folder / f"{name}.pftrace"]))
    surface, = report["surfaces"]
    assert surface["timing"] == timing, surface["timing"]
    misses = planted.misses_by_plant(plants, report)
    matrix = count(misses)
    print_matrix(f"Under {name}, with {timing} times: {len(plants)} stalls planted", matrix)
    print_score(matrix, fewest_misses)
    hidden = [plant.ms for plant in plants if not misses[plant]]
    row("  stalls that missed nothing", len(hidden), "", f"the longest {max(hidden, default=0)} ms")
    if lists_mistakes:
        print_mistakes(misses)


def score_both(folder, lists_mistakes):
    score(folder, "weston", "presented", lists_mistakes, FEWEST_MISSES)
    score(folder, "Xvfb", "submit", lists_mistakes)


def parse(words):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=44, help="stalls of each cause, under weston")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder for the traces and the plants")
    parser.add_argument("--score", type=pathlib.Path, help="only judge such a folder again")
    parser.add_argument("--mistakes", action="store_true", help="list what is off the diagonal")
    return parser.parse_args(words)


def main(words=()):
    options = parse(words)
    if options.score:
        score_both(options.score, options.mistakes)
        return
    print()
    engine_rate("Engine: 1 frame in 100 late", 100, has_target=True)
    engine_rate("  1 in 4 late", 4)
    lacking = [part for part in ["gl", "wayland", "fdinfo", "sysfs"]
               if not built_with(f"WITH_{part.upper()}")]
    if lacking:
        print(f"Causes: not measured, as this was configured without {', '.join(lacking)}")
        return
    with tempfile.TemporaryDirectory(prefix="judder-") as scratch:
        folder = options.keep or pathlib.Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        record_both(folder, options.seed, options.rounds)
        score_both(folder, options.mistakes)


if __name__ == "__main__":
    main(None)
