"""The frame timelines in a trace, and the lanes with the causes of its misses."""

import collections
import struct

from harness import trace_processor
from harness.protobuf import fields, signed

FRAME_TIMELINE, DERIVED_SEQUENCE = 76, 0x6a756464
TOKENS_PER_SURFACE = 10**9

# In Perfetto's words.
PRESENTS = {1: "On-time Present", 2: "Late Present", 4: "Dropped Frame"}
JANKS = {1: "None", 2: "SurfaceFlinger Scheduling", 64: "App Deadline Missed", 256: "Unknown Jank",
         1024: "Dropped Frame"}
PREDICTIONS = {1: "Valid Prediction", 3: "Unknown Prediction"}

Expected = collections.namedtuple("Expected", "pid token layer ts dur")
Actual = collections.namedtuple("Actual", "pid token layer ts dur present jank prediction delay_us")
Cause = collections.namedtuple("Cause", "pid lane ts dur name frame refreshes explanation")
Timelines = collections.namedtuple("Timelines", "expected actual causes")


def is_derived(packet):
    return FRAME_TIMELINE in packet or packet.get(10) == DERIVED_SEQUENCE


def _slice(start, end):
    ((kind, data),) = fields(start[FRAME_TIMELINE])
    edge = dict(fields(data))
    assert list(fields(dict(fields(end[FRAME_TIMELINE]))[5])) == [(1, edge[1])]
    assert end[8] >= start[8]
    common = signed(edge[4]), edge[2], edge[5].decode(), start[8], end[8] - start[8]
    if kind == 3:
        return Expected(*common)
    return Actual(*common, PRESENTS[edge[6]],
                  ", ".join(name for bit, name in JANKS.items() if edge[9] & bit),
                  PREDICTIONS[edge[10]],
                  round(struct.unpack("<f", edge.get(13, bytes(4)))[0] * 1e3))


def decode(packets, pid_of):
    """Of the derived packets, in the order written. `pid_of` takes a track's uuid."""
    edges = [packet for packet in packets if FRAME_TIMELINE in packet]
    slices = [_slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]
    lanes, ends, causes = {}, {}, []
    for lane in (dict(fields(packet[60])) for packet in packets if 60 in packet):
        lanes[lane[1]] = pid_of(lane[5]) if 5 in lane else 0, lane[2].decode()
    edges = [packet for packet in packets if 11 in packet]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        event = dict(fields(start[11]))
        args = [dict(fields(value)) for number, value in fields(start[11]) if number == 4]
        assert [arg[10] for arg in args] == [b"frame", b"refreshes", b"explanation"]
        assert ends.get(event[11], 0) <= start[8] <= end[8], "causes overlap"
        ends[event[11]] = end[8]
        causes.append(Cause(*lanes[event[11]], start[8], end[8] - start[8], event[23].decode(),
                            args[0][3], args[1][3], args[2][6].decode()))
    result = Timelines(slices[::2], slices[1::2], causes)
    assert [row[:3] for row in result.expected] == [row[:3] for row in result.actual]
    assert len({row[:2] for row in result.actual}) == len(result.actual), "a token is used twice"
    return result


def imported(tables):
    """The same, of trace_processor.import_cleanly()."""
    return Timelines([Expected(*row) for row in tables.expected_frames],
                     [Actual(*row[:-1], round(float(row[-1]) * 1e3))
                      for row in tables.actual_frames],
                     [Cause(*row) for row in tables.causes])


def colours(path):
    """The tags by which Perfetto's UI colours the frames, by token."""
    return dict(trace_processor.query(
        path, "select surface_frame_token, jank_tag from actual_frame_timeline_slice"))
