"""judder convert, on Perfetto traces that use what other writers do and ours does not."""

import zlib

import pytest

from harness.chrome_json import ChromeTrace
from harness.packets import (BEGIN, CLEARED, COUNTER, END, INSTANT, NEEDS_STATE, ON_THREAD, PROCESS,
                             THREAD, event, gpu_samples, gpu_spec, names, packet, snapshot, track)
from harness.protobuf import message as m
from harness.trace_processor import query


def convert(sandbox, *packets):
    """The JSON, and the warnings."""
    (sandbox.directory / "in.pftrace").write_bytes(b"".join(packets))
    result = sandbox.judder("convert", "in.pftrace", "-o", "-")
    return ChromeTrace(result.stdout), [line.split("in.pftrace: ")[1]
                                        for line in result.stderr.splitlines()]


def sdk_style():
    """Defaults, a clock and a thread time that count in steps, and children before parents."""
    defaults = 59, m((58, 64), (11, m(ON_THREAD, (31, 3))))
    return [
        snapshot((6, 9000), (3, 4000), (1, 10**18), primary=[(2, 6)], sequence=9),
        packet(CLEARED, defaults, (42, 1)),
        snapshot((3, 10_000), (64, 10, (3, 1), (4, 1000))),
        track(3, (5, 2), (8, m((1, 1), (4, 1000), (5, 1)))), THREAD, PROCESS,
        event(2, BEGIN, (10, 1), (22, "a"), (22, "b"), (12, 100), also=[NEEDS_STATE, names("one")]),
        packet(CLEARED, names("two"), sequence=2),
        event(18_000, INSTANT, ON_THREAD, (10, 1), also=[NEEDS_STATE], sequence=2),
        event(14_000, INSTANT, (23, "three"), also=[(58, 3)]),
        event(5, END, (12, 3)),
    ]


def test_defaults_clocks_and_sequences(sandbox):
    trace, warnings = convert(sandbox, *sdk_style())

    assert [(s.name, s.category, s.ts, s.dur, s.thread_dur, s.track) for s in trace.slices] == [
        ("one", "a,b", 17_000, 5000, 3000, "main"), ("two", "", 18_000, 0, None, "main"),
        ("three", "", 19_000, 0, None, "main")]
    assert warnings == []


def test_perfetto_reads_those_the_same(sandbox):
    trace, _ = convert(sandbox, *sdk_style())

    assert query(sandbox.directory / "in.pftrace", "select name, ts, dur, thread_dur from slice"
                 ) == [(s.name, s.ts, s.dur, s.thread_dur) for s in trace.slices]


def test_a_thread_needs_no_process_track(sandbox):
    trace, warnings = convert(sandbox, track(2, (4, m((1, 10), (2, 11)))),
                              event(5, INSTANT, ON_THREAD, (23, "tap")), PROCESS)

    assert (trace.slices.one(pid=10, tid=11).name, warnings) == ("tap", [])
    assert trace.names == {("process_name", 10, 0): "app"}


def test_counters_are_scaled_and_summed(sandbox):
    trace, warnings = convert(
        sandbox, track(7, (10, "memory"), (8, m((3, 3), (4, 1024), (5, 1)))),
        *(event(ts, COUNTER, (11, 7), (30, step)) for ts, step in ((1, 4), (2, -1))),
        event(3, COUNTER, (11, 7), (30, 2), also=[CLEARED]),
        event(4, COUNTER, (11, 7), (44, float("nan"))))

    assert [(c.args["value"], "gap" in c.event) for c in trace.counters.where(name="memory")] == [
        (4096, False), (3072, False), (2048, False), (0, True)]
    assert warnings == []


def test_plain_args_are_kept_and_made_valid(sandbox):
    args = [m((10, "pointer"), (7, 2**63)), m((10, "interned"), (17, 1)),
            m((10, "bytes"), (6, b"a\xff\0b")), m((10, "typed"), (14, m((1, 1))))]
    trace, warnings = convert(sandbox, PROCESS, THREAD, event(
        5, INSTANT, ON_THREAD, *((4, arg) for arg in args), also=[CLEARED, names("v", table=29)]))

    assert trace.slices.one().args == {"pointer": 2**63, "interned": "v", "bytes": "a??b"}
    assert warnings == ["typed args and other details of events left out: 1"]


