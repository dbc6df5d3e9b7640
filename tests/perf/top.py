"""`make bench-top`: what `judder top` costs, and what it adds to judderd."""

import os
import pathlib
import select
import statistics
import tempfile
import termios
import time

from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, fdinfo
from harness.programs import JUDDER
from perf.table import row
from perf.tracers import cpu_ns
from perf.triggers import SHIPPED, new_app, running

N_APPS = 8
N_CLIENTS = 20


def gpu_in(directory):
    tree = GpuTree(pathlib.Path(directory))
    MODELS["amdgpu"].add_to(tree)
    for pid in range(4000, 4000 + N_CLIENTS):
        tree.put(pid, 5, fdinfo(pid, "amdgpu", engine_gfx="0 ns", resident_vram="3 MiB"))
    return {"JUDDER_GPU_ROOT": directory}


def read_for(screen, seconds):
    deadline, text = time.monotonic() + seconds, b""
    while (left := deadline - time.monotonic()) > 0:
        if select.select([screen], [], [], left)[0]:
            text += os.read(screen, 1 << 16)
    return text


def cost(watched, daemons, what, *options, seconds=3, rounds=3):
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (50, 132))
    top = watched.spawn(JUDDER, "top", *options, stdin=terminal, stdout=terminal,
                        env={"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"})
    shown = read_for(screen, 2.5)
    assert b"panel" in shown and b"amdgpu" in shown, shown
    pids, shares = [top.pid] + [daemon.process.pid for daemon in daemons], []
    for _ in range(rounds):
        before = [cpu_ns(pid) for pid in pids]
        assert read_for(screen, seconds)
        shares.append([(cpu_ns(pid) - ns) / 1e9 / seconds for pid, ns in zip(pids, before)])
    top.kill()
    os.close(screen)
    os.close(terminal)
    own, ours, theirs = map(statistics.median, zip(*shares))
    both = own + max(ours - theirs, 0)
    row(what, f"{own:.2%}", "", f"{both:.2%} with judderd's part", "< 1%", both < 0.01)
    row("  judderd meanwhile", f"{ours:.2%}", f"{theirs:.2%}", f"{ours / theirs:.2f} x unwatched")


def main():
    print()
    row(f"top: {N_APPS} apps, {N_CLIENTS} GPU clients", "judder", "peer", "", "target")
    with tempfile.TemporaryDirectory(prefix="judder-") as directory, \
            running(SHIPPED, env=(env := gpu_in(directory))) as first, \
            running(SHIPPED, env=env) as second:
        for sandbox, _ in N_APPS * [first, second]:
            new_app(sandbox).send("steady", 1_000_000)
        cost(first[0], [first[1], second[1]], "Share of a core, on a screen")
        cost(first[0], [first[1], second[1]], "With --json", "--json")


if __name__ == "__main__":
    main()
