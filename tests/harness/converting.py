"""What the tests of judder convert share."""

import json

from harness.foreign import report
from harness.trace_script import Script
from harness.traces import Trace


def save(sandbox, name, content):
    """Writes a Script, a list of JSON events or bytes."""
    path = sandbox.directory / name
    if isinstance(content, Script):
        return content.write(path)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def convert(sandbox, path, name):
    sandbox.judder("convert", path, "-o", name)
    return sandbox.directory / name


def merge(sandbox, *contents, options=()):
    """The Trace made of inputs named in0, in1 and so on, and the messages."""
    names = [save(sandbox, f"in{number}", content).name for number, content in enumerate(contents)]
    result = sandbox.judder("convert", *names, *options, "-o", "merged.pftrace")
    return Trace(sandbox.directory / "merged.pftrace"), result.stderr


def figures(sandbox, path, *options):
    """A file's JSON report, without its notes."""
    return {key: value for key, value in report(sandbox, path, *options).items() if key != "notes"}


def span(name, ts, dur, **fields):
    return {"ph": "X", "name": name, "cat": "gfx", "ts": ts, "dur": dur, "pid": 1, "tid": 2,
            **fields}
