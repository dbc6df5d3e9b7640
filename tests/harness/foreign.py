"""What the tests of other programs' traces and logs share."""

import csv
import io
import json

import pytest


def report(sandbox, content, *options):
    """The JSON report on a file, or on text, bytes or a list of events."""
    return json.loads(run_report(sandbox, content, "--format", "json", *options).stdout)


def run_report(sandbox, content, *options, status=0):
    path = content
    if isinstance(content, list):
        content = json.dumps(content)
    if isinstance(content, (str, bytes)):
        path = sandbox.directory / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return sandbox.judder("report", path, *options, status=status)


def error(sandbox, content, *options):
    result = run_report(sandbox, content, *options, status=1)
    assert result.stdout == ""
    return result.stderr


def frame_rows(sandbox, content, *options):
    text = run_report(sandbox, content, "--format", "csv", *options).stdout
    return list(csv.DictReader(io.StringIO(text)))


def values_of(document):
    return {name: metric["values"] for name, metric in document["metrics"].items()}


def values(sandbox, content, *options):
    return values_of(report(sandbox, content, *options))


def notes_of(document):
    return "\n".join(document["notes"])


def close_to(metrics):
    """For comparing with the result of values()."""
    return {name: pytest.approx(series, rel=1e-9, abs=1e-9) for name, series in metrics.items()}


def event(name, category, ms, length=None, cpu=None, args=None):
    """A span or, with no length, an instant. Times are in ms."""
    record = {"ph": "i", "name": name, "cat": category, "ts": round(ms * 1000), "args": args or {}}
    if length is not None:
        record.update(ph="X", dur=round(length * 1000))
    if cpu is not None:
        record["tdur"] = round(cpu * 1000)
    return record
