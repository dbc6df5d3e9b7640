"""Apps that draw at a steady rate, and what they cost a daemon."""

import contextlib
import dataclasses
import pathlib
import subprocess

from harness.programs import BUILD

PROGRAM = BUILD / "tests/perf/paced_apps"
SPANS_PER_LAYER = 5
EVENTS_PER_FRAME = 3


@dataclasses.dataclass(frozen=True)
class Load:
    rate: int  # draws a second, by each thread
    spans: int  # in each
    has_frames: bool = False
    processes: int = 1
    threads: int = 1
    sessions: int = 1
    has_categories: bool = False  # those that the sessions differ about

    @property
    def events_per_draw(self):
        return 2 * self.spans + EVENTS_PER_FRAME * self.has_frames

    @property
    def arguments(self):
        return [self.processes, self.threads, self.rate, self.spans // SPANS_PER_LAYER,
                "frames" if self.has_frames else "categories" if self.has_categories else "spans"]


AT_60_FPS = Load(60, 100, has_frames=True)


class Apps:
    def __init__(self, process):
        self.process = process

    def draws(self):
        print(file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def pids(self):
        pid = self.process.pid
        return list(map(int, pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


@contextlib.contextmanager
def drawing(sandbox, load):
    # Where the kernel shares cores by session, a thousand apps then leave others their share.
    process = sandbox.spawn(PROGRAM, *load.arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            start_new_session=True)
    apps = Apps(process)
    apps.draws()
    yield apps
    process.communicate()
