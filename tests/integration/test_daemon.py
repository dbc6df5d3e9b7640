"""judderd as a service: starting, stopping, and who may control it."""

import contextlib
import grp
import os
import resource
import signal
import socket
import struct
import subprocess
import time

import pytest

from harness.emulation import skip_if_emulated
from harness.programs import JUDDER, JUDDERD, TIMEOUT, wait_until
from harness.protobuf import fields, message
from harness.tracer import Tracer, freeze, snapshot, start_daemon_seeing
from harness.traces import Trace

NOBODY = 65534
STOP_X = message((1, 1), (3, message((1, "x"))))
LIST_INCIDENTS = message((1, 1), (7, b""))
GET_TELEMETRY = message((1, 1), (9, b""))


def ask(sandbox, data, name="control.sock"):
    """Sends raw bytes to the control socket, and returns the reply's error, or ""."""
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(TIMEOUT)
        control.connect(str(sandbox.runtime / name))
        with contextlib.suppress(BrokenPipeError):  # a refusal may come first
            control.send(struct.pack("<I", len(data)) + data)
        reply = control.makefile("rb")
        size, = struct.unpack("<I", reply.read(4))
        return dict(fields(reply.read(size))).get(2, b"").decode()


@pytest.mark.parametrize("words, error", [
    (["--confg", "x"], "unknown option '--confg'"), (["--config"], "--config needs a value"),
    (["--state-dir="], "--state-dir needs a directory"), (["x"], "unexpected argument 'x'")])
def test_bad_usage_is_named(sandbox, words, error):
    assert sandbox.run(JUDDERD, *words, status=2).stderr == (
        f"judderd: error: {error}\nTry 'judderd --help'.\n")


def test_a_second_daemon_leaves_the_first_alone(sandbox, daemon):
    Tracer(sandbox).spans(1)
    second = sandbox.run(JUDDERD, "--config", "/dev/null", status=1)
    assert "another judderd is running" in second.stderr
    assert len(snapshot(sandbox).slices) == 2


@pytest.mark.parametrize("runtime, cause", [
    ("/dev/null/run", "Not a directory"), ("x" * 120, "too long a path for sockets")])
def test_an_unusable_runtime_directory_is_named(sandbox, runtime, cause):
    result = sandbox.run(JUDDERD, "--config", "/dev/null", status=1,
                         env={"JUDDER_RUNTIME_DIR": runtime})
    assert cause in result.stderr and runtime in result.stderr


def test_a_source_with_nothing_to_measure_says_so_once(sandbox, daemon):
    idle = [source["name"] for source in sandbox.status()["sources"] if not source["available"]]
    if not idle:
        pytest.skip("this machine has a GPU and a display")
    sandbox.judder("stop", "default")
    sandbox.judder("start", "again")
    for name in idle:
        assert daemon.log().count(f"recording without {name}") == 1


def test_snapshots_in_the_state_directory_never_replace_each_other(sandbox, daemon):
    Tracer(sandbox).spans(1)
    paths = {sandbox.judder("snapshot").stdout.strip() for _ in range(5)}
    assert paths == {str(path) for path in (sandbox.state / "snapshots").iterdir()}
    assert len(paths) == 5 and all(len(Trace(path).slices) == 2 for path in paths)
    assert all(os.stat(path).st_mode & 0o007 == 0 for path in paths)


def test_a_snapshot_that_cannot_be_saved_leaves_nothing_and_loses_nothing(sandbox):
    daemon = sandbox.start_daemon()
    Tracer(sandbox).spans(5000)
    sandbox.state.write_text("a file in the way")
    assert f"cannot write in {sandbox.state}" in sandbox.judder("snapshot", status=1).stderr

    sandbox.state.unlink()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (20_000, -1))
    assert "File too large" in sandbox.judder("snapshot", status=1).stderr
    assert os.listdir(sandbox.state / "snapshots") == []
    assert len(snapshot(sandbox).slices) == 10_000


def test_a_client_that_leaves_takes_its_snapshot_along(sandbox, daemon):
    def threads():
        return len(os.listdir(f"/proc/{daemon.process.pid}/task"))

    Tracer(sandbox).paced_spans(50_000)
    before = threads()
    for _ in range(10):  # more than may be in progress at once
        reader = sandbox.spawn(JUDDER, "snapshot", "-o", "-", stdout=subprocess.PIPE, text=False)
        assert reader.stdout.read(1) and threads() == before + 1
        reader.kill()
        wait_until(lambda: threads() == before, "the snapshot to stop")


