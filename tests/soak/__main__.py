"""Fails unless judderd and two resident apps stay flat, and every event is kept or counted."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time

from harness.programs import new_sandbox
from soak import footprint
from soak.rounds import Soak

PAUSE_SECONDS = 0.05
ROUNDS_MIN = 8  # two for each quarter


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def run(soak: Soak, seconds: float) -> None:
    start, history = time.monotonic(), soak.footprints["judderd"]
    while time.monotonic() - start < seconds or len(history) < ROUNDS_MIN:
        soak.run_round(PAUSE_SECONDS)
        print(f"{time.monotonic() - start:5.0f} s: {listed(history[-1])}", flush=True)
    storage = soak.sandbox.status()["storage"]

    print(f"\n{len(history)} rounds, {len(soak.tallies):,} processes, {storage['saved']:,} saved "
          f"snapshots, {sum(os.times()[:4]) / (time.monotonic() - start):.0%} of a core in all")
    print(f"Actions: {listed(soak.device.done)}\nEvents: {listed(soak.events)}")
    for name, each in soak.footprints.items():
        print(f"{name}:", ", ".join(f"{early} to {late} {what}"
                                    for what, (early, late) in footprint.floors(each).items()))
    soak.check_end()
    print(f"Snapshots read: {listed(soak.snapshots.read)}")
    soak.check_proof()
    growths = [f"{name}'s {growth}" for name, each in soak.footprints.items()
               for growth in footprint.growths(each)]
    assert not growths, "; ".join(growths)


def main() -> None:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20,
                        help="under 10, the warm-up may count as growth")
    parser.add_argument("--seed", type=int, default=random.getrandbits(31),
                        help="repeats a run's choices, though not its timing")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left running
    print(f"Soaking for {options.minutes:g} minutes, with --seed {options.seed}", flush=True)
    with new_sandbox() as sandbox:
        try:
            run(Soak(sandbox, options.seed), 60 * options.minutes)
        except AssertionError as failure:
            kept = tempfile.mkdtemp(prefix="judder-soak-")
            for path in [*sandbox.directory.glob("*.log"), *sandbox.directory.rglob("*.pftrace")]:
                shutil.copy(path, kept)
            print(f"FAILED: {failure}\nThe log and the last traces are in {kept}", file=sys.stderr)
            raise
    print("Passed")


if __name__ == "__main__":
    main()
