"""
Two views of a .pftrace that owe nothing to judder's own reader.

    trace = Trace(path)
    draw = trace.slices.one(name="draw", pid=app.pid)
    assert trace.instants.where(name="vsync", track="DSI-1").column("ts") == [...]
    judge(path)     # Perfetto's trace processor must see the same; skips without it
"""

import collections
import dataclasses
import operator
import pathlib
import types
import zlib

from harness import frame_timelines, trace_processor
from harness.protobuf import double, fields, signed
from harness.trace_processor import query  # noqa: F401

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
COMPRESSED, STAGE, ATTRIBUTES = 50, 53, 126
CATEGORIES, NAMES, ARG_KEYS, GPU_CONTEXTS, GPU_LABELS = 1, 2, 3, 23, 24
BOOTTIME = 6


class Rows(list):
    """A list that filters by attribute. A wanted value may be a predicate."""

    def where(self, **wanted):
        rows = self
        for key, want in wanted.items():
            get = operator.attrgetter(key)
            rows = [row for row in rows if (want(get(row)) if callable(want) else get(row) == want)]
        return Rows(rows)

    def one(self, **wanted):
        rows = self.where(**wanted)
        assert len(rows) == 1, f"{len(rows)} rows match {wanted}: {rows[:5]}"
        return rows[0]

    def column(self, key):
        return [getattr(row, key) for row in self]


@dataclasses.dataclass(eq=False, slots=True)
class Track:
    id: int
    kind: str  # process, thread, lane, counter or thread_time
    ts: int
    name: str  # the last that it was given
    first_name: str
    parent: "Track | None"
    pid: int  # 0 for a machine-wide track
    tid: "int | None"
    unit: "str | None"

    @property
    def process(self):
        return self if self.kind == "process" else self.parent and self.parent.process


class _OnTrack:
    __slots__ = ()
    pid = property(lambda self: self.on.pid)
    tid = property(lambda self: self.on.tid, doc="None unless it is on a thread's track")
    track = property(lambda self: self.on.name)
    process = property(lambda self: self.on.process, doc="a Track, or None")


@dataclasses.dataclass(eq=False, slots=True)
class Slice(_OnTrack):
    """A span, an instant, or GPU work: a render stage, which is on the lane that it names."""

    ts: int
    dur: "int | None"  # None while open
    category: str
    name: str
    args: dict  # of both ends; the end's win
    depth: int
    thread_ts: "int | None"
    thread_dur: "int | None"
    flows: tuple  # the ids of those that start or pass here
    flow_ends: tuple
    on: Track = dataclasses.field(repr=False)
    queue: "str | None" = None  # of a render stage, as Perfetto shows it

    @property
    def end(self):
        return None if self.dur is None else self.ts + self.dur


@dataclasses.dataclass(eq=False, slots=True)
class Sample(_OnTrack):
    ts: int
    value: float
    gap: bool
    category: str
    on: Track = dataclasses.field(repr=False)

    name = _OnTrack.track
    unit = property(lambda self: self.on.unit)


Flow = collections.namedtuple("Flow", "id source target")
Clocks = collections.namedtuple("Clocks", "boottime monotonic realtime")
_Event = collections.namedtuple(
    "_Event", "type on category name args thread_time flows ends value submits")
_Stage = collections.namedtuple("_Stage", "type event_id slice")


def packets(data, may_nest=True):
    """Yields each packet's fields, unpacking the compressed ones."""
    for number, encoded in fields(data):
        assert number == 1, "not a Perfetto trace"
        packet = dict(fields(encoded))
        if COMPRESSED in packet:
            assert may_nest and len(encoded) < 500_000, "Perfetto forbids this compressed packet"
            yield from packets(zlib.decompress(packet[COMPRESSED]), may_nest=False)
        else:
            yield packet


