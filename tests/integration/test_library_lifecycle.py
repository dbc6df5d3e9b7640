"""The app is never harmed, whatever it or the daemon does."""

import errno
import os
import pathlib
import resource
import signal

import pytest

from harness.emulation import EMULATOR_THREADS
from harness.programs import BUILD, SANITIZER_FLAGS, TIMEOUT, UNDER_TSAN, wait_until
from harness.tracer import (PROGRAMS, Tracer, check_account, freeze, snapshot, thaw,
                            wait_for_producers)


@pytest.mark.threads
def test_many_threads(sandbox, daemon):
    app = Tracer(sandbox)
    app.flush()
    app.threads(128)
    trace = snapshot(sandbox)
    assert len(trace.threads) == 128
    assert all(thread.name == f"worker {thread.tid}" for thread in trace.threads)
    assert check_account(trace, app.pid, 128 * 1001).kept == 128 * 1001
    assert sandbox.session()["producers"][0]["threads"] == 0


@pytest.mark.threads
def test_threads_that_come_and_go_leave_nothing_behind(sandbox, daemon):
    app = Tracer(sandbox)
    for _ in range(10):
        app.short_threads(20)
        app.flush()
    trace = snapshot(sandbox)
    assert len(trace.instants.where(name="destructor")) == 200
    assert check_account(trace, app.pid, 400).kept == 400
    for pid in [app.pid, daemon.process.pid]:
        assert "judder-thread" not in pathlib.Path(f"/proc/{pid}/maps").read_text()
    n_threads = 2 + UNDER_TSAN + EMULATOR_THREADS
    wait_until(lambda: len(os.listdir(f"/proc/{app.pid}/task")) == n_threads,
               "old watchers to end")
    assert len(os.listdir(f"/proc/{app.pid}/fd")) == 5


def test_no_event_vanishes_while_the_watcher_changes_hands(sandbox, daemon):
    app = Tracer(sandbox)
    app.churn(2000)
    assert sandbox.session()["events"]["written"] == 8000


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="a fork can leave a sanitizer's own locks held")
def test_forking_while_another_thread_is_inside_the_library(sandbox):
    sandbox.start_daemon("[session default]\nbuffer = 512K\n")
    assert Tracer(sandbox).fork_often(20) == 0
    children = snapshot(sandbox).instants.where(name="one").column("pid")
    assert len(set(children)) == len(children) == 20


def test_a_forked_child_is_a_producer_of_its_own(sandbox, daemon):
    app = Tracer(sandbox)
    child = app.fork_inside_span()
    trace = snapshot(sandbox)
    assert trace.instants.one(name="parent").pid == app.pid
    assert (trace.instants.one(name="child").pid, trace.instants.one(name="child").tid) == (
        child, child)
    check_account(trace, app.pid, 3)
    assert check_account(trace, child, 42).unmatched == 1


def test_exec_starts_a_new_process_under_the_same_pid(sandbox, daemon):
    app = Tracer(sandbox)
    app.begin("never ended")
    app.exec_again()
    app.spans(1)
    trace = snapshot(sandbox)
    assert [(s.process.name, s.pid, s.name, s.depth) for s in trace.slices] == [
        ("tracer", app.pid, "never ended", 0), ("second", app.pid, "outer", 0),
        ("second", app.pid, "inner", 1)]
    assert sandbox.status()["daemon"]["producers"] == 1


def test_a_plugin_can_be_unloaded_and_loaded_again(sandbox, daemon):
    host = Tracer(sandbox, PROGRAMS / "plugin_host", PROGRAMS / ".libs/plugin.so")
    host.run()
    # Switching categories must not touch the sites that are gone.
    sandbox.judder("start", "second")
    host.run()
    host.exit()
    assert snapshot(sandbox, "default").slices.column("args") == 4 * [{"answer": 42}]


def test_the_last_event_before_sigkill_is_kept(sandbox, daemon):
    app = Tracer(sandbox)
    app.send("die_after_event")
    assert app.process.wait(TIMEOUT) == -signal.SIGKILL
    trace = snapshot(sandbox)
    assert trace.slices.one(name="dying").dur is None
    assert trace.instants.one(name="last words").depth == 1


@pytest.mark.threads
def test_an_app_that_starts_first_joins_later(sandbox):
    app = Tracer(sandbox)
    app.state("waiting")
    app.spans(10)
    assert (app.enabled(), app.flush()) == (0, -errno.ENOTCONN)
    sandbox.start_daemon()
    wait_until(app.enabled, "the app to join")
    app.spans(2)
    trace = snapshot(sandbox)
    assert len(trace.slices) == 4
    assert trace.instants.one(category="judder.state").name == "waiting"


