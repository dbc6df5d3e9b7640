"""judderd under a service manager: passed sockets, notifications, watchdog and journal."""

import os
import shutil
import subprocess

import pytest

from harness.emulation import EMULATOR_ENV
from harness.programs import JUDDERD, TIMEOUT
from harness.service import SOCKETS, Journal, Notifications, SocketUnit
from harness.tracer import (Tracer, miss_a_frame_on_the_gpu,
                            check_account, freeze, snapshot, wait_for_producers)


def inodes(sandbox):
    return [(sandbox.runtime / name).stat().st_ino for name in SOCKETS]


def activate(sandbox, *paths):
    """systemd's own tool listens, and becomes judderd when someone connects."""
    if not shutil.which("systemd-socket-activate"):
        pytest.skip("needs systemd-socket-activate")
    sandbox.runtime.mkdir()
    kept = ["JUDDER_RUNTIME_DIR", "DBUS_SYSTEM_BUS_ADDRESS", *EMULATOR_ENV]
    process = sandbox.spawn("systemd-socket-activate", *(f"--listen={path}" for path in paths),
                            *(f"--setenv={name}" for name in kept), JUDDERD,
                            "--config", "/dev/null", "--state-dir", sandbox.state,
                            stderr=subprocess.PIPE)
    for _ in paths:
        assert "Listening on" in process.stderr.readline()
    return process


def test_the_app_that_starts_the_daemon_loses_nothing(sandbox):
    (sandbox.directory / "link").symlink_to(sandbox.runtime)
    process = activate(sandbox, *(sandbox.directory / "link" / name for name in SOCKETS))
    before = inodes(sandbox)
    app = Tracer(sandbox)
    app.spans(10)
    check_account(snapshot(sandbox), app.pid, 40)
    process.terminate()
    assert process.wait(TIMEOUT) == 0
    assert inodes(sandbox) == before


def test_a_passed_socket_that_is_not_judders_is_named(sandbox):
    process = activate(sandbox, sandbox.runtime / "producer.sock", sandbox.runtime / "other.sock")
    Tracer(sandbox).spans(1)
    assert process.wait(TIMEOUT) == 1
    assert f"descriptor 4 does not listen at {sandbox.runtime}/" in process.stderr.read()
    assert sorted(os.listdir(sandbox.runtime)) == ["other.sock", "producer.sock"]


def test_apps_that_came_and_went_while_it_was_down_are_recorded(sandbox):
    with SocketUnit(sandbox) as unit:
        unit.start_daemon().stop()
        gone, staying = Tracer(sandbox), Tracer(sandbox)
        gone.spans(3)
        gone.exit()
        staying.spans(4)
        unit.start_daemon()
        trace = snapshot(sandbox)
        check_account(trace, gone.pid, 12)
        check_account(trace, staying.pid, 16)


def test_an_app_runs_on_past_a_frozen_daemon_and_joins_the_next(sandbox):
    with SocketUnit(sandbox) as unit:
        daemon = unit.start_daemon()
        freeze(daemon.process)
        app = Tracer(sandbox)
        app.spans(5)
        daemon.kill()
        unit.start_daemon()
        check_account(snapshot(sandbox), app.pid, 20)


def test_it_makes_the_socket_that_it_was_not_passed(sandbox):
    with SocketUnit(sandbox, ["producer.sock"]) as unit:
        daemon = unit.start_daemon()
        Tracer(sandbox).spans(1)
        wait_for_producers(sandbox, 1)
        daemon.stop()
    assert os.listdir(sandbox.runtime) == ["producer.sock"]


def test_a_daemon_started_by_hand_leaves_the_managers_sockets_alone(sandbox):
    with SocketUnit(sandbox) as unit:
        before = inodes(sandbox)
        result = sandbox.run(JUDDERD, "--config", "/dev/null", "--state-dir", sandbox.state,
                             status=1)
        assert "stop judderd.socket" in result.stderr and inodes(sandbox) == before
        unit.start_daemon()
        assert sandbox.session()


def test_sockets_passed_to_another_process_are_ignored(sandbox):
    sandbox.start_daemon(env={"LISTEN_PID": "1", "LISTEN_FDS": "2"})
    assert sandbox.session()


