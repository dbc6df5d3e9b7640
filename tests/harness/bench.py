"""`judder bench`, kept small, and the pictures that it saves."""

import json
import shutil
import struct
import zlib

import pytest

from harness.display import SOFTWARE_MESA, preload
from harness.emulation import IS_EMULATED
from harness.gpu_tree import built_with
from harness.programs import BUILD, TIMEOUT

needs_runner = pytest.mark.skipif(not built_with("WITH_BENCH"),
                                  reason="configured with --disable-bench")
# Later options replace these.
QUICK = ["--device", "software", "--size", "64x64", "--loops", "2", "--frame-lag", "1",
         "--samples", "1", *["--timeout", f"{TIMEOUT}s"] * IS_EMULATED]
ENV = {**SOFTWARE_MESA, **preload()}


def bench(sandbox, *args, env=None, **options):
    return sandbox.judder("bench", *QUICK, *args, env={**ENV, **(env or {})}, **options)


def results(sandbox, *args, **options):
    return json.loads(bench(sandbox, "--json", *args, **options).stdout)


def names(entries):
    return [entry["name"] for entry in entries]


def library(sandbox, name):
    """A copy of the tests' workload, whose name chooses what it does."""
    shutil.copy(BUILD / "tests/integration/programs/.libs/bench_workload.so",
                sandbox.directory / name)
    return name


def _predict(kind, left, up, corner):
    nearest = min([left, up, corner], key=lambda value: abs(left + up - corner - value))
    return [0, left, up, (left + up) // 2, nearest][kind]


class Picture:
    """Of an RGBA PNG. picture[x, y] is a colour, with y upward as in GL."""

    def __init__(self, path):
        data, at, chunks = path.read_bytes(), 8, {}
        assert data.startswith(b"\x89PNG\r\n\x1a\n")
        while at < len(data):
            size, kind = struct.unpack_from(">I4s", data, at)
            chunks[kind] = chunks.get(kind, b"") + data[at + 8:at + 8 + size]
            at += size + 12
        self.width, self.height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
        assert form == [8, 6, 0, 0, 0] and b"IEND" in chunks
        data, stride = zlib.decompress(chunks[b"IDAT"]), 4 * self.width + 1
        # Each row starts with a pixel of zeros, which the filters refer to.
        self._rows = [bytearray(stride + 3)]
        for at in range(0, len(data), stride):
            above, row = self._rows[0], bytearray(4) + data[at + 1:at + stride]
            for i in range(4, len(row) if data[at] else 0):
                row[i] = (row[i] + _predict(data[at], row[i - 4], above[i], above[i - 4])) % 256
            self._rows.insert(0, row)

    def __getitem__(self, place):
        x, y = place
        return tuple(self._rows[y][4 * x + 4:4 * x + 7])

    def colours(self):
        return {self[x, y] for x in range(self.width) for y in range(self.height)}
