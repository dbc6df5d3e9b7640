"""crowd.py PROCESSES DESCRIPTORS RUNNING NODE...: a machine's processes, until stdin closes.

Each holds DESCRIPTORS. One for each NODE is a GPU client whose counters rise. Of the others,
RUNNING use the CPU each second, five of those change their number of descriptors, and the rest
sleep. A process that lasts for two seconds is started each second.
"""

import itertools
import os
import select
import sys
import time

N_CHANGING = 5
N_COUNTERS = 6  # of a client
WORK_SECONDS = 0.0012  # just enough for judderd to count the process's descriptors


def client_text(number, tick):
    """As i915 writes it for an integrated GPU. The length never changes."""
    sizes = "".join(f"drm-{kind}-{region}:\t{100_000 + tick % 1000} KiB\n"
                    for region in ("system0", "stolen-system0")
                    for kind in ("total", "shared", "active", "resident", "purgeable"))
    engines = "".join(f"drm-engine-{engine}:\t{10**15 + tick * 3_000_017} ns\n"
                      for engine in ("render", "copy", "video", "video-enhance"))
    return f"drm-driver:\ti915\ndrm-client-id:\t{number}\ndrm-pdev:\t0000:03:00.0\n{sizes}{engines}"


def ticks(seconds):
    for tick in itertools.count():
        yield tick
        if select.select([0], [], [], seconds)[0]:
            return


def be_client(number, node):
    for tick in ticks(0.05):
        os.pwrite(node, client_text(number, tick).encode(), 0)


def run(changes):
    for tick in ticks(1):
        until = time.process_time() + WORK_SECONDS
        while time.process_time() < until:
            pass
        if changes and tick % 2 == 0:
            extra = os.dup(0)
        elif changes:
            os.close(extra)


def start(n_descriptors, live, *args):
    if os.fork() == 0:
        for _ in range(n_descriptors - len(os.listdir("/proc/self/fd")) + 1):
            os.open(os.devnull, os.O_RDONLY)
        live(*args)
        os._exit(0)


def main(n_processes, n_descriptors, n_running, nodes):
    for number, path in enumerate(nodes):
        node = os.open(path, os.O_RDWR)
        start(n_descriptors, be_client, number, node)
        os.close(node)
    for number in range(n_processes - len(nodes)):
        if number < n_running:
            start(n_descriptors, run, number < N_CHANGING)
        else:
            start(n_descriptors, select.select, [0], [], [], None)
    print(flush=True)
    for _ in ticks(1):
        start(n_descriptors, select.select, [0], [], [], 2)
        os.waitpid(-1, os.WNOHANG)
    while True:
        try:
            os.wait()
        except ChildProcessError:
            return


if __name__ == "__main__":
    main(*map(int, sys.argv[1:4]), sys.argv[4:])
