"""The budgets, and disks that are full, read-only or failing."""

import os
import shutil
import subprocess

import pytest

from harness.programs import JUDDER, TIMEOUT, wait_until
from harness.storage import (AT_ONCE, SmallDisk, config, contents, cost, fill, fire, incidents,
                             save, storage)
from harness.tracer import snapshot
from harness.traces import Trace

TAP = "[trigger tap]\n" + AT_ONCE
K = 1024


@pytest.fixture
def directory(sandbox):
    return sandbox.state / "snapshots"


def test_the_disk_budget_keeps_the_first_the_worst_and_the_latest(sandbox, directory):
    triggers = "[trigger leak]\nwhen = counter textures > 10\n" + AT_ONCE
    sandbox.start_daemon(config(triggers, disk_budget="16K"))
    app = fill(sandbox, 1)
    for count, level in enumerate([30, 20, 90, 40, 50, 60, 20], 1):
        app.level(level)
        wait_until(lambda: app.flush() or storage(sandbox)["saved"] == count, "a snapshot")
        app.level(0)
        app.flush()
        assert cost(directory.iterdir()) <= 16 * K
    assert [i["severity"] for i in incidents(sandbox)] == [3, 9, 6, 2]
    assert (storage(sandbox)["used_bytes"], storage(sandbox)["evicted"]) == (16 * K, 3)
    assert "16 KiB of 16 KiB, by 4 snapshots" in sandbox.judder("status").stdout.replace(".0", "")


def test_made_up_names_do_not_push_out_a_configured_trigger(sandbox):
    sandbox.start_daemon(config(TAP + "[trigger *]\n" + AT_ONCE, disk_budget="12K"))
    for name in "tap", "a", "b", "c", "d":
        fire(sandbox, name)
    assert [i["trigger"] for i in incidents(sandbox)] == ["tap", "a", "d"]


def test_an_app_that_makes_up_names_evicts_its_own_and_not_a_persons(sandbox):
    sandbox.start_daemon(config("[trigger *]\n" + AT_ONCE, disk_budget="16K"))
    save(sandbox, "--note", "the map froze")
    app = fill(sandbox, 1)
    for count, name in enumerate("abcde", 2):
        app.trigger(name)
        app.flush()
        wait_until(lambda: storage(sandbox)["saved"] == count, "a snapshot")
    kept = incidents(sandbox)
    assert [i["trigger"] for i in kept] == [None, "a", "d", "e"]
    assert Trace(kept[-1]["path"]).attributes["judder.uid"] == os.getuid()


def test_only_what_judderd_wrote_is_counted_and_evicted(sandbox, directory):
    daemon = sandbox.start_daemon(config(disk_budget="8K"))
    first = save(sandbox)
    shutil.copy(first, directory / "default-20200101T000000.000Z.pftrace")
    save(sandbox).rename(directory / "keep.pftrace")
    sandbox.judder("snapshot", "-o", directory / "mine.pftrace")
    (directory / "default-20200102T000000.000Z.pftrace").write_bytes(bytes(100 * K))
    (directory / "empty.pftrace").touch()
    (directory / "notes.tmp").write_text("mine")
    (directory / "default-20200103T000000.000Z.pftrace").symlink_to("mine.pftrace")
    theirs = {name: data for name, data in contents(directory).items() if name != first.name}
    os.mkfifo(directory / "fifo.pftrace")

    daemon.stop()
    sandbox.start_daemon(config(disk_budget="8K"))
    latest = [save(sandbox) for _ in range(3)][1:]
    assert [i["path"] for i in incidents(sandbox)] == [str(path) for path in latest]
    for path in *latest, directory / "fifo.pftrace":
        path.unlink()
    assert contents(directory) == theirs
    wait_until(lambda: storage(sandbox)["used_bytes"] == 0, "the status to follow")
    shutil.rmtree(sandbox.state)
    assert save(sandbox).exists()


def test_an_earlier_releases_files_are_listed_and_outside_the_budget(sandbox, directory):
    daemon = sandbox.start_daemon(config())
    directory.mkdir(parents=True)
    old = [directory / f"my-app-2026010{day}T120000.123Z.pftrace" for day in (1, 2, 3)]
    for path in old:
        sandbox.judder("snapshot", "-o", path)
    before = contents(directory)
    daemon.stop()

    daemon = sandbox.start_daemon(config(TAP, disk_budget="8K"))
    assert [(i["session"], i["time"], i["kind"]) for i in incidents(sandbox)] == [
        ("my-app", f"2026-01-0{day}T12:00:00Z", "manual") for day in (1, 2, 3)]
    assert fire(sandbox, "tap")["saved"] == 1
    for _ in range(2):
        save(sandbox)
    assert daemon.reload(config(disk_budget="4K")) is None
    wait_until(lambda: storage(sandbox)["evicted"] == 2, "the eviction")
    assert before.items() < contents(directory).items()
    assert storage(sandbox).items() >= {"files": 1, "used_bytes": 4 * K, "unlabelled_files": 3,
                                        "unlabelled_bytes": 12 * K}.items()
    assert "3 snapshots with no label" in sandbox.judder("status").stdout
    sandbox.judder("report", incidents(sandbox)[0]["path"])


def test_a_snapshot_over_the_whole_budget_evicts_nothing(sandbox, directory):
    sandbox.start_daemon(config(disk_budget="12K"))
    save(sandbox)
    before = contents(directory)
    fill(sandbox)
    assert "larger than disk_budget (12" in sandbox.judder("snapshot", status=1).stderr
    assert contents(directory) == before
    assert "larger than disk_budget" in sandbox.judder("status").stdout


