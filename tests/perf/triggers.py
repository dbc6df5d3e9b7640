"""`make bench-triggers`: how soon triggers fire, and what they cost. See docs/performance.md."""

import contextlib
import pathlib
import re
import statistics
import subprocess
import tempfile
import time

from harness.programs import SOURCE, TIMEOUT, wait_until
from harness.tracer import PROGRAMS, Tracer
from perf.table import row
from perf.tracers import Judder, cpu_ns

SHIPPED = (SOURCE / "conf/judder.conf").read_text()
UNLIMITED = "after = 0\ncooldown = 0\n"
IDLE_S = 1.7  # by then the daemon looks into the buffers only once a second


@contextlib.contextmanager
def running(config, **options):
    with tempfile.TemporaryDirectory(prefix="judder-") as name, \
            contextlib.closing(Judder(pathlib.Path(name))) as judder:
        yield judder.sandbox, judder.sandbox.start_daemon(config, **options)


@contextlib.contextmanager
def running_privately():
    """As `judder record` starts it: with no triggers or telemetry, it judges no frames."""
    with running("", wrapper=["sh", "-c", 'exec "$@" --private', "sh"], is_ready=lambda: True,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as (sandbox, daemon):
        daemon.process.stdout.readline()
        sandbox.judder("start", "default")
        yield sandbox, daemon


def new_app(sandbox):
    return Tracer(sandbox, PROGRAMS / "stutter_app")


def snapshots(sandbox):
    return list(sandbox.state.glob("snapshots/*.pftrace"))


def after_steady_frames(app, turn):
    app.steady(10 + turn)
    reported_ns = app.frame(0, 200)
    app.send("steady", 15)
    return reported_ns, 1


def after_idle(app, turn):
    time.sleep(IDLE_S + 0.13 * turn)
    app.frame(0, 1)
    return app.frame(0, 200), 0


def by_name_after_idle(app, turn):
    time.sleep(IDLE_S + 0.13 * turn)
    return app.triggers(1), 0


def latency(what, provoke, turns):
    """By the log, since asking the daemon would make it look."""
    with running(f"[trigger storm]\nwhen = frame_time > 190ms\n{UNLIMITED}") as (sandbox, daemon):
        app, delays_ms = new_app(sandbox), []
        app.marks(1)
        for turn in range(turns):
            count = daemon.log().count("fired")
            reported_ns, n_unanswered = provoke(app, turn)
            while daemon.log().count("fired") == count:
                assert time.monotonic_ns() < reported_ns + TIMEOUT * 1e9, "it did not fire"
                time.sleep(0.001)
            delays_ms.append((time.monotonic_ns() - reported_ns) / 1e6)
            for _ in range(n_unanswered):
                app.answer()
    row(what, f"{max(delays_ms):.0f} ms", "", f"the slowest of {turns}", "<= 200 ms",
        max(delays_ms) <= 200)


def pause_while_saving():
    with running(f"[trigger storm]\nbefore = 1h\n{UNLIMITED}") as (sandbox, daemon):
        filler, app, probe = Tracer(sandbox), new_app(sandbox), new_app(sandbox)
        while sandbox.session()["events"]["overwritten"] == 0:
            filler.paced_spans(200_000)
        app.send("steady", 1_000_000)
        saving_ns, other_ns = [], []
        for count in range(1, 4):
            first = len(saving_ns)
            probe.triggers(1)
            while len(snapshots(sandbox)) < count:
                assert len(saving_ns) < 10 * TIMEOUT, daemon.log()
                saving_ns.append(probe.longest_flush(100))
            other_ns += [probe.longest_flush(100) for _ in saving_ns[first:]]
        drawn = next(p for p in sandbox.session()["producers"] if p["pid"] == app.pid)
    assert drawn["frames"] > 0
    longest_ms, other_ms = max(saving_ns) / 1e6, max(other_ns) / 1e6
    row("Longest pause, saving a full ring", f"{longest_ms:.1f} ms", f"{other_ms:.1f} ms",
        "peer: while not saving", "< 10 ms", longest_ms < 10 or (other_ms >= 10 and "unsure"))
    dropped = drawn["events"]["dropped"]
    row("  a 60 fps app dropped", str(dropped), "", f"in {drawn['frames']} frames", "0",
        dropped == 0)


def bytes_written(rest):
    """By the daemon and into snapshots, for a trigger and then 2,499 calls of `rest`."""
    def written():
        return int(re.search(r"wchar: (\d+)", io.read_text())[1])

    with running("[trigger storm]\nafter = 1s") as (sandbox, daemon):
        io = pathlib.Path(f"/proc/{daemon.process.pid}/io")
        app, caller = new_app(sandbox), new_app(sandbox)
        app.steady(60)
        app.send("steady", 150)
        before = written()
        caller.triggers(1)
        if rest:
            getattr(caller, rest)(2499)
        app.answer()
        files = wait_until(lambda: snapshots(sandbox), "the snapshot")
        return written() - before, sum(path.stat().st_size for path in files), len(files)


def storm():
    (ours, in_files, count), one, alone = map(bytes_written, ["triggers", "marks", None])
    for what, a, b in [("1,000 triggers a second write", ours, one[0]),
                       (f"  in {count} snapshot", in_files, one[1])]:
        row(what, f"{a / 1024:.0f} KiB", f"{b / 1024:.0f} KiB", f"{a / b:.2f} x one, and instants",
            "<= 1.05", a <= 1.05 * b and count == 1)
    row("", "", f"{alone[0] / 1024:.0f} KiB", f"{ours / alone[0]:.2f} x one alone")


def daemon_shares(config, other_config, seconds=3, rounds=3):
    """Of a core, each beside an app at 60 fps. Without a config the other is a private one."""
    with running(config) as first, \
            (running(other_config) if other_config else running_privately()) as second:
        pids = [daemon.process.pid for _, daemon in (first, second)]
        for sandbox, _ in first, second:
            app = new_app(sandbox)
            app.steady(30)
            app.send("steady", 1_000_000)
        shares = []
        for _ in range(rounds):
            before = [cpu_ns(pid) for pid in pids]
            time.sleep(seconds)
            shares.append([(cpu_ns(pid) - ns) / 1e9 / seconds for pid, ns in zip(pids, before)])
    return map(statistics.median, zip(*shares))


def cost_of_watching():
    ours, theirs = daemon_shares(SHIPPED, None)
    row("Daemon CPU, the shipped config", f"{ours:.2%}", f"{theirs:.2%}",
        f"{ours / theirs:.2f} x judging no frames")


def main():
    print()
    row("Triggers", "judder", "peer", "", "target")
    latency("From a frame to its firing", after_steady_frames, 8)
    latency("  the last, after an idle spell", after_idle, 4)
    latency("  judder_trigger(), when idle", by_name_after_idle, 2)
    pause_while_saving()
    storm()
    cost_of_watching()


if __name__ == "__main__":
    main()