def test_the_manager_hears_what_it_is_doing(sandbox):
    with Notifications(sandbox) as manager:
        daemon = sandbox.start_daemon(env=manager.env)
        assert manager.next() == {"READY": "1", "STATUS": "Recording: default"}
        sandbox.judder("start", "second")
        assert manager.next() == {"STATUS": "Recording: default, second"}
        sandbox.judder("stop", "default")
        assert manager.next() == {"STATUS": "Recording: second"}
        daemon.stop()
        assert manager.next()["STOPPING"] == "1"
    assert os.listdir(sandbox.runtime) == []


def test_the_watchdog_is_fed_again_and_again(sandbox):
    with Notifications(sandbox) as manager:
        daemon = sandbox.start_daemon(env={**manager.env, "WATCHDOG_USEC": "20000"})
        assert "READY" in manager.next()
        assert [manager.next() for _ in range(3)] == [{"WATCHDOG": "1"}] * 3
    daemon.stop()


def test_the_watchdog_of_another_process_is_not_fed(sandbox):
    with Notifications(sandbox) as manager:
        daemon = sandbox.start_daemon(env={**manager.env, "WATCHDOG_USEC": "2",
                                           "WATCHDOG_PID": "1"})
        assert "READY" in manager.next() and sandbox.session()
        daemon.stop()
        assert "STOPPING" in manager.next()


NO_SOURCES = "[session default]\nsources = none\n"


def test_the_journal_gets_priorities_and_a_failed_reloads_fields(sandbox):
    with Journal(sandbox) as journal:
        daemon = journal.start_daemon(NO_SOURCES)
        ready = journal.next()
        assert (ready["MESSAGE"], ready["PRIORITY"]) == (f"ready, in {sandbox.runtime}", "6")
        error = daemon.reload("[daemon]\ncolour = red\n")
        entry = journal.next_with("MESSAGE_ID")
        assert entry == {"MESSAGE": f"the reload failed, and the old config stays: {error}",
                         "MESSAGE_ID": "14932f918d5947f19347aeaa2ec271ef", "PRIORITY": "3",
                         "JUDDER_CONFIG": str(daemon.config_path), "JUDDER_ERROR": error,
                         "SYSLOG_IDENTIFIER": "judderd"}
        assert daemon.log() == ""


def test_the_journal_gets_the_fields_of_a_recovery_and_of_a_snapshot(sandbox):
    daemon = sandbox.start_daemon(NO_SOURCES)
    Tracer(sandbox).paced_spans(1)
    daemon.kill()
    with Journal(sandbox) as journal:
        journal.start_daemon(NO_SOURCES)
        saved, recovery = journal.next_with("MESSAGE_ID"), journal.next_with("MESSAGE_ID")
        assert os.path.exists(saved["JUDDER_PATH"]) and saved["JUDDER_KIND"] == "recovered"
        assert recovery.items() >= {"MESSAGE_ID": "834da226fba84175bd9090db849d3a35",
                                    "JUDDER_RESULT": "saved", "JUDDER_SESSION": "default",
                                    "JUDDER_PATH": saved["JUDDER_PATH"], "PRIORITY": "4"}.items()

        path = sandbox.judder("snapshot", "--note", "two\nlines").stdout.strip()
        assert journal.next_with("MESSAGE_ID") == {
            "MESSAGE": f"saved a manual snapshot as {path}", "PRIORITY": "6",
            "MESSAGE_ID": "56fb2071d1c3497eb8fa6cacde93a930", "SYSLOG_IDENTIFIER": "judderd",
            "JUDDER_PATH": path, "JUDDER_SESSION": "default", "JUDDER_KIND": "manual",
            "JUDDER_NOTE": "two?lines"}


def test_the_journal_gets_an_incidents_cause(sandbox):
    with Journal(sandbox) as journal:
        journal.start_daemon(NO_SOURCES + "[trigger now]\nafter = 0\n")
        miss_a_frame_on_the_gpu(sandbox)
        sandbox.judder("trigger", "now")
        saved = journal.next_with("MESSAGE_ID")
        assert saved["JUDDER_CAUSE"] == "gpu"
        assert saved["JUDDER_EXPLANATION"].startswith("frame 6 of panel: GPU 300 ms")


def test_a_log_that_is_sent_elsewhere_stays_there(sandbox):
    with Journal(sandbox) as journal:
        assert "judderd: ready" in journal.start_daemon(stderr_is_journal=False).log()