class Trace:
    """
    Loading asserts that the file is whole and well formed. These are Rows, the first three in time
    order:

        slices, instants    of Slice
        own_work            of Slice: judder's own, which is not among the slices
        counters            of Sample
        flows               of Flow: an arrow from one Slice to another, as Perfetto draws it; a
                            submit has one to each render stage with its id
        processes, threads  of Track; `tracks` has every kind
        accounts            with an attribute for each arg in docs/reference/trace-format.md
        clocks              of Clocks
    """

    def __init__(self, path):
        self.uuid = self.system = None
        self.attributes = {}
        self._derived = []
        self.slices, self.instants, self.counters = Rows(), Rows(), Rows()
        self.flows, self.clocks, self.own_work = Rows(), Rows(), Rows()
        self._tracks = {}
        self._strings = {}  # by sequence, then (table, id)
        self._decoded = {}  # most events repeat an earlier one's bytes
        events = []
        for packet in packets(pathlib.Path(path).read_bytes()):
            self._read_packet(packet, events)
        events.sort(key=operator.itemgetter(0))
        self._pair(events)

        self.tracks = Rows(t for t in self._tracks.values() if t.kind != "thread_time")
        self.processes = self.tracks.where(kind="process")
        self.threads = self.tracks.where(kind="thread")
        self.accounts = Rows(types.SimpleNamespace(**instant.args) for instant in
                             self.instants.where(category="judder", name="account"))

    def frame_timelines(self):
        return frame_timelines.decode(self._derived, lambda uuid: self._track(uuid).pid)

    def _read_packet(self, packet, events):
        if ATTRIBUTES in packet:
            for item in (dict(fields(item)) for _, item in fields(packet[ATTRIBUTES])):
                self.attributes[item[1].decode()] = item[2] if 2 in item else item[3].decode()
            return
        if frame_timelines.is_derived(packet):
            self._derived.append(packet)
            return
        sequence = packet[10]
        if packet.get(13, 0) & 1:
            self._strings[sequence] = {}
            self._decoded.clear()
        if 12 in packet:
            self._intern(self._strings[sequence], packet[12])
        if 11 in packet:
            assert self.clocks, "an event comes before the clocks"
            key = sequence, packet[11]
            event = self._decoded.get(key)
            if event is None:
                event = self._decoded[key] = self._read_event(self._strings[sequence], packet[11])
            events.append((packet[8], event))
        elif STAGE in packet:
            assert self.clocks, "a render stage comes before the clocks"
            events.append((packet[8], self._read_stage(self._strings[sequence], packet)))
        elif 60 in packet:
            self._read_track(packet[8], dict(fields(packet[60])))
        elif 6 in packet:
            self._read_clocks(packet[6])
        elif 89 in packet:
            self.uuid = tuple(value for _, value in fields(packet[89]))
        elif 45 in packet:
            system = dict(fields(packet[45]))
            names = {number: text.decode() for number, text in fields(system[1])}
            self.system = types.SimpleNamespace(name=names[1], version=names[2], release=names[3],
                                                machine=names[4], n_cpus=system[8])

    @staticmethod
    def _intern(strings, data):
        for table, entry in fields(data):
            entry = dict(fields(entry))
            assert entry[1] and (table, entry[1]) not in strings, "an id is interned twice"
            strings[table, entry[1]] = entry[2] if table == GPU_CONTEXTS else entry[2].decode()

    def _read_clocks(self, data):
        assert dict(fields(data))[2] == BOOTTIME
        readings = [dict(fields(value)) for number, value in fields(data) if number == 1]
        ns = {reading[1]: reading[2] for reading in readings}
        assert not self.clocks or ns[BOOTTIME] >= self.clocks[-1].boottime, "BOOTTIME steps back"
        self.clocks.append(Clocks(ns[BOOTTIME], ns[3], ns[1]))

    def _track(self, uuid):
        assert uuid in self._tracks, f"track {uuid} is not declared"
        return self._tracks[uuid]

    def _read_track(self, ts, descriptor):
        parent = self._track(descriptor[5]) if 5 in descriptor else None
        kind, name, pid, tid, unit = "lane", descriptor.get(2, b""), 0, None, None
        if parent:
            pid = parent.pid
        if 3 in descriptor:
            process = dict(fields(descriptor[3]))
            kind, name, pid = "process", process[6], signed(process[1])
        elif 4 in descriptor:
            thread = dict(fields(descriptor[4]))
            kind, name, tid = "thread", thread[5], signed(thread[2])
            assert parent and parent.kind == "process" and pid == signed(thread[1])
        elif 8 in descriptor:
            counter = dict(fields(descriptor[8]))
            kind = "thread_time" if counter.get(1) == 1 else "counter"
            unit = counter.get(6, b"").decode() or ["", "ns", "count", "bytes"][counter.get(3, 0)]
        uuid, name = descriptor[1], name.decode()
        assert uuid
        track = self._tracks.setdefault(uuid, Track(uuid, kind, ts, name, name, parent, pid, tid,
                                                    unit))
        assert (track.kind, track.parent, track.pid, track.tid) == (kind, parent, pid, tid), \
            f"{track} is declared again as something else"
        track.name = name

    @staticmethod
    def _text(strings, message, table, id_field, text_field):
        if id_field not in message:
            return message.get(text_field, b"").decode()
        assert (table, message[id_field]) in strings, "an id is not interned"
        return strings[table, message[id_field]]

    def _read_arg(self, strings, data):
        arg = dict(fields(data))
        readers = {2: bool, 3: int, 4: signed, 5: double, 6: bytes.decode}
        (number,) = arg.keys() & readers
        return self._text(strings, arg, ARG_KEYS, 1, 10), readers[number](arg[number])

    def _read_event(self, strings, data):
        pairs = list(fields(data))
        event = dict(pairs)
        track = self._track(event[11])
        assert (event[9] == COUNTER) == (track.kind == "counter"), f"wrong event for {track}"
        if 12 in event:
            clock = self._track(event[31])
            assert clock.kind == "thread_time" and clock.parent is track
        value = None
        if event[9] == COUNTER:
            value = double(event[44]) if 44 in event else float(signed(event[30]))
        flows, ends = (tuple(int.from_bytes(v, "little") for n, v in pairs if n == number)
                       if number in event else () for number in (47, 48))
        return _Event(event[9], track, self._text(strings, event, CATEGORIES, 3, 22),
                      self._text(strings, event, NAMES, 10, 23),
                      dict(self._read_arg(strings, v) for n, v in pairs if n == 4),
                      event.get(12), flows, ends, value,
                      tuple(submitted for _, submitted in fields(event.get(3000, b""))))

    def _read_stage(self, strings, packet):
        pairs = list(fields(packet[STAGE]))
        stage = dict(pairs)
        own = list(fields(stage[100]))
        assert own[0] == (1, b"judder")
        lane = self._track(dict(own)[2])
        assert lane.kind == "lane" and strings[GPU_CONTEXTS, stage[5]] == lane.pid
        readers = {"i": int, "u": int, "d": float, "b": {"true": True, "false": False}.__getitem__,
                   "s": str}
        extras = [dict(fields(value)) for number, value in pairs if number == 6]
        args = {extra[1].decode(): readers[letter](extra[2].decode())
                for extra, letter in zip(extras, dict(own)[3].decode(), strict=True)}
        flows, ends = (tuple(int.from_bytes(v, "little") for n, v in own if n == number)
                       for number in (4, 5))
        name = stage[17].decode() if 17 in stage else strings[GPU_LABELS, stage[14]]
        return _Stage(STAGE, stage[1], Slice(packet[8], stage[2], "frame.gpu", name, args, 0, None,
                                             None, flows, ends, lane,
                                             strings[GPU_LABELS, stage[13]]))

    def _pair(self, events):
        stacks = collections.defaultdict(list)
        last_in_flow = {}
        submit_of, work_of = {}, collections.defaultdict(list)
        for ts, event in events:
            if event.type == STAGE:
                self.slices.append(event.slice)
                work_of[event.event_id].append(event.slice)
                if event.event_id in submit_of:
                    self.flows.append(Flow(event.event_id, submit_of[event.event_id], event.slice))
                continue
            kind, track, category, name, args, thread_time, flows, ends, value, submits = event
            stack = stacks[track]
            if kind == END:
                assert stack, f"an end at {ts} has no begin on {track}"
                span = stack.pop()
                span.dur = ts - span.ts
                span.args.update(args)
                if thread_time is not None and span.thread_ts is not None:
                    span.thread_dur = thread_time - span.thread_ts
            elif kind == COUNTER:
                self.counters.append(Sample(ts, value, args.get("gap", False), category, track))
            else:
                span = Slice(ts, None, category, name, dict(args), len(stack), thread_time, None,
                             flows, ends, track)
                if kind == BEGIN:
                    stack.append(span)
                    (self.own_work if category == "judder.work" else self.slices).append(span)
                else:
                    assert kind == INSTANT
                    span.dur = 0
                    self.instants.append(span)
                if flows or ends:
                    self._link(span, last_in_flow)
                for event_id in submits:
                    submit_of[event_id] = span
                    self.flows += [Flow(event_id, span, work) for work in work_of[event_id]]

    def _link(self, span, last_in_flow):
        for flow in span.flows:
            if flow in last_in_flow:
                self.flows.append(Flow(flow, last_in_flow[flow], span))
            last_in_flow[flow] = span
        for flow in span.flow_ends:
            if flow in last_in_flow:
                self.flows.append(Flow(flow, last_in_flow.pop(flow), span))