def test_nested_args_are_flattened(sandbox):
    def nest(depth):
        return m((10, "a"), (11, nest(depth - 1))) if depth else m((10, "a"), (4, 1))

    old = m((2, "x"), (2, "list"), (3, m((6, 0.5))), (3, m((4, m((7, 1))), (4, m((8, "s"))))))
    args = [m((11, m((10, "w"), (4, 3))), (11, m((10, "ids"), (12, m((3, 7))), (12, m((6, "b"))))),
              (10, "size")), m((10, "old"), (8, old)), m((10, "json"), (9, "[1]")), nest(16),
            nest(17)]
    trace, warnings = convert(sandbox, PROCESS, THREAD,
                              event(5, INSTANT, ON_THREAD, *((4, arg) for arg in args)))

    assert trace.slices.one().args == {
        "size.w": 3, "size.ids[0]": 7, "size.ids[1]": "b", "old.x": 0.5, "old.list[0]": True,
        "old.list[1]": "s", "json": "[1]", ".".join("a" * 17): 1}
    assert warnings == ["typed args and other details of events left out: 1"]


def loose_events():
    return [
        event(1, INSTANT, (23, "no thread yet")),
        event(2, BEGIN, (11, 5), (23, "early"), (4, m((10, "k"), (6, "v")))),
        packet(CLEARED), PROCESS, THREAD,
        event(3, INSTANT, (23, "the writer's")),
        event(4, INSTANT, (11, 0), (23, "default")),
        event(5, INSTANT, (11, 6), (23, "never")),
        track(5, (5, 1), (2, "late")),
        event(9, END, (11, 5)),
        event(20, END, (11, 5), sequence=2),
        event(10, BEGIN, (11, 5), (23, "ended elsewhere")),
    ]


def test_events_find_a_track_without_an_earlier_descriptor(sandbox):
    trace, warnings = convert(sandbox, *loose_events())

    assert [(s.name, s.dur, s.pid, s.track, s.args) for s in trace.slices] == [
        ("no thread yet", 0, 0, "Default Track", {}), ("early", 7, 10, "late", {"k": "v"}),
        ("the writer's", 0, 10, "main", {}), ("default", 0, 0, "Default Track", {}),
        ("never", 0, 0, None, {}), ("ended elsewhere", 10, 10, "late", {})]
    assert warnings == ["tracks read as machine-wide for having no descriptor: 1"]


def legacy(ts, phase, name="", *fields, outer=()):
    return packet(*([(8, ts)] if ts else []),
                  (11, m(*([(22, "gpu"), (23, name)] if name else []),
                         (6, m((2, ord(phase)), *fields)), *outer)))


def legacy_events():
    return [
        packet(CLEARED), packet((43, m((1, 10), (6, "browser")))),
        packet((44, m((1, 10), (2, 11), (6, 100), (7, 50)))),
        legacy(0, "B", "task", outer=[(1, 5), (2, 1)]),
        legacy(0, "E", outer=[(1, 10), (2, 4)]),
        legacy(0, "X", "child", (3, 2), (4, 1), outer=[(16, 201), (17, 70)]),
        legacy(0, "X", "parent", (3, 9), (4, 6), outer=[(16, 200), (17, 60)]),
        legacy(300_000, "b", "one", (10, 1)), legacy(301_000, "b", "two", (10, 2)),
        legacy(302_000, "e", "one", (10, 1)), legacy(305_000, "e", "two", (10, 2)),
        legacy(400_000, "S", "old", (6, 1)), legacy(407_000, "F", "old", (6, 1)),
        legacy(500_000, "I", "elsewhere", (19, 12)), legacy(501_000, "I", "everywhere", (14, 1)),
        legacy(600_000, "M", "thread_name", outer=[(4, m((10, "name"), (6, "main")))]),
        legacy(700_000, "C", "memory", outer=[(4, m((10, "used"), (4, 3))),
                                              (4, m((10, "value"), (5, 0.5)))]),
    ]


