"""One short round of the soak, and proof that its checks can fail."""

import copy
from typing import Iterator

import pytest

from harness.programs import new_sandbox
from harness.traces import Rows, Trace
from soak import accounting, footprint, snapshots
from soak.apps import FRAMES, NO_CALLS, STEADY, Tally
from soak.rounds import Soak


@pytest.fixture(scope="module")
def soak() -> Iterator[Soak]:
    with new_sandbox() as sandbox:
        soak = Soak(sandbox, seed=1, max_steps=6)
        soak.run_round(pause=0.01)
        soak.check_end()
        yield soak


@pytest.fixture(scope="module")
def witness(soak: Soak) -> Trace:
    return Trace(soak.sandbox.directory / "witness.pftrace")


@pytest.mark.threads
def test_every_event_is_in_a_trace_or_counted(soak: Soak, witness: Trace) -> None:
    assert accounting.check_whole_stream(witness, {}, soak.tallies)["kept"] > 0


def test_an_event_that_judder_never_saw_is_noticed(soak: Soak, witness: Trace) -> None:
    tallies = copy.deepcopy(soak.tallies)
    calls = tallies["app1"][STEADY].returned + 1
    tallies["app1"][STEADY] = Tally(calls, calls)
    with pytest.raises(AssertionError, match="of app1's events are missing"):
        accounting.check_whole_stream(witness, {}, tallies)


def test_an_event_that_is_there_twice_is_noticed(soak: Soak, witness: Trace) -> None:
    damaged = copy.copy(witness)
    damaged.instants = Rows([*witness.instants, witness.instants.where(name="presented")[0]])
    with pytest.raises(AssertionError, match="is there 2 times"):
        accounting.check_whole_stream(damaged, {}, soak.tallies)


@pytest.mark.parametrize("writer, n_lost", [(FRAMES, 1), (STEADY, 10_000)])
def test_a_counted_loss_that_no_burst_explains_is_noticed(soak: Soak, witness: Trace, writer: int,
                                                          n_lost: int) -> None:
    tallies, damaged = copy.deepcopy(soak.tallies), copy.copy(witness)
    calls = tallies["app1"][writer].returned + n_lost
    tallies["app1"][writer] = Tally(calls, calls)
    damaged.accounts = copy.deepcopy(witness.accounts)
    account = damaged.accounts.one(process="app1")
    account.written += n_lost
    account.dropped += n_lost
    with pytest.raises(AssertionError, match="a full buffer explains"):
        accounting.check_whole_stream(damaged, {}, tallies)


def test_a_saved_snapshot_with_an_event_that_no_app_wrote_is_noticed(soak: Soak) -> None:
    assert soak.snapshots.read.total() > 0
    tallies = dict.fromkeys(soak.tallies, NO_CALLS)
    with pytest.raises(AssertionError, match=r"\.pftrace: .* wrote no event"):
        snapshots.Snapshots(soak.sandbox).check_new(tallies)


def test_only_a_full_budget_excuses_a_failed_save() -> None:
    full = "the snapshot was not saved: disk_budget (2M) is taken by snapshots that matter more\n"
    snapshots.check_failed_saves(full, 1)
    with pytest.raises(AssertionError, match="the log tells of 1"):
        snapshots.check_failed_saves(full, 2)
    with pytest.raises(AssertionError, match="Input/output"):
        snapshots.check_failed_saves("the snapshot was not saved: Input/output error\n" + full, 2)


def test_a_run_without_triggers_proves_too_little(soak: Soak) -> None:
    quiet = copy.copy(soak)
    quiet.snapshots = snapshots.Snapshots(soak.sandbox)
    with pytest.raises(AssertionError, match="no 'crash' snapshots"):
        quiet.check_proof()


def test_a_leak_is_told_from_a_warm_up_and_a_peak(soak: Soak) -> None:
    def history(*extra: int) -> list[footprint.Footprint]:
        return [{**soak.footprints["judderd"][0], "descriptors": 20 + n} for n in extra]

    assert footprint.growths(history(0, 1, 2, 2, 2, 2, 9, 2)) == []
    assert footprint.growths(history(2, 2, 2, 2, 2, 3, 3, 3)) == ["descriptors grew from 22 to 23"]
