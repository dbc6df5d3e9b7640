"""judder convert, on Perfetto traces that use what other writers do and ours does not."""

import zlib

import pytest

from harness.chrome_json import ChromeTrace
from harness.protobuf import message as m
from harness.trace_processor import query

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = (13, 1), (13, 2)


def packet(*fields, sequence=1):
    return m((1, m((10, sequence), *fields)))


def track(uuid, *fields, **options):
    return packet((60, m((1, uuid), *fields)), **options)


def event(ts, kind, *fields, also=(), **options):
    return packet((8, ts), (11, m((9, kind), *fields)), *also, **options)


def names(*texts, table=2):
    return 12, m(*((table, m((1, iid), (2, text))) for iid, text in enumerate(texts, 1)))


def snapshot(*clocks, primary=(), **options):
    return packet((6, m(*((1, m((1, clock), (2, ts), *more)) for clock, ts, *more in clocks),
                        *primary)), **options)


PROCESS = track(1, (3, m((1, 10), (6, "app"))))
THREAD = track(2, (5, 1), (4, m((1, 10), (2, 11), (5, "main"))))
ON_THREAD = 11, 2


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
            m((10, "bytes"), (6, b"a\xff\0b")), m((10, "nested"), (11, m((10, "x"), (4, 1))))]
    trace, warnings = convert(sandbox, PROCESS, THREAD, event(
        5, INSTANT, ON_THREAD, *((4, arg) for arg in args), also=[CLEARED, names("v", table=29)]))

    assert trace.slices.one().args == {"pointer": 2**63, "interned": "v", "bytes": "a??b"}
    assert warnings == ["nested args and other details of events left out: 1"]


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
    ([packet((50, zlib.compress(event(5, INSTANT, ON_THREAD))))], "compressed", 0),
    ([packet((8, 5), (11, m(ON_THREAD, (6, m((2, ord("X")))))))], "legacy", 0),
    ([event(5, INSTANT, ON_THREAD, (16, 7))], "legacy", 0),
    ([event(5, INSTANT, ON_THREAD, also=[(58, 3)])], "known clock", 0),
    ([event(5, INSTANT, (11, 99))], "no declared track", 0),
    ([event(5, COUNTER, ON_THREAD, (30, 1))], "no declared track", 0),
    ([track(2, (2, "lane"))], "contradicting", 0),
    ([packet((8, 5), (11, b"\x48\x03\x58\x02\x22\x7f"))], "malformed", 0),
    ([track(5, (2, "lane")), event(5, END, (11, 5))], "before any begin", 0),
    ([track(5, (5, 6)), track(6, (5, 5)), event(5, INSTANT, (11, 5))], "no declared parent", 1),
    ([snapshot((6, 0), (3, 0)), snapshot((6, 10**10), (3, 10)),
      event(5, INSTANT, ON_THREAD, also=[(58, 3)])], "clock jumped", 1),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_read_is_counted(sandbox, packets, warning, kept):
    trace, warnings = convert(sandbox, PROCESS, THREAD, *packets,
                              event(9, INSTANT, ON_THREAD, (23, "after")))

    assert len(trace.slices) == kept + 1 and trace.slices.one(name="after").ts == 9
    assert len(warnings) == 1 and warning in warnings[0] and warnings[0].endswith(": 1")


def test_endless_state_is_refused(sandbox):
    (sandbox.directory / "in.pftrace").write_bytes(
        PROCESS + packet((11, b"\xa0\x02\x01" * 17_000_000), (8, 5)))

    assert "256 MiB" in sandbox.judder("convert", "in.pftrace", "-o", "-", status=1).stderr