def assert_same_rows(what, ours, theirs):
    ours, theirs = collections.Counter(ours), collections.Counter(theirs)
    only_ours, only_theirs = list(ours - theirs), list(theirs - ours)
    assert not only_ours and not only_theirs, (
        f"{what} differ.\nOnly in the file: {only_ours[:5]}\nOnly in Perfetto: {only_theirs[:5]}")


def _holders(trace):
    """(pid, n) for the nth process to hold a pid."""
    holders, count = {None: None}, collections.Counter()
    for process in sorted(trace.processes, key=lambda process: process.ts):
        count[process.pid] += 1
        holders[process] = (process.pid, count[process.pid]) if process.pid else None
    return holders


def _thread_rows(trace, holders):
    rows = [(holders[t.process], t.tid, t.name) for t in trace.threads if t.pid]
    # Perfetto adds each process's main thread.
    has_main = {thread.process for thread in trace.threads if thread.tid == thread.pid}
    return rows + [(holders[p], p.pid, "") for p in trace.processes if p.pid and p not in has_main]


def _as_text(value):
    if isinstance(value, float):
        return f"{value:.17g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def judge(path):
    """Requires that Perfetto imports the trace cleanly, and sees what Trace does. Returns that."""
    theirs = trace_processor.import_cleanly(path)
    trace = Trace(path)
    holders = _holders(trace)

    def place(row):
        # Perfetto keeps a lane's first name.
        return holders[row.process], row.tid, row.on.first_name if row.on.kind == "lane" else ""

    def summary(row):
        return trace_processor.slice_summary(row.ts, row.dur, row.category, row.name, row.depth,
                                             row.thread_dur, row.args)

    assert_same_rows("processes", [(holders[p], p.name) for p in trace.processes if p.pid],
                     theirs.processes)
    assert_same_rows("threads", _thread_rows(trace, holders), theirs.threads)
    assert_same_rows("slices", [(place(s), summary(s))
                                for s in trace.slices + trace.instants + trace.own_work
                                if s.queue is None], theirs.slices)
    assert_same_rows("render stages", [
        (holders[s.process], s.queue, s.ts, s.dur, s.name,
         tuple(sorted((key, _as_text(value)) for key, value in s.args.items())))
        for s in trace.slices if s.queue is not None], theirs.stages)
    assert_same_rows("counters", [(holders[c.process], c.name, c.unit, c.ts, c.value, c.gap)
                                  for c in trace.counters], theirs.counters)
    assert_same_rows("flows", [(f.source.ts, f.source.name, f.target.ts, f.target.name)
                               for f in trace.flows], theirs.flows)
    for rows in zip(frame_timelines.Timelines._fields, trace.frame_timelines(),
                    frame_timelines.imported(theirs)):
        assert_same_rows(*rows)
    return trace
