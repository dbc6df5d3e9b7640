"""What a process holds, and whether that grows."""

import os
import pathlib
import re
import socket
import sys

from harness.programs import BUILD, SANITIZER_FLAGS, TIMEOUT

Footprint = dict[str, int]

# The C library keeps the stacks and arenas of the most threads that ever ran together, and pages
# that have been freed.
ALLOWED_GROWTH = {"descriptors": 0, "threads": 0, "mapped files": 0, "other mappings": 8,
                  "private KiB": 1024, "heap KiB": 64}


class HeapProbe:
    """Talks to heap_probe.c. A sanitizer has a heap of its own, which that cannot see."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair()
        self._ours.settimeout(TIMEOUT)
        self.fd = self._theirs.fileno()
        self.env = {} if SANITIZER_FLAGS else {
            "LD_PRELOAD": str(BUILD / "tests/soak/.libs/heap_probe.so"),
            "HEAP_PROBE_FD": str(self.fd)}

    def measure(self) -> Footprint:
        if not self.env:
            return {}
        self._ours.sendall(b"?")
        return {"heap KiB": int.from_bytes(self._ours.recv(8), sys.byteorder) // 1024}


def measure(pid: int) -> Footprint:
    proc = pathlib.Path(f"/proc/{pid}")
    status = dict(re.findall(r"^(\w+):\s+(\d+)", (proc / "status").read_text(), re.MULTILINE))
    inodes = [line.split()[4] for line in (proc / "maps").read_text().splitlines()]
    return {"descriptors": len(os.listdir(proc / "fd")), "threads": int(status["Threads"]),
            "mapped files": len(inodes) - inodes.count("0"), "other mappings": inodes.count("0"),
            "private KiB": int(status["RssAnon"]) + int(status["VmSwap"])}


def floors(history: list[Footprint]) -> dict[str, tuple[int, int]]:
    """
    The least of each in the second quarter, after the warm-up, and in the last. A leak raises the
    least, and a snapshot that happens to be under way does not.
    """
    quarter = len(history) // 4
    early, late = history[quarter:2 * quarter], history[-quarter:]
    return {what: (min(each[what] for each in early), min(each[what] for each in late))
            for what in history[0]}


def growths(history: list[Footprint]) -> list[str]:
    return [f"{what} grew from {early} to {late}" for what, (early, late) in floors(history).items()
            if late - early > ALLOWED_GROWTH[what]]