def test_a_reload_applies_a_smaller_budget_but_not_0_or_a_forgotten_unit(sandbox, directory):
    daemon = sandbox.start_daemon(config(disk_budget=0))
    paths = [save(sandbox, *args) for args in (["--note", "keep"], [], [])]
    assert "of no limit" in sandbox.judder("status").stdout
    for budget in 0, 200:
        assert daemon.reload(config(disk_budget=budget)) is None
        # The list is read after any trimming.
        assert len(incidents(sandbox)) == 3
    assert "give it a unit" in daemon.log()
    assert daemon.reload(config(disk_budget="8K")) is None
    assert [i["path"] for i in incidents(sandbox)] == [str(paths[0]), str(paths[2])]
    assert set(directory.iterdir()) == {paths[0], paths[2]}


def test_the_daily_budget_outlasts_a_kill_and_refuses_no_person(sandbox, directory):
    text = config(TAP + "[trigger *]\n" + AT_ONCE, daily_write_budget="8K")
    daemon = sandbox.start_daemon(text)
    assert [fire(sandbox, "tap")["saved"] for _ in range(3)] == [1, 2, 2]
    assert "daily_write_budget (8" in storage(sandbox)["last_failure"]
    assert "daily_write_budget" in daemon.log()
    daemon.kill()
    shutil.rmtree(directory)
    sandbox.start_daemon(text)
    assert "daily_write_budget" in sandbox.judder("trigger", "other").stdout
    wait_until(lambda: storage(sandbox)["failing"], "the refusal")
    path = save(sandbox)
    assert list(directory.iterdir()) == [path]
    assert storage(sandbox)["written_today_bytes"] == 12 * K


def save_at_once(sandbox, count):
    clients = [sandbox.spawn(JUDDER, "snapshot", stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL) for _ in range(count)]
    return [client.wait(TIMEOUT) for client in clients]


def test_snapshots_at_once_share_one_budget(sandbox, directory):
    sandbox.start_daemon(config(disk_budget="400K"))
    fill(sandbox, 6000)
    assert save_at_once(sandbox, 8) == 8 * [0]
    kept = list(directory.iterdir())
    assert 400 * K - 2 * cost(kept[:1]) < cost(kept) <= 400 * K and len(kept) < 8


def test_nothing_is_written_while_nothing_happens(sandbox):
    def times():
        return {path: path.stat().st_ctime_ns for path in sandbox.state.rglob("*")}

    def idle():
        daemon = sandbox.start_daemon(config(TAP))
        fill(sandbox, 10).exit()
        incidents(sandbox)
        sandbox.status()
        daemon.stop()

    idle()
    assert not sandbox.state.exists()
    daemon = sandbox.start_daemon(config(TAP))
    fire(sandbox, "tap")
    daemon.stop()
    before = times()
    idle()
    assert times() == before


def test_a_full_disk_fails_that_snapshot_alone(sandbox):
    disk = SmallDisk(sandbox, "1m", config(TAP))
    app = fill(sandbox)
    size = cost([disk.snapshots / save(sandbox).name])
    before = contents(disk.snapshots)
    for left in 0, size // 8192 * 4096:
        disk.leave(left)
        assert "free some space" in sandbox.judder("snapshot", status=1).stderr
        assert (contents(disk.snapshots), disk.free()) == (before, left)
    assert "free some space" in fire(sandbox, "tap")["last_failure"]
    assert contents(disk.snapshots) == before
    assert "the last snapshot failed" in " ".join(
        sandbox.judder("doctor", status=None).stdout.split())

    app.spans(1)
    (disk.root / "filler").unlink()
    assert len(Trace(disk.snapshots / save(sandbox).name).slices) == 4002
    assert not storage(sandbox)["failing"]


def test_a_read_only_disk_fails_that_snapshot_alone(sandbox):
    disk = SmallDisk(sandbox, "1m", config(TAP))
    app = fill(sandbox)
    save(sandbox)
    before = contents(disk.snapshots)
    disk.remount("ro")
    assert "Read-only file system" in sandbox.judder("snapshot", status=1).stderr
    assert "Read-only file system" in fire(sandbox, "tap")["last_failure"]
    assert contents(disk.snapshots) == before and len(incidents(sandbox)) == 1
    app.spans(1)
    assert len(snapshot(sandbox).slices) == 4002
    disk.remount("rw")
    assert (disk.snapshots / save(sandbox).name).exists()


@pytest.mark.parametrize("floor", [0, 16 * K, 256 * K])
def test_a_small_disk_keeps_its_floor_and_goes_on_saving(sandbox, floor):
    disk = SmallDisk(sandbox, "512k", config(min_free_space=floor))
    fill(sandbox, 4000)
    for _ in range(16):
        assert (disk.snapshots / save(sandbox).name).exists() and disk.free() >= floor
    assert storage(sandbox)["evicted"] > 0 and storage(sandbox)["files"] >= 2
    assert 0 in save_at_once(sandbox, 2) and disk.free() >= floor


def test_what_others_take_from_the_floor_costs_no_first_incident(sandbox):
    disk = SmallDisk(sandbox, "1m", config("[trigger *]\n" + AT_ONCE, min_free_space="64K"))
    for name in "abc":
        fire(sandbox, name)
    for _ in range(3):
        save(sandbox)
    before = contents(disk.snapshots)
    for left in 20 * K, 48 * K:
        disk.leave(left)
        assert "min_free_space is 64" in sandbox.judder("snapshot", status=1).stderr
        assert contents(disk.snapshots) == before
    disk.leave(56 * K)
    save(sandbox)
    assert [i["trigger"] for i in incidents(sandbox)] == ["a", "b", "c", None]
    assert disk.free() == 64 * K
