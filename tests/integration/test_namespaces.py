"""Producers and daemons in other pid and time namespaces."""

import fcntl
import os
import pathlib
import re
import socket
import subprocess
import time

import pytest

from harness.display import preload
from harness.gpu_apps import StandInGpu
from harness.gpu_tree import built_with, fdinfo
from harness.namespaces import AHEAD, behind, child_of, contained, contained_daemon, unshare
from harness.presented import fates, monotonic, needs, submitted
from harness.programs import BUILD, SANITIZER_FLAGS, TIMEOUT, wait_until
from harness.storage import config, incidents
from harness.top import NO_SOURCES, Stream
from harness.tracer import (PROGRAMS, Tracer, check_account, freeze, snapshot, start_daemon_seeing,
                            thaw, wait_for_producers)
from harness.traces import judge

CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
STAND_IN_STEP = 10_000_000
S = 10**9


def now(boottime=0, **_):
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) + boottime * S


def start_daemon_with_clock(sandbox, clock):
    if clock == "clock_gettime":
        (sandbox.directory / "clocksource").write_text("hpet\n")
        start_daemon_seeing(sandbox, sandbox.directory / "clocksource", in_place_of=CLOCKSOURCE)
    elif pathlib.Path(CLOCKSOURCE).read_text() == "tsc\n":
        sandbox.start_daemon()
    if not sandbox.runtime.exists() or sandbox.status()["daemon"]["clock"] != clock:
        pytest.skip("judderd does not use the CPU's counter here")


def write_every_kind_of_time(app):
    app.timed(20)
    app.delta(1)
    app.delta(2)
    app.frames()


def check_times(trace, pid, began, ended, ahead_s):
    """`ahead_s` is how far the app's CLOCK_BOOTTIME is ahead of the daemon's."""
    slices, instants = trace.slices.where(pid=pid), trace.instants.where(pid=pid)
    for instant, around in zip(instants.where(name="timed"), instants.where(name="bounds"),
                               strict=True):
        assert around.args["before"] - 2000 <= instant.ts + ahead_s * S
        assert instant.ts + ahead_s * S <= around.args["after"] + 2000
    assert len(instants.where(name="timed")) == 20
    assert all(began < sample.ts < ended for sample in trace.counters.where(pid=pid))

    frame = submitted(trace, pid=pid)[1]
    base = frame.args["target_at_ns"] - 1000
    assert began < base <= frame.ts < frame.end < ended
    assert [(work.ts - base, work.dur) for work in slices.where(category="frame.gpu")] == [
        (100, 200), (200, 200)]
    assert instants.one(name="latched").ts == base + 500
    assert instants.one(name="presented").ts == base + S


@pytest.mark.parametrize("clock", ["tsc", "clock_gettime"])
def test_every_time_is_on_the_daemons_clock(sandbox, clock):
    start_daemon_with_clock(sandbox, clock)
    apps = [(contained(sandbox, pids=pids, **offsets), offsets)
            for pids, offsets in [(True, AHEAD), (False, behind())]]
    began = now()
    for app, _ in apps:
        write_every_kind_of_time(app)
    trace = snapshot(sandbox)
    for app, offsets in apps:
        check_times(trace, app.pid, began, now(), offsets["boottime"])


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="the sanitizers need /proc")
def test_an_app_without_proc_is_on_the_daemons_clock(sandbox):
    sandbox.start_daemon(NO_SOURCES)
    app = contained(sandbox, "sh", "-c", 'mount -t tmpfs none /proc && exec "$0"',
                    PROGRAMS / "tracer", **AHEAD)
    began = now()
    write_every_kind_of_time(app)
    check_times(snapshot(sandbox), app.pid, began, now(), AHEAD["boottime"])


