"""What the tests of `judder top` share."""

import json
import time

from harness import cli
from harness.programs import TIMEOUT
from harness.tracer import PROGRAMS, Tracer

QUICKLY = "--interval=100ms"
NO_SOURCES = "[session default]\nsources = none\n"


def new_app(sandbox, *surfaces):
    """A running surfaces_app.c."""
    app = Tracer(sandbox, PROGRAMS / "surfaces_app", encoding="utf-8", errors="surrogateescape")
    for name in surfaces:
        app.surface(name)
    return app


class Stream:
    """`judder top --json`, which is counting by the time that this is made."""

    def __init__(self, sandbox, *options):
        self.process = cli.spawn(sandbox, "top", "--json", QUICKLY, *options)
        self.lines = []
        self.next()

    def next(self):
        self.lines.append(json.loads(cli.read_line(self.process.stdout)))
        return self.lines[-1]

    def until(self, condition):
        """Returns the first true value of condition(line)."""
        deadline = time.monotonic() + TIMEOUT
        while not (value := condition(self.next())):
            assert time.monotonic() < deadline, f"the last line was {self.lines[-1]}"
        return value

    def surface(self, condition):
        return self.until(lambda line: next(filter(condition, line["surfaces"]), None))