@pytest.mark.parametrize("how", ["stop", "kill"])
@pytest.mark.threads
def test_an_app_rejoins_a_restarted_daemon_with_all_its_names(sandbox, daemon, how):
    app = Tracer(sandbox)
    app.mixed(1)
    app.begin("spans the restart")
    getattr(daemon, how)()
    app.spans(100_000)
    wait_until(lambda: not app.enabled(), "the app to notice")
    sandbox.start_daemon()
    wait_until(app.enabled, "the app to rejoin")
    app.mixed(1)
    app.end()
    trace = snapshot(sandbox)
    assert trace.slices.column("name") == ["job 0", "read", "request"]
    assert trace.instants.one(name="tap").args == {"during": "job 0"}
    assert check_account(trace, app.pid, 11).unmatched == 1


def test_a_stopped_daemon_costs_events_but_no_time_and_no_nesting(sandbox, daemon):
    app = Tracer(sandbox, env={"JUDDER_THREAD_BUFFER": "64K"})
    app.begin("ends while full")
    app.flush()
    freeze(daemon.process)
    app.spans(100_000)
    app.end()
    app.begin("begins while full")
    app.threads(400)
    assert app.flush() == -errno.ETIMEDOUT
    thaw(daemon.process)
    wait_until(lambda: app.flush() == 0, "the daemon to catch up")
    app.begin("after")
    app.instant("inside")
    app.end()
    app.end()
    app.instant("outside")

    trace = snapshot(sandbox)
    account = check_account(trace, app.pid, 400_008 + 400 * 1001)
    assert account.dropped > 390_000 and account.unmatched == 1
    assert trace.instants.one(name="events dropped", tid=app.pid).args["count"] > 390_000
    assert all(span.dur is not None for span in trace.slices)
    assert trace.slices.one(name="after").depth == trace.instants.one(name="outside").depth == 0


def descriptors_in_flight(daemon):
    infos = pathlib.Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir()
    return sum(int(line.split()[1]) for info in infos for line in info.read_text().splitlines()
               if line.startswith("scm_fds:"))


def test_a_stopped_daemon_is_sent_few_descriptors(sandbox, daemon):
    """They count against a limit of the user's, at which Wayland's buffers cannot be sent."""
    known = Tracer(sandbox)
    known.flush()
    freeze(daemon.process)
    known.short_threads(200)
    if descriptors_in_flight(daemon) == 0:
        pytest.skip("this kernel does not show descriptors in flight")
    assert descriptors_in_flight(daemon) <= 128
    before = descriptors_in_flight(daemon)
    Tracer(sandbox).short_threads(200)
    assert descriptors_in_flight(daemon) - before <= 5


def test_a_frame_whose_submit_was_dropped_does_not_look_like_a_hang(sandbox, daemon):
    app = Tracer(sandbox, env={"JUDDER_THREAD_BUFFER": "64K"})
    frame = app.frame_begin()
    app.flush()
    freeze(daemon.process)
    app.spans(10_000)
    app.frame_submit(frame)
    thaw(daemon.process)
    wait_until(lambda: app.flush() == 0, "the daemon to catch up")
    app.frame_begin()
    trace = snapshot(sandbox)
    cut, unfinished = trace.slices.where(category="frame")
    assert cut.args["judder_cut"] and cut.end < unfinished.ts and unfinished.dur is None
    check_account(trace, app.pid, 40_003)


def test_async_spans_say_when_a_loss_may_have_taken_their_ends(sandbox, daemon):
    app = Tracer(sandbox)
    for job in range(11):
        app.job_begin(job)
    app.flush()
    freeze(daemon.process)
    app.short_threads(100)  # after which no new thread gets a buffer
    for job in range(10):
        app.job_end_on_new_thread(job)
    thaw(daemon.process)
    wait_until(lambda: app.flush() == 0, "the daemon to catch up")
    app.job_end(10)
    trace = snapshot(sandbox)
    assert trace.slices.where(name="job").column("args") == 10 * [{"judder_cut": True}] + [
        {"judder_uncertain": True}]
    account = check_account(trace, app.pid, 222)
    assert trace.instants.one(track="events dropped").args == {"count": account.dropped}


