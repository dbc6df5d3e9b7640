"""`make bench`: judder beside LTTng-UST, in one run. docs/performance.md has the method."""

import contextlib
import json
import pathlib
import re
import statistics
import subprocess
import tempfile
import time

from harness.programs import BUILD, wait_until
from perf import aggregates, apps, causes, fleet, gpu_clients, pages, reports, runner, top, triggers
from perf import footprint, idle, scale
from perf.table import row
from perf.tracers import Judder, Lttng

ROUNDS = 11
SPANS = 2_000_000
MILLION = 1_000_000
MIB = 1 << 20
SUSTAINED_RATE = 2 * MILLION


def ratio_row(what, ours, theirs, peer_name, limit, target):
    """The two were measured in turns, so each round's ratio is free of the machine's drift."""
    ratio = statistics.median(a / b for a, b in zip(ours, theirs))
    row(what, f"{statistics.median(ours):.2f} ns", f"{statistics.median(theirs):.2f} ns",
        f"{ratio:.3f} x {peer_name}", target, ratio <= limit)


def span_costs(judder, lttng):
    judder.fresh_session()
    rounds = [(judder.run("reads", SPANS), judder.run("on", SPANS), lttng.run("on", SPANS),
               judder.run("off", 100 * SPANS), lttng.run("off", 100 * SPANS))
              for _ in range(ROUNDS)]
    events = judder.sandbox.session()["events"]
    # An event that is dropped is cheap, and would flatter judder.
    assert events["written"] >= 2 * SPANS * ROUNDS and events["dropped"] == 0, events

    reads, ours, theirs, ours_off, theirs_off = (
        [run.thread_ns for run in runs] for runs in zip(*rounds))
    ratio_row("Span, on the app's thread", ours, reads, "two counter reads", 1.3, "<= 1.3")
    ratio_row("", ours, theirs, "LTTng", 1 / 7, "<= 0.143")
    ratio_row("Span, app plus daemon CPU", [r[1].total_cpu_ns for r in rounds],
              [r[2].total_cpu_ns for r in rounds], "LTTng", 1 / 3, "<= 0.333")
    ratio_row("Span in a category that is off", ours_off, theirs_off, "LTTng", 1, "<= 1")


def ring_space(judder, lttng):
    def bytes_per_event():
        session = judder.sandbox.session()
        return session["used_bytes"] / session["events"]["kept"]

    count = 200_000
    judder.fresh_session()
    judder.run("on", count)
    ours = bytes_per_event()
    lttng.fresh_session()
    lttng.run("on", count)
    size, seconds = lttng.snapshot()
    theirs = size / (2 * count)
    assert theirs > 4, "LTTng recorded less than it was given"
    row("Ring space per event, tight loop", f"{ours:.1f} B", f"{theirs:.1f} B",
        f"{ours / theirs:.3f} x LTTng", "<= 6 B", ours <= 6)

    judder.fresh_session()
    judder.sandbox.run(BUILD / "tests/perf/frame_like")
    ours = bytes_per_event()
    row("  100 named spans a frame", f"{ours:.1f} B", "", "", "<= 6 B", ours <= 6)
    return theirs


def sustained(judder):
    for rate, is_target in [(SUSTAINED_RATE, True), (10 * MILLION, False)]:
        judder.fresh_session()
        run = judder.run("paced", 10 * rate // 2, rate)
        achieved = 2e9 / run.thread_ns
        dropped = judder.sandbox.session()["events"]["dropped"]
        row("Sustained for 10 s" if is_target else "", f"{achieved / MILLION:.2f} M/s", "",
            f"{dropped} dropped", *(["2 M/s, 0", dropped == 0 and achieved > 0.995 * rate]
                                    if is_target else []))


def memory_field(pid, name):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", status)[1])


def snapshot_speed(judder, lttng, lttng_event_bytes):
    ring_bytes = 16 * MIB
    judder.fresh_session(str(ring_bytes))
    while judder.sandbox.session()["events"]["overwritten"] == 0:
        judder.run("on", SPANS)
    written = judder.sandbox.session()["events"]["written"]
    load = judder.sandbox.spawn(judder.program, "paced", 1000 * MILLION, SUSTAINED_RATE,
                                stdout=subprocess.DEVNULL)
    wait_until(lambda: judder.sandbox.session()["events"]["written"] > written + MILLION, "load")

    pid, = judder.daemon_pids()
    pathlib.Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    resident = memory_field(pid, "VmRSS")
    rates = []
    for _ in range(3):
        start = time.monotonic()
        summary = json.loads(judder.sandbox.judder("snapshot", "--json").stdout)
        rates.append(summary["events"]["kept"] / (time.monotonic() - start))
        pathlib.Path(summary["path"]).unlink()
    extra = memory_field(pid, "VmHWM") - resident
    assert load.poll() is None
    load.kill()
    dropped = judder.sandbox.session()["events"]["dropped"]

    lttng.run("on", SPANS)
    size, seconds = lttng.snapshot()
    ours, theirs = statistics.median(rates), size / lttng_event_bytes / seconds
    row("Writing a snapshot", f"{ours / MILLION:.1f} M/s", f"{theirs / MILLION:.1f} M/s",
        f"{ours / theirs:.3f} x LTTng's raw copy", ">= 3 M/s", ours >= 3 * MILLION)
    row("  dropped meanwhile, at 2 M/s", str(dropped), "", "", "0", dropped == 0)
    row("  extra memory", f"{extra / MIB:.1f} MiB", "", f"{extra / ring_bytes:.3f} x the ring",
        "<= 1", extra <= ring_bytes)


def started(stack, kind):
    directory = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judder-")))
    tracer = stack.enter_context(contextlib.closing(kind(directory)))
    tracer.start()
    return tracer


def main():
    with contextlib.ExitStack() as stack:
        judder, lttng = started(stack, Judder), started(stack, Lttng)
        print(f"judder reads {judder.sandbox.status()['daemon']['clock']}; the peer is",
              lttng.lttng("--version").stdout.strip())
        row("", "judder", "peer", "", "target")
        span_costs(judder, lttng)
        lttng_event_bytes = ring_space(judder, lttng)
        sustained(judder)
        snapshot_speed(judder, lttng, lttng_event_bytes)
    triggers.main()
    aggregates.main()
    footprint.main()
    scale.main()
    fleet.main()
    top.main()
    gpu_clients.main()
    idle.main()
    reports.main()
    pages.main()
    apps.main()
    causes.main()
    runner.main()


if __name__ == "__main__":
    main()
