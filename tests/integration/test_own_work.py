"""judder's own work, as spans in its traces."""

import subprocess

from harness.programs import JUDDER, wait_until
from harness.storage import config, fill, incidents
from harness.tracer import check_account, snapshot
from harness.traces import Trace, judge

SAVING = "saving a snapshot"


def unfinished(trace, name):
    return ["unfinished" in span.args for span in trace.own_work.where(name=name)]


def test_every_session_shows_it_outside_the_account(sandbox):
    daemon = sandbox.start_daemon(config())
    sandbox.judder("start", "narrow", "--categories", "other", "--sources", "none")
    app = fill(sandbox, 10)
    daemon.reload(config())
    first = snapshot(sandbox)
    assert unfinished(first, SAVING) == [True]
    assert first.own_work.one(name=SAVING).end == first.instants.one(name="snapshot").ts
    check_account(first, app.pid, 40)
    assert first.accounts.column("pid") == [app.pid]

    second = snapshot(sandbox, "narrow")
    assert unfinished(second, SAVING) == [False, True]
    assert unfinished(second, "reloading its config") == [False]
    assert second.own_work.where(name=SAVING)[0].ts == first.own_work.one(name=SAVING).ts

    sandbox.judder("start", "later", "--sources", "none")
    assert snapshot(sandbox, "later").own_work.column("name") == [SAVING]


def test_a_snapshot_that_another_is_still_writing_shows(sandbox):
    sandbox.start_daemon(config())
    fill(sandbox, 1).paced_spans(30_000)
    unread = sandbox.spawn(JUDDER, "snapshot", "-o", "-", stdout=subprocess.PIPE)
    unread.stdout.buffer.read(1)
    trace = snapshot(sandbox, "--last", "1ms")
    unread.kill()
    assert unfinished(trace, SAVING) == [True, True]
    judge(sandbox.directory / "snapshot.pftrace")


def test_a_recording_shows_the_snapshots_taken_during_it(sandbox):
    sandbox.start_daemon(config())
    sandbox.judder("record", "-o", "run.pftrace", "--", JUDDER, "snapshot", "default",
                   env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert unfinished(Trace(sandbox.directory / "run.pftrace"), SAVING) == [False]


def test_recovery_shows_in_the_new_session_alone(sandbox):
    daemon = sandbox.start_daemon(config())
    fill(sandbox, 10)
    daemon.kill()
    sandbox.start_daemon(config())
    recovered, = wait_until(lambda: incidents(sandbox), "the recovery")
    assert not Trace(recovered["path"]).own_work
    assert unfinished(snapshot(sandbox), "recovering a session") == [False]