def test_full_buffers_of_async_spans_pair_across_threads(sandbox, daemon):
    app = Tracer(sandbox)
    app.spans(1)  # so that the ends are drained before the begins
    app.flush()
    freeze(daemon.process)
    app.pipeline(20_000)
    thaw(daemon.process)
    trace = snapshot(sandbox)
    assert len(trace.slices.where(name="job", dur=lambda dur: dur is not None)) == 20_000
    assert len(trace.tracks.where(name="job")) == 100


def test_a_short_program_loses_nothing_to_a_daemon_that_is_too_busy_to_answer(sandbox, daemon):
    freeze(daemon.process)
    app = Tracer(sandbox)
    app.mixed(10)
    app.exit()
    thaw(daemon.process)
    assert check_account(snapshot(sandbox), app.pid, 100).kept == 100


def test_flush_returns_with_everything_in_the_daemon(sandbox, daemon):
    app = Tracer(sandbox)
    app.instant("flushed-marker")
    assert app.flush() == 0
    assert b"flushed-marker" in (sandbox.runtime / "rings/default.ring").read_bytes()


@pytest.mark.parametrize("with_daemon", [False, True])
def test_errno_is_preserved(sandbox, with_daemon):
    if with_daemon:
        sandbox.start_daemon()
    assert Tracer(sandbox).keeps_errno() == errno.EDOM


@pytest.mark.skipif(UNDER_TSAN, reason="TSan's own thread does")
def test_the_librarys_thread_does_not_keep_a_process_alive(sandbox, daemon):
    app = Tracer(sandbox, env={"ASAN_OPTIONS": "detect_leaks=0"})
    app.spans(1)
    app.send("exit_main_thread")
    assert app.process.wait(TIMEOUT) == 0


def test_an_app_that_closes_our_descriptors_keeps_its_own(sandbox, daemon):
    app = Tracer(sandbox)
    app.spans(1)
    app.close_all()
    app.spans(100_000)
    wait_until(lambda: app.flush() == 0 and app.enabled(), "the app to connect again")
    app.instant("back")
    sandbox.judder("start", "second")
    assert snapshot(sandbox, "default").instants.one(name="back")
    assert app.count_disturbed() == 0


def test_an_app_that_closed_our_descriptors_hears_of_a_later_session(sandbox):
    sandbox.start_daemon("[session default]\ncategories = other\n")
    app = Tracer(sandbox)
    app.flush()
    app.close_all_for_a_pipe()
    sandbox.judder("start", "second")
    wait_until(app.enabled, "the category to come on")


def test_events_from_a_signal_handler_are_kept_or_counted(sandbox):
    sandbox.start_daemon("[session default]\nbuffer = 128K\n")
    app = Tracer(sandbox)
    written = app.interrupted(300)
    trace = snapshot(sandbox)
    check_account(trace, app.pid, written)
    assert trace.slices and all(span.dur is not None for span in trace.slices)


@pytest.mark.skipif(UNDER_TSAN, reason="TSan writes a file as it starts")
def test_a_file_size_limit_does_not_kill_the_app(sandbox, daemon):
    app = Tracer(sandbox, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    app.spans(10)
    app.exit()


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="the sanitizers make system calls of their own")
def test_the_usual_path_makes_no_system_call(sandbox, daemon):
    log = sandbox.directory / "calls"
    app = Tracer(sandbox, "strace", "-o", log, BUILD / "tests/integration/programs/tracer")
    app.mixed(1)
    app.flush()
    app.mixed(100)
    app.exit()
    calls = log.read_text().split('"mixed 100\\n"')[1].splitlines()
    assert calls[1].startswith('write(1, "0\\n"'), calls[:5]


@pytest.mark.skipif(UNDER_TSAN, reason="TSan's own thread wakes")
def test_an_idle_app_is_never_woken(sandbox, daemon):
    def context_switches():
        return [line for status in pathlib.Path(f"/proc/{app.pid}/task").glob("*/status")
                for line in status.read_text().splitlines() if "ctxt_switches" in line]

    def all_asleep():
        return all(") S " in stat.read_text()
                   for stat in pathlib.Path(f"/proc/{app.pid}/task").glob("*/stat"))

    app = Tracer(sandbox)
    app.spans(1)
    app.flush()
    wait_for_producers(sandbox, 1)
    wait_until(all_asleep, "the app to fall asleep")
    before = context_switches()
    wait_until(lambda: sandbox.session()["history_seconds"] > 1.5, "the daemon to poll for a while")
    assert context_switches() == before
