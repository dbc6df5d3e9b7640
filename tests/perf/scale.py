"""`make bench-scale`: judderd's CPU time for an event, among many. See docs/performance.md."""

import collections
import dataclasses
import functools
import re
import resource
import sys
import time

from harness.programs import SOURCE, wait_until
from perf.paced import AT_60_FPS, Load, drawing
from perf.table import row
from perf.tracers import cpu_ns
from perf.triggers import SHIPPED, running

UNIT = (SOURCE / "conf/systemd/judderd.service.in").read_text()
DESCRIPTORS = int(re.search(r"LimitNOFILE=(\d+)", UNIT)[1])
# A stutter of these apps would start a snapshot, whose cost is not that of their events.
CONFIG = SHIPPED.replace("missed_frames >= 3 in 5s", "missed_frames >= 1000 in 5s")
MEASURED_S = 4
# A million events a second have filled a ring by then.
FILL_S = 4

# The daemon's ns for an event, the events lost, and how much of their rate the apps kept up.
Result = collections.namedtuple("Result", "ns dropped pace")

FAST = Load(10_000, 50)
AT_10_FPS = Load(10, 50, has_frames=True)


def limit_descriptors():
    count = min(DESCRIPTORS, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def count_threads(session):
    return sum(producer["threads"] for producer in session["producers"])


def categories_of(session):
    return "*" + "".join(f",-{name}" for bit, name in enumerate("abcd") if session >> bit & 1)


@functools.cache
def measure(load):
    config = CONFIG + "".join(f"[session other-{i}]\ncategories = {categories_of(i)}\n"
                              for i in range(1, load.sessions))
    n_threads = load.processes * load.threads
    with running(config, preexec_fn=limit_descriptors) as (sandbox, daemon), \
            drawing(sandbox, load) as apps:
        wait_until(lambda: count_threads(sandbox.session()) == n_threads, "all to join")
        before = sandbox.status()["sessions"]
        # That has emptied every buffer. After this, as much waits at the start as at the end.
        time.sleep(FILL_S if load.rate * n_threads > 1000 else 1)
        start_ns, first_draw, began = cpu_ns(daemon.process.pid), apps.draws(), time.monotonic()
        time.sleep(MEASURED_S)
        took_ns, n_draws = cpu_ns(daemon.process.pid) - start_ns, apps.draws() - first_draw
        seconds = time.monotonic() - began
        after = sandbox.status()["sessions"]
    n_events = n_draws * load.events_per_draw
    assert len(after) == load.sessions
    for old, new in zip(before, after):
        assert new["events"]["written"] - old["events"]["written"] >= n_events
        assert count_threads(new) == n_threads
    return Result(took_ns / n_events, max(session["events"]["dropped"] for session in after),
                  n_draws / (n_threads * load.rate * seconds))


def compare(what, many, one):
    ours, theirs = measure(many), measure(one)
    pace = min(ours.pace, theirs.pace)
    row(what, f"{ours.ns:.1f} ns", f"{theirs.ns:.1f} ns",
        f"{ours.ns / theirs.ns:.2f} x one, {ours.dropped} dropped", "<= 2, 0",
        "unsure" if pace < 0.9 else ours.ns <= 2 * theirs.ns and ours.dropped == 0)
    if pace < 0.9:
        row("    the machine is crowded", f"{ours.pace:.0%}", f"{theirs.pace:.0%}",
            "of their rate, the apps drew")


def producers():
    apps = dataclasses.replace(AT_10_FPS, processes=1000)
    compare("1,000 producers, 1 M/s in all", Load(10, 50, processes=1000), FAST)
    compare("  with frames", apps, dataclasses.replace(FAST, has_frames=True))
    compare("  against one at 10 fps", apps, AT_10_FPS)


def threads():
    compare("256 threads, 1 M/s in all", Load(39, 50, threads=256), FAST)
    compare("  against one at the same rate", Load(39, 50, threads=256), Load(39, 50))


def sessions():
    compare("16 sessions, 1 M/s", dataclasses.replace(FAST, sessions=16), FAST)
    compare("  one app at 60 fps", dataclasses.replace(AT_60_FPS, sessions=16), AT_60_FPS)
    ours = measure(dataclasses.replace(FAST, sessions=16, has_categories=True)).ns
    theirs = measure(FAST).ns
    row("  1 M/s, each keeps other events", f"{ours:.1f} ns", f"{theirs:.1f} ns",
        f"{ours / theirs:.2f} x one, {ours / theirs / 16:.2f} a copy")


PARTS = {part.__name__: part for part in [producers, threads, sessions]}


def main(names=()):
    print()
    row("judderd's CPU for an event", "many", "one", "", "target")
    for name in names or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
