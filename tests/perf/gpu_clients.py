"""`make bench-gpu-clients`: what the fdinfo source costs. docs/performance.md has the method."""

import contextlib
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time

from harness.gpu_apps import App, StandInGpu
from harness.gpu_tree import built_with, fdinfo
from harness.helper import ACCOUNT, Helper
from harness.programs import BUILD, wait_until
from perf import crowd
from perf.table import row
from perf.tracers import Judder, cpu_ns

N_PROCESSES, N_DESCRIPTORS, N_CLIENTS = 500, 10_000, 10
RATE = 10
SECONDS = 30  # judderd's rarest work comes round once in this time
CONFIG = f"[session default]\nsources = fdinfo\nsample_period = {1000 // RATE}ms\n"


@contextlib.contextmanager
def crowded_machine(n_running):
    with tempfile.TemporaryDirectory(prefix="judder-") as name, \
            contextlib.closing(Judder(pathlib.Path(name))) as judder:
        gpu = StandInGpu(pathlib.Path(name))
        nodes = [gpu.node(str(i), crowd.client_text(i, 0)) for i in range(N_CLIENTS)]
        with judder.sandbox.spawn(sys.executable, "-IS", crowd.__file__, N_PROCESSES,
                                  N_DESCRIPTORS // N_PROCESSES, n_running, *nodes,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE) as processes:
            processes.stdout.readline()
            yield judder.sandbox, gpu


def n_clients(sandbox):
    detail = next(s["detail"] for s in sandbox.status()["sources"] if s["name"] == "fdinfo")
    return int(match[1]) if (match := re.match(r"(\d+) GPU client", detail)) else 0


def share_of_reading_everything(sandbox):
    runs = [sandbox.run(BUILD / "tests/perf/read_every_fdinfo").stdout.split() for _ in range(7)]
    assert int(runs[-1][0]) >= N_DESCRIPTORS, "the crowd is too small"
    return RATE * statistics.median(int(ns) for _, ns in runs) / 1e9


def share_of_samples(sandbox):
    """A daemon that reads less is cheap, and would flatter judder."""
    expected = crowd.N_COUNTERS * N_CLIENTS * RATE * SECONDS
    return min(sandbox.session()["events"]["written"] / expected, 1)


def slowest_find(sandbox, gpu):
    known, delays = n_clients(sandbox), []
    for i in range(1, 6):
        node = gpu.node(f"new{i}", fdinfo(1000 + i, resident_local0=1))
        App(sandbox, f"os.open({str(node)!r}, os.O_RDONLY)")
        start = time.monotonic()
        wait_until(lambda: n_clients(sandbox) >= known + i, "the new client")
        delays.append(time.monotonic() - start)
    return max(delays)


def start_helper(sandbox, gpu):
    if os.getuid() == 0:
        for node in gpu.directory.glob("*/dev/dri/*"):
            os.chown(node, ACCOUNT.pw_uid, -1)  # the stand-in reads it with O_NOATIME
    return Helper(sandbox, env=gpu.env).process.pid


def measure(n_running, is_target, is_helped=False):
    with crowded_machine(n_running) as (sandbox, gpu):
        everything = share_of_reading_everything(sandbox)
        pids = [start_helper(sandbox, gpu)] if is_helped else []
        pids.append(sandbox.start_daemon(CONFIG, env=gpu.env).process.pid)
        wait_until(lambda: n_clients(sandbox) >= N_CLIENTS, "the first search")
        start_up_ns, start = sum(map(cpu_ns, pids)), time.monotonic_ns()
        time.sleep(SECONDS)
        share = (sum(map(cpu_ns, pids)) - start_up_ns) / (time.monotonic_ns() - start)
        taken = share_of_samples(sandbox)

        def verdict(target, holds):
            return [target, holds and (taken >= 0.95 or "unsure")] if is_target else []

        label = "the same, with the helper" if is_helped else f"{n_running} other processes run"
        row(f"  {label}", f"{share:.2%}", "",
            f"of a core, {taken:.0%} sampled", *verdict("< 0.5%", share < 0.005))
        row("", "", f"{everything:.0%}", f"{share / everything:.4f} x reading all",
            *verdict("<= 0.1", share <= everything / 10))
        if is_target and not is_helped:
            row("  start-up, with a whole search", f"{start_up_ns / 1e6:.0f} ms", "", "")
            row("  a new app shows after", f"{slowest_find(sandbox, gpu):.2f} s", "",
                "the slowest of five")


def main():
    print()
    if not built_with("WITH_FDINFO"):
        print("GPU clients: built without the fdinfo source")
        return
    row(f"{N_CLIENTS} GPU clients at {RATE} Hz", "judder", "peer", "", "target")
    measure(50, is_target=True)
    if built_with("WITH_HELPER"):
        measure(50, is_target=True, is_helped=True)
    measure(N_PROCESSES - N_CLIENTS, is_target=False)


if __name__ == "__main__":
    main()