def test_an_app_that_ended_before_it_was_heard_is_on_the_daemons_clock(sandbox, daemon):
    freeze(daemon.process)
    app = contained(sandbox, **AHEAD)
    began = now()
    write_every_kind_of_time(app)
    app.exit()
    thaw(daemon.process)
    check_times(snapshot(sandbox), app.pid, began, now(), AHEAD["boottime"])


def test_two_containers_share_no_pid_and_no_thread_id(sandbox, daemon):
    apps = [contained(sandbox), contained(sandbox)]
    for app in apps:
        app.lasting_thread()
        app.frame_submit(app.frame_begin())
        assert 1 < app.fork_inside_span() < 10
    # Threads that have ended by the time that the daemon hears of them.
    wait_for_producers(sandbox, 2)
    freeze(daemon.process)
    for app in apps:
        app.threads(2)
    thaw(daemon.process)
    trace = snapshot(sandbox)

    assert len(set(trace.processes.column("pid"))) == len(trace.processes) == 4
    assert len(set(trace.threads.column("tid"))) == len(trace.threads) == 10
    for app in apps:
        check_account(trace, app.pid, 1 + 2 + 3 + 2002)
        lasting = trace.instants.one(pid=app.pid, name="lasting")
        assert pathlib.Path(f"/proc/{app.pid}/task/{lasting.tid}/comm").read_text() == "lasting\n"
        assert lasting.track == "lasting"
        assert trace.instants.one(pid=app.pid, name="parent").tid == app.pid
        assert submitted(trace, pid=app.pid)[1].args["tid"] == app.pid
        for started in trace.instants.where(pid=app.pid, name="started"):
            assert started.track == f"worker {started.tid % STAND_IN_STEP}"
    for child in trace.instants.where(name="child"):
        assert child.tid == child.pid > 10
    judge(sandbox.directory / "snapshot.pftrace")


def test_an_app_that_is_not_contained_spares_its_seccomp_filter_a_call(sandbox):
    sandbox.runtime.mkdir(exist_ok=True)
    with socket.create_server(str(sandbox.runtime / "producer.sock"),
                              family=socket.AF_UNIX) as listener:
        listener.settimeout(TIMEOUT)
        Tracer(sandbox).numbered(1)
        with listener.accept()[0] as connection:
            connection.settimeout(TIMEOUT)
            (names,), (buffer,) = (socket.recv_fds(connection, 4096, 1)[1] for _ in range(2))
    assert fcntl.fcntl(buffer, fcntl.F_GETOWN) == 0
    os.close(names)
    os.close(buffer)


def test_triggers_and_top_see_a_contained_app(sandbox):
    sandbox.start_daemon(config("[trigger slow]\nwhen = frame_time > 300ms\nafter = 0s\n"
                                "[daemon]\ncontinuous = panel\n"))
    top = Stream(sandbox)
    app = contained(sandbox, PROGRAMS / "stutter_app", **AHEAD)
    app.frame(0, 1)
    app.frame(0, 350)
    assert top.surface(lambda surface: surface["frames_drawn"])["pid"] == app.pid
    incident, = wait_until(lambda: incidents(sandbox), "the incident")
    assert (incident["trigger"], incident["pid"]) == ("slow", app.pid)


@pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")
def test_a_gpu_client_and_its_events_are_one_process(sandbox):
    gpu = StandInGpu(sandbox.directory)
    node = gpu.node("app", fdinfo(101, resident_local0=101))
    app = contained(sandbox, "sh", "-c", f'exec "$0" 5<{node}', PROGRAMS / "tracer", **AHEAD)
    sandbox.start_daemon("[session default]\nsources = fdinfo\n", env=gpu.env)
    wait_until(app.enabled, "the app to join")
    app.spans(1)
    wait_until(lambda: snapshot(sandbox).counters.where(value=101), "a sample", timeout=180)
    trace = snapshot(sandbox)
    process = trace.processes.one(pid=app.pid)
    assert trace.counters.where(value=101)[-1].process is process
    assert trace.slices.one(name="outer").process is process