def test_a_flood_holds_up_neither_a_snapshot_nor_a_stop(sandbox):
    # With this many sessions the app has always asked for the next drain before one is done.
    daemon = sandbox.start_daemon("".join(f"[session s{i}]\nbuffer = 512K\n" for i in range(8)))
    flood = Tracer(sandbox)
    flood.spans(1)
    flood.send("spans", 10 ** 15)
    wait_until(lambda: sandbox.session("s0")["events"]["dropped"], "the flood")
    assert snapshot(sandbox, "s0").accounts.one(pid=flood.pid).kept > 0
    daemon.stop()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signals_during_a_stop_do_not_cut_it_short(sandbox, daemon, number):
    daemon.process.terminate()
    deadline = time.monotonic() + TIMEOUT
    while daemon.process.poll() is None and time.monotonic() < deadline:
        daemon.process.send_signal(number)
    assert daemon.process.returncode == 0
    assert not list(sandbox.runtime.glob("*.sock"))


def test_a_frozen_app_does_not_hold_up_a_session(sandbox, daemon):
    app = Tracer(sandbox)
    app.begin("frozen here")
    freeze(app.process)
    sandbox.judder("start", "second")
    assert snapshot(sandbox, "default").slices.one().dur is None


@pytest.mark.parametrize("request_bytes, error", [
    (b"\xff\xff", "malformed"),
    (message((1, 2), (5, b"")), "protocol version 1, and not 2"),
    (message((1, 1), (99, b"")), "does not know this request"),
    (message((1, 1), (2, message((1, "../../x")))), "a session's name is"),
    (message((1, 1), (2, message((1, "x"), (4, 1)))), "a session's buffer is"),
    (message((1, 1), (2, message((1, "x"), (2, "")))), "at least one pattern"),
    (message((1, 1), (2, message((1, "x"), (3, "sonar")))), "sonar"),
])
def test_a_bad_request_gets_its_reason(sandbox, daemon, request_bytes, error):
    assert error in ask(sandbox, request_bytes)
    assert [session["name"] for session in sandbox.status()["sessions"]] == ["default"]


def run_as_nobody(function, groups=()):
    """Returns whether function() was true in a child of that user."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be another user")
    if groups:
        skip_if_emulated("it does not implement SO_PEERGROUPS")
    child = os.fork()
    if child == 0:
        try:
            os.setgroups(groups)
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            os._exit(0 if function() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_any_user_may_produce_but_not_control(sandbox, daemon):
    def connects(name):
        with socket.socket(socket.AF_UNIX) as connection:
            return connection.connect_ex(str(sandbox.runtime / name)) == 0

    assert run_as_nobody(lambda: connects("producer.sock") and not connects("control.sock"))
    assert run_as_nobody(lambda: not os.access(sandbox.runtime / "rings/default.ring", os.R_OK))
    # The socket's mode is not the only guard.
    (sandbox.runtime / "control.sock").chmod(0o666)
    assert run_as_nobody(lambda: "only root" in ask(sandbox, STOP_X))


def test_the_uplinks_socket_takes_no_commands_and_no_strangers(sandbox, daemon):
    assert ask(sandbox, GET_TELEMETRY, "uplink.sock") == ""
    assert "no such request" in ask(sandbox, STOP_X, "uplink.sock")
    assert run_as_nobody(lambda: "only the user" in ask(sandbox, GET_TELEMETRY, "uplink.sock"))


def test_the_uplinks_user_needs_the_group_for_snapshots_and_never_controls(sandbox):
    if sandbox.run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("needs to make a mount namespace")
    gid = 59999
    (sandbox.directory / "group").write_text(f"judder:x:{gid}:\n")
    (sandbox.directory / "passwd").write_text(f"judder-uplink:x:{NOBODY}:{NOBODY}::/:\n")
    script = 'mount --bind group /etc/group && mount --bind passwd /etc/passwd && exec "$@"'
    sandbox.start_daemon(wrapper=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert run_as_nobody(lambda: ask(sandbox, GET_TELEMETRY, "uplink.sock") == "")
    assert run_as_nobody(lambda: "Groups=judder" in ask(sandbox, LIST_INCIDENTS, "uplink.sock"))
    assert run_as_nobody(lambda: ask(sandbox, LIST_INCIDENTS, "uplink.sock") == "", groups=[gid])
    assert run_as_nobody(lambda: "only root" in ask(sandbox, STOP_X), groups=[gid])


def test_the_group_judder_may_control(sandbox):
    """The daemon gets a mount namespace whose /etc/group has that group."""
    gid = max(group.gr_gid for group in grp.getgrall() if group.gr_gid < 60000) + 1
    groups = sandbox.directory / "group"
    groups.write_text(f"judder:x:{gid}:\n")
    start_daemon_seeing(sandbox, groups, in_place_of="/etc/group")
    path = sandbox.judder("snapshot").stdout.strip()
    assert run_as_nobody(lambda: "no session 'x'" in ask(sandbox, STOP_X), groups=[gid])
    assert run_as_nobody(lambda: os.access(path, os.R_OK), groups=[gid])