def test_legacy_events(sandbox):
    trace, warnings = convert(sandbox, *legacy_events())

    assert [(s.name, s.ts // 1000, s.dur, s.thread_dur, s.pid, s.tid if s.tid < 10**9 else None)
            for s in trace.slices] == [
        ("task", 105, 10_000, 4000, 10, 11), ("parent", 200, 9000, 6000, 10, 11),
        ("child", 201, 2000, 1000, 10, 11), ("one", 300, 2000, None, 10, None),
        ("two", 301, 4000, None, 10, None), ("old", 400, 7000, None, 10, None),
        ("elsewhere", 500, 0, None, 10, 12), ("everywhere", 501, 0, None, 0, None)]
    assert [(c.pid, c.name, c.args["value"]) for c in trace.counters] == [
        (10, "memory used", 3), (10, "memory", 0.5)]
    assert (trace.names["process_name", 10, 0], trace.names["thread_name", 10, 11]) == (
        "browser", "main")
    assert warnings == []


@pytest.mark.parametrize("packets", [loose_events, legacy_events])
def test_perfetto_places_such_events_the_same(sandbox, packets):
    trace, _ = convert(sandbox, *packets())

    assert query(sandbox.directory / "in.pftrace", """
        select slice.name, ts, dur, thread_dur, tid from slice left join thread_track on
        track_id = thread_track.id left join thread using (utid) order by ts""") == [
        (s.name, s.ts, s.dur, s.thread_dur, s.tid if s.tid < 10**9 else None) for s in trace.slices]


def gpu_counters():
    inline = 1, m(gpu_spec(1, "busy", (7, 37)), gpu_spec(2, "heat", (7, 34), (11, 2)))
    interned = 12, m((47, m((1, 4), (2, m(gpu_spec(1, "read", (7, 7), (8, 22)))), (3, 1))))
    return [
        packet((52, m(inline))),
        gpu_samples(100, {1: 99, 2: 40}), gpu_samples(200, {1: 12.5, 2: 41}),
        gpu_samples(500, {1: 0}), gpu_samples(600, {1: 80}),
        gpu_samples(150, {1: 5}, (4, 4), also=[CLEARED, interned], sequence=2),
        gpu_samples(250, {1: 6}, (4, 4), also=[NEEDS_STATE], sequence=2),
    ]


def samples(trace):
    return sorted((c.name, c.ts, c.event.get("unit"), None if "gap" in c.event else c.args["value"])
                  for c in trace.counters)


def test_gpu_counters_lie_over_the_interval_before_each_sample(sandbox):
    trace, warnings = convert(sandbox, *gpu_counters())

    assert samples(trace) == [
        ("busy", 100, "%", 12.5), ("busy", 200, "%", 0), ("busy", 500, "%", 80),
        ("busy", 600, "%", None), ("heat", 100, "C", 40), ("heat", 200, "C", 41),
        ("read (GPU 1)", 150, "bytes/s", 6), ("read (GPU 1)", 250, "bytes/s", None)]
    assert warnings == []


def test_perfetto_draws_gpu_counters_there_too(sandbox):
    trace, _ = convert(sandbox, *gpu_counters())

    assert query(sandbox.directory / "in.pftrace", """
        select name, ts, value from counter join gpu_counter_track t on track_id = t.id
        order by 1, 2""") == [(name.split()[0], ts, value or 0)
                              for name, ts, _, value in samples(trace)]


def test_two_gpus_may_use_one_id_and_name(sandbox):
    descriptor = 1, m(gpu_spec(1, "busy"))
    trace, _ = convert(sandbox, *(gpu_samples(ts, {1: ts + gpu}, descriptor, (3, gpu))
                                  for ts in (10, 20) for gpu in (0, 1)))

    assert samples(trace) == [("busy", 10, None, 20), ("busy", 20, None, None),
                              ("busy (GPU 1)", 10, None, 21), ("busy (GPU 1)", 20, None, None)]


def test_compressed_packets_read_as_plain_ones(sandbox):
    packets = sdk_style() + [event(1, INSTANT, (23, f"tap {n}")) for n in range(20_000)]
    plain, _ = convert(sandbox, *packets)
    packed, warnings = convert(sandbox, *(packet((50, zlib.compress(b"".join(part))), sequence=0)
                                          for part in (packets[:5], packets[5:])))

    assert (packed.events, len(packed.slices), warnings) == (plain.events, 20_003, [])


def test_lost_packets_take_their_state_with_them(sandbox):
    def named(ts, *also):
        return event(ts, INSTANT, ON_THREAD, (10, 1), also=also)

    trace, warnings = convert(sandbox, PROCESS, THREAD, named(1, CLEARED, names("old")),
                              named(2, NEEDS_STATE, (42, 1)), named(3, CLEARED),
                              named(4, NEEDS_STATE, names("new")))

    assert [(s.ts, s.name) for s in trace.slices] == [(1, "old"), (3, "(unknown)"), (4, "new")]
    assert len(warnings) == 3


@pytest.mark.parametrize("packets, warning, kept", [
    ([packet((1, m((1, 0))))], "no track event", 0),
    ([event(5, INSTANT, ON_THREAD, also=[(98, 7)])], "of this machine", 0),
    ([packet((133, b"(\xb5/\xfd"))], "zstd", 0),
    ([packet((50, zlib.compress(event(5, INSTANT, ON_THREAD) * 2, 0)[:-6]))], "damaged", 1),
    ([packet((50, b"no zlib"))], "damaged", 0),
    ([gpu_samples(5, {1: 1})], "no declared track", 0),
    ([gpu_samples(5, {1: 1}, (1, m(gpu_spec(1, "busy")))), gpu_samples(4, {1: 1})], "order", 0),
    ([packet((8, 5), (11, m(ON_THREAD, (6, m((2, ord("X")))))))], "incomplete", 0),
    ([legacy(5, "O")], "unknown kind", 0),
    ([event(5, INSTANT, ON_THREAD, also=[(58, 3)])], "known clock", 0),
    ([event(5, INSTANT, (11, 99))], "no descriptor", 1),
    ([event(5, COUNTER, ON_THREAD, (30, 1))], "no declared track", 0),
    ([track(2, (2, "lane"))], "contradicting", 0),
    ([packet((8, 5), (11, b"\x48\x03\x58\x02\x22\x7f"))], "malformed", 0),
    ([track(5, (2, "lane")), event(5, END, (11, 5))], "having no begin", 0),
    ([track(5, (5, 6)), track(6, (5, 5)), event(5, INSTANT, (11, 5))], "no declared parent", 1),
    ([snapshot((6, 0), (3, 0)), snapshot((6, 10**10), (3, 10)),
      event(5, INSTANT, ON_THREAD, also=[(58, 3)])], "clock jumped", 1),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_read_is_counted(sandbox, packets, warning, kept):
    trace, warnings = convert(sandbox, PROCESS, THREAD, *packets,
                              event(9, INSTANT, ON_THREAD, (23, "after")))

    assert len(trace.slices) == kept + 1 and trace.slices.one(name="after").ts == 9
    assert len(warnings) == 1 and warning in warnings[0] and warnings[0].endswith(": 1")


@pytest.mark.parametrize("inside, complaint", [
    (lambda: packet((50, zlib.compress(PROCESS))), "within another"),
    (lambda: packet((900, bytes(50_000))) * 1000, "over 200 times their size"),
], ids=["nested", "expanding"])
def test_abuse_of_compression_is_refused(sandbox, inside, complaint):
    (sandbox.directory / "in.pftrace").write_bytes(PROCESS + packet((50, zlib.compress(inside()))))

    assert complaint in sandbox.judder("convert", "in.pftrace", "-o", "a.json", status=1).stderr


def test_endless_state_is_refused(sandbox):
    (sandbox.directory / "in.pftrace").write_bytes(
        PROCESS + packet((11, b"\xa0\x02\x01" * 17_000_000), (8, 5)))

    assert "256 MiB" in sandbox.judder("convert", "in.pftrace", "-o", "-", status=1).stderr