@pytest.mark.parametrize("offsets", [AHEAD, behind()], ids=["ahead", "behind"])
def test_a_contained_daemon_keeps_outsiders_apart_and_on_its_clock(sandbox, offsets):
    trigger = '[trigger full]\nwhen = counter "textures" > 5 for 50ms\nafter = 0s\n'
    with contained_daemon(sandbox, config(trigger), **offsets):
        began = now(**offsets)
        # The last two are pid 1, as the daemon is.
        apps = [Tracer(sandbox), contained(sandbox), contained(sandbox)]
        for app in apps:
            write_every_kind_of_time(app)
        trace = snapshot(sandbox)
        pids = trace.processes.column("pid")
        assert [pid % STAND_IN_STEP for pid in pids] == [apps[0].pid, 1, 1]
        assert len(set(pids)) == 3 and min(pids) > STAND_IN_STEP
        assert len(set(trace.threads.column("tid"))) == 3
        for pid in pids:
            check_times(trace, pid, began, now(**offsets), -offsets["boottime"])
            assert submitted(trace, pid=pid)[1].args["tid"] == trace.threads.one(pid=pid).tid == pid

        apps[1].level(9)
        incident, = wait_until(lambda: incidents(sandbox), "the incident")
        assert incident["pid"] == pids[1]


def presented_trace(sandbox, count):
    def look():
        trace = snapshot(sandbox)
        return len(fates(trace, "presented")) >= count and trace

    return wait_until(look, f"{count} presented frames")


@needs("gl", "wayland")
def test_a_compositors_times_reach_a_contained_app(sandbox, daemon, wayland):
    shim = [f"{key}={value}" for key, value in preload(BUILD / ".libs/libjudder-gl.so").items()]
    with (sandbox.directory / "protocol").open("w+") as log:
        app = sandbox.spawn(*unshare(sandbox, **AHEAD), "env", *shim, "weston-simple-egl",
                            env={**wayland, "WAYLAND_DEBUG": "client"}, stderr=log)
        trace = presented_trace(sandbox, 3)
        log.seek(0)
        protocol = log.read()
    clock = int(re.search(r"\.clock_id\((\d+)\)", protocol)[1])
    seconds, ns = re.search(r"feedback[@#]\d+\.presented\(0, (\d+), (\d+),", protocol).groups()
    presented = fates(trace, "presented", pid=child_of(app))
    first = presented[min(presented)]
    # The two readings can be far apart on a busy machine, but one is close.
    offset = min(-time.clock_gettime_ns(clock) + now() for _ in range(20))
    # The clocks drift apart by up to 500 ppm while NTP slews one.
    assert first.ts == pytest.approx(int(seconds) * S + int(ns) + offset,
                                     abs=100_000 + (now() - first.ts) / 1000)
    assert submitted(trace)[min(presented)].end < first.ts


@needs("xcb")
@pytest.mark.parametrize("server_offsets", [{}, AHEAD], ids=["on the host", "on the app's clock"])
def test_an_x_servers_times_reach_a_contained_app(sandbox, daemon, server_offsets):
    server = sandbox.spawn(*unshare(sandbox, pids=False, **server_offsets), "--kill-child=TERM",
                           "Xvfb", "-displayfd", "1", "-screen", "0", "64x64x24", "-nolisten",
                           "tcp", stdout=subprocess.PIPE)
    app = sandbox.spawn(*unshare(sandbox, **AHEAD), BUILD / "tests/present_app", "fifo",
                        env={"DISPLAY": f":{server.stdout.readline().strip()}"},
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    trace = presented_trace(sandbox, 3)
    number, shown = min(fates(trace, "presented").items())
    ust = next(int(ust) for told, ust in map(str.split, app.stdout) if int(told) == number)
    assert monotonic(trace, shown.ts) == pytest.approx(
        ust * 1000 - server_offsets.get("monotonic", 0) * S, abs=20_000)
