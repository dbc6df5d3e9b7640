"""What judder's readers make of a file, by way of programs/dump_timeline.c."""

import json
import subprocess

from harness.programs import BUILD, TIMEOUT

DUMP = BUILD / "tests/integration/programs/dump_timeline"
EVENT_KINDS = ("span", "open", "instant", "counter")


class Timeline:
    """Events and tracks are dicts. An event's "track" is its track, whose "parent" may be None."""

    def __init__(self, output, errors):
        self.header, *lines = (json.loads(line) for line in output.split(b"\n") if line)
        self.notes = [line.removeprefix("note: ") for line in errors.decode().splitlines()]
        self.tracks = [line for line in lines if "parent" in line]
        self.events = [line for line in lines if line["kind"] in EVENT_KINDS]
        for track in self.tracks:
            assert track["parent"] < track["id"]
            track["parent"] = self.tracks[track["parent"] - 1] if track["parent"] else None
        for event in self.events:
            event["track"] = self.tracks[event["track"] - 1]

    def pick(self, *keys):
        """One value, or a tuple of several, for each event."""
        rows = [tuple(event.get(key) for key in keys) for event in self.events]
        return rows if len(keys) > 1 else [row[0] for row in rows]

    def arrows(self):
        """The names of the events of each flow in time order, and whether it ends at the last."""
        flows = {}
        for event in self.events:
            for flow, ends in event.get("flows", {}).items():
                names, has_ended = flows.get(flow, ([], False))
                assert not has_ended
                flows[flow] = (names + [event["name"]], ends)
        return sorted(flows.values())


def to_bytes(trace):
    if isinstance(trace, bytes):
        return trace
    return (trace if isinstance(trace, str) else json.dumps(trace)).encode()


def read(trace, *arg_names):
    """`trace` is bytes, text, or a value to write as JSON. Args are kept as for a conversion, or
    with `arg_names` as for a report."""
    result = subprocess.run([DUMP, "-", *arg_names], input=to_bytes(trace), capture_output=True,
                            timeout=TIMEOUT)
    assert result.returncode == 0, result.stderr
    return Timeline(result.stdout, result.stderr)


def event(phase, ts, name="", **more):
    return {"ph": phase, "ts": ts, "name": name, "pid": 1, "tid": 2, **more}
