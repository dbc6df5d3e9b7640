"""Holds a trace's events and accounts to the producers' own counts."""

import collections
from typing import Iterator, Optional

from harness.traces import Slice, Trace
from soak.apps import FRAMES, NO_CALLS, STEADY, TRIGGERS, Tallies

EARLIER = "(earlier producers)"
LOSSES = ("dropped", "overwritten", "unmatched", "trimmed")
CALLS_PER_FRAME = 3
# Only a burst fills a buffer, which keeps about 60 of its 180 events even if nothing is drained.
# This leaves room for several bursts, and seconds of other events, behind those.
LOST_PER_BURST_EVENT_KEPT = 15

Number = Optional[tuple[int, int]]  # writer, n; None for an end whose begin, with the n, is gone


def _of_span(span: Slice) -> Iterator[Number]:
    if span.category == "frame":
        writer, n = FRAMES, CALLS_PER_FRAME * (span.args["frame"] - 1)
    elif "n" in span.args:
        writer, n = span.args["writer"], span.args["n"]
    else:
        yield None
        return
    if "judder_restored" not in span.args:
        yield writer, n
    if span.dur is not None and "judder_cut" not in span.args:
        yield writer, n + 1


def numbers_in(trace: Trace) -> dict[str, list[Number]]:
    """Every event of the apps', by process name."""
    found: dict[str, list[Number]] = collections.defaultdict(list)
    for span in trace.slices:
        if span.category in ("soak", "frame"):
            found[span.process.name] += _of_span(span)
    for mark in trace.instants:
        if mark.category == "soak":
            found[mark.process.name].append((mark.args["writer"], mark.args["n"]))
        elif mark.category == "frame":
            found[mark.process.name].append((FRAMES, CALLS_PER_FRAME * mark.args["frame"] - 1))
        elif mark.category == "judder.trigger" and mark.pid:
            found[mark.process.name].append((TRIGGERS, int(mark.name)))
    for sample in trace.counters.where(category="soak"):
        found[sample.process.name].append((STEADY, int(sample.value)))
    return found


def check_trace(trace: Trace, before: Tallies, after: Tallies) -> collections.Counter[str]:
    """
    For any trace: each event in it was written between the two tallies and is there once, and each
    account adds up to them. Returns the sums of the apps' accounts.
    """
    found = numbers_in(trace)
    samples = trace.counters.where(category="soak")
    at_start = {sample.process.name for sample in samples if sample.ts == samples[0].ts}
    sums: collections.Counter[str] = collections.Counter()
    for account in trace.accounts:
        name = account.process
        if not account.pid and name != EARLIER:
            continue
        numbers = found.pop(name, [])
        for (writer, n), count in collections.Counter(filter(None, numbers)).items():
            assert count == 1, f"event {n} of {name}'s writer {writer} is there {count} times"
            assert before.get(name, NO_CALLS)[writer].returned <= n < after[name][writer].begun, \
                f"{name}'s writer {writer} wrote no event {n} in that time"
        # A trimmed trace starts by repeating each level, which is no event.
        n_repeats_max = account.trimmed > 0 and name in at_start
        assert 0 <= len(numbers) - account.kept <= n_repeats_max, \
            f"the trace has {len(numbers)} events for {account}"
        assert account.written == account.kept + sum(getattr(account, loss) for loss in LOSSES), \
            f"{account} does not add up"
        sums.update({key: getattr(account, key) for key in ("written", "kept", *LOSSES)})
    assert not found, f"{sorted(found)} have events, but no account"
    return sums


def _check_cause_of_loss(trace: Trace, name: str, missing: list[tuple[int, int]]) -> None:
    """A passing thread may find no buffer while judderd is stalled, so it is left out."""
    by_writer = collections.Counter(writer for writer, _ in missing)
    n_burst = sum(mark.process.name == name for mark in trace.instants.where(name="burst"))
    for writer, most in [(FRAMES, 0), (TRIGGERS, 0), (STEADY, LOST_PER_BURST_EVENT_KEPT * n_burst)]:
        assert by_writer[writer] <= most, (f"{name}'s writer {writer} lost {by_writer[writer]} "
                                           f"events, and a full buffer explains {most}")


def check_whole_stream(trace: Trace, before: Tallies, after: Tallies) -> collections.Counter[str]:
    """
    For a stream that saw all that happened between the tallies: as many numbers are missing as were
    counted as lost, and no more than full buffers explain. Only a call that a SIGKILL cut short may
    or may not have written its event.
    """
    sums = check_trace(trace, before, after)
    found = numbers_in(trace)
    lost = collections.Counter({account.process: account.written - account.kept
                                for account in trace.accounts})
    for name, tallies in after.items():
        numbers = set(found[name])
        missing = [(writer, n) for writer, tally in enumerate(tallies)
                   for n in range(before.get(name, NO_CALLS)[writer].returned, tally.returned)
                   if (writer, n) not in numbers]
        unsure = sum(tally.begun > tally.returned and (writer, tally.returned) not in numbers
                     for writer, tally in enumerate(tallies))
        n_missing = len(missing) - found[name].count(None)
        assert n_missing <= lost[name] <= n_missing + unsure, (
            f"{n_missing} of {name}'s events are missing and {lost[name]} are counted as lost; "
            f"as (writer, n), the first are {missing[:5]}")
        if missing:
            _check_cause_of_loss(trace, name, missing)
        sums["cut short"] += unsure
    return sums
