"""start, stop, snapshot and status."""

import json
import pathlib
import re
import shutil
import signal
import time

import pytest

from harness import cli
from harness.programs import SOURCE, wait_until
from harness.tracer import PROGRAMS

COMMANDS = [["status"], ["start", "a"], ["stop", "default"], ["snapshot"],
            ["snapshot", "-o", "out.pftrace"], ["stop", "default", "-o", "out.pftrace"]]


def session_names(sandbox):
    return sorted(session["name"] for session in sandbox.status()["sessions"])


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_start_passes_its_options_on(sandbox, daemon):
    sandbox.judder("start", "a", "--categories", "gfx,-frame", "--buffer=1M", "--sources", "none")
    session = sandbox.session("a")
    assert (session["categories"], session["buffer_bytes"]) == ("gfx,-frame", 1 << 20)
    assert (session["sources"], session["stream"]) == ([], False)
    sandbox.judder("start", "b")
    assert sandbox.session("b")["buffer_bytes"] == 8 << 20


def test_the_daemons_refusals_are_shown(sandbox, daemon):
    assert "default" in sandbox.judder("start", "default", status=1).stderr
    assert "absent" in sandbox.judder("stop", "absent", status=1).stderr
    assert "absent" in sandbox.judder("snapshot", "absent", "-o", "a.pftrace", status=1).stderr
    assert cli.traces(sandbox) == []


def test_stop_saves_and_ends_the_session(sandbox, daemon):
    sandbox.judder("start", "a")
    pid = cli.draw_alone(sandbox, 30)
    result = sandbox.judder("stop", "a", "-o", "a.pftrace")
    assert f"draw_frames (pid {pid}): 30 frames" in result.stderr
    assert cli.frames_in(sandbox.directory / "a.pftrace") == 30
    assert session_names(sandbox) == ["default"]
    sandbox.judder("stop", "default")
    assert "no sessions" in sandbox.judder("status").stdout


@pytest.mark.parametrize("output, options, message", [
    ("/dev/full", {}, "No space left on device; free some space"),
    ("old.pftrace", {"preexec_fn": cli.limit_file_size}, "File too large; raise the limit"),
    ("absent/a.pftrace", {}, "create its directory"),
    (".", {}, "Is a directory"),
])
def test_a_failed_stop_loses_nothing(sandbox, daemon, output, options, message):
    old = sandbox.directory / "old.pftrace"
    old.write_text("old")
    cli.draw_alone(sandbox, 500)
    assert message in sandbox.judder("stop", "default", "-o", output, status=1, **options).stderr
    assert cli.traces(sandbox) == ["old.pftrace"] and old.read_text() == "old"
    sandbox.judder("stop", "default", "-o", old)
    assert cli.frames_in(old) == 500


def test_snapshot_prints_where_the_daemon_saved_it(sandbox, daemon):
    cli.draw_alone(sandbox, 7)
    path = pathlib.Path(sandbox.judder("snapshot").stdout.removesuffix("\n"))
    assert path.parent == sandbox.state / "snapshots"
    assert cli.frames_in(path) == 7


@pytest.mark.parametrize("args", [[], ["-o", 'a "b".pftrace']])
def test_snapshot_json(sandbox, daemon, args):
    pid = cli.draw_alone(sandbox, 7)
    summary = json.loads(sandbox.judder("snapshot", "--json", *args).stdout)
    assert (summary["session"], summary["frames"]) == ("default", 7)
    assert summary["bytes"] == (sandbox.directory / summary["path"]).stat().st_size
    (app,) = [p for p in summary["producers"] if p["pid"] == pid]
    assert (app["name"], app["frames"], app["events"]["kept"]) == ("draw_frames", 7, 28)


def test_snapshot_last(sandbox, daemon):
    cli.draw_alone(sandbox, 7)
    for last, frames in [("1h", 7), ("1us", 0)]:
        sandbox.judder("snapshot", "--last", last, "-o", "a.pftrace")
        assert cli.frames_in(sandbox.directory / "a.pftrace") == frames


def start_stalled_snapshot(sandbox, frames):
    """The trace is larger than the pipes that it goes through."""
    cli.draw_alone(sandbox, frames)
    reader, writer = cli.small_pipe()
    with writer:
        judder = cli.spawn(sandbox, "snapshot", "-o", "-", stdout=writer)
    cli.wait_for_bytes(reader)
    return judder, reader


def test_a_slow_reader_outlasts_the_wait_for_the_daemon(sandbox, daemon):
    judder, reader = start_stalled_snapshot(sandbox, 1000)
    time.sleep(6)  # the subject of the test
    (sandbox.directory / "a.pftrace").write_bytes(reader.readall())
    cli.finish(judder, 0)
    assert cli.frames_in(sandbox.directory / "a.pftrace") == 1000


