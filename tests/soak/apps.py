"""Drives numbered_app.c, and reads the counts that it keeps of its own calls."""

import pathlib
import select
import signal
import struct
import subprocess
from typing import NamedTuple, Optional

from harness.programs import BUILD, TIMEOUT, Sandbox
from soak.footprint import HeapProbe

PROGRAM = BUILD / "tests/soak/numbered_app"
FRAMES, TRIGGERS, STEADY, PASSING = WRITERS = range(4)


class Tally(NamedTuple):
    """One writer's calls. The two differ by 1 if it was killed inside one."""

    begun: int
    returned: int


Tallies = dict[str, list[Tally]]  # by process name, then writer
NO_CALLS = [Tally(0, 0) for _ in WRITERS]


def read_tallies(directory: pathlib.Path) -> Tallies:
    # A file is empty if its process was killed while making it.
    return {path.name: [Tally(*pair) for pair in struct.iter_unpack("=QQ", path.read_bytes())]
            or NO_CALLS for path in directory.iterdir()}


class App:
    def __init__(self, sandbox: Sandbox, tallies: pathlib.Path, name: str, seed: int,
                 max_steps: int, heap: Optional[HeapProbe]) -> None:
        self.name = name
        self.heap = heap
        env = {"JUDDER_THREAD_BUFFER": "64K", **(heap.env if heap else {})}
        self.process = sandbox.spawn(PROGRAM, name, seed, max_steps, cwd=tallies, text=False,
                                     bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     env=env, pass_fds=[heap.fd] if heap else [])
        self._expected_status = 0

    def _read(self) -> bytes:
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0], f"{self.name} is stuck"
        return self.process.stdout.read(1)

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def rest(self) -> None:
        self.thaw()
        self.process.stdin.write(b".")
        assert self._read(), f"{self.name} has died"

    def resume(self) -> None:
        self.process.stdin.write(b".")

    def leave(self) -> None:
        self.thaw()
        self.process.stdin.close()

    def kill(self) -> None:
        self._expected_status = -signal.SIGKILL
        self.process.kill()
        self.process.stdin.close()

    def wait(self) -> None:
        """Also for its children, which hold its stdout."""
        assert not self._read()
        self.process.stdout.close()
        status = self.process.wait(TIMEOUT)
        assert status == self._expected_status, f"{self.name} ended with the status {status}"