@pytest.mark.parametrize("number, message", [(signal.SIGKILL, "went away before it had finished"),
                                             (signal.SIGSTOP, "is not responding")])
def test_a_daemon_that_fails_during_a_snapshot(sandbox, daemon, number, message):
    judder, reader = start_stalled_snapshot(sandbox, 50000)
    daemon.process.send_signal(number)
    reader.readall()
    assert message in cli.finish(judder, 1)
    daemon.kill()


def test_a_reader_that_leaves(sandbox, daemon):
    judder, reader = start_stalled_snapshot(sandbox, 1000)
    reader.close()
    assert "its reader has gone" in cli.finish(judder, 1)


@pytest.mark.parametrize("args", COMMANDS)
@pytest.mark.parametrize("stale_socket", [False, True])
def test_no_daemon(sandbox, args, stale_socket):
    if stale_socket:
        sandbox.start_daemon().kill()
    assert f"judderd is not running in {sandbox.runtime}" in sandbox.judder(*args, status=1).stderr
    assert cli.traces(sandbox) == []


def test_a_stopped_daemon(sandbox, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    for judder in [cli.spawn(sandbox, *args) for args in COMMANDS]:
        assert "is not responding" in cli.finish(judder, 1)
    assert cli.traces(sandbox) == []


@cli.needs_root
def test_another_user_is_told_of_the_group(sandbox, daemon):
    judder = cli.copy_programs(sandbox.directory / "bin")
    assert "group judder" in sandbox.run(judder, "status", status=1, **cli.NOBODY).stderr


def test_status_shows_the_daemon_and_its_producers(sandbox):
    started = time.monotonic()
    daemon = sandbox.start_daemon()
    pid = cli.draw_alone(sandbox, 25)
    wait_until(lambda: sandbox.status()["daemon"]["producers"] == 0, "the app to leave")
    status = sandbox.status()
    elapsed = time.monotonic() - started
    (session,) = status["sessions"]
    (app,) = [p for p in session["producers"] if p["pid"] == pid]
    assert (app["connected"], app["frames"], app["events"]["written"]) == (False, 25, 100)
    assert 0 < app["history_seconds"] <= session["history_seconds"] < elapsed
    assert 0 < app["used_bytes"] <= session["used_bytes"] < session["buffer_bytes"]
    assert status["daemon"]["pid"] == daemon.process.pid
    assert 0 < status["daemon"]["uptime_seconds"] < elapsed
    assert status["daemon"]["cpu_seconds"] > 0 and status["daemon"]["resident_bytes"] > 100000

    text = sandbox.judder("status").stdout
    assert re.search(rf"pid {daemon.process.pid}, up .*\n  cost .*% of a core .* resident", text)
    assert re.search(r"session default\n  history +[\d.]+ s\n  ring .* of 8 MiB", text)
    assert re.search(rf"{pid} .* 100 +25 +0  draw_frames \(gone\)", text)
    for source in status["sources"]:
        assert re.search(rf"  {source['name']} .*{re.escape(source['detail'])}", text)


def test_the_manual_has_every_json_field(sandbox, daemon):
    cli.draw_alone(sandbox, 1)
    keys = keys_in([sandbox.status(), json.loads(sandbox.judder("snapshot", "--json").stdout)])
    manual = (SOURCE / "docs/reference/judder.1.scd").read_text().partition("\n# JSON\n")[2]
    assert "threads" in keys and [key for key in keys if f"*{key}*" not in manual] == []


def test_a_producers_name_stays_text(sandbox, daemon):
    program = shutil.copy(cli.DRAW_FRAMES, sandbox.directory / 'é"\\\x1b[2J\n\udcff')
    pid = cli.draw_alone(sandbox, 1, program)
    (app,) = [p for p in sandbox.session()["producers"] if p["pid"] == pid]
    assert app["name"].startswith('é"\\')
    for text in sandbox.judder("status").stdout, sandbox.judder("snapshot").stderr:
        assert 'é"\\?[2J??' in text


@pytest.mark.parametrize("command", [["record", "--duration", "1ms"], ["snapshot"],
                                     ["stop", "default"]])
def test_a_trace_is_not_written_under_a_json_name(sandbox, daemon, command):
    assert "judder convert" in sandbox.judder(*command, "-o", "a.JSON", status=1).stderr
    assert not (sandbox.directory / "a.JSON").exists() and sandbox.session()


def test_status_lists_only_the_latest_of_those_that_have_gone(sandbox, daemon):
    for _ in range(13):
        sandbox.run(PROGRAMS / "tracer", input="spans 1\n")
    text = sandbox.judder("status").stdout
    assert text.count("tracer (gone)") == 10 and "and 3 more that have gone" in text
