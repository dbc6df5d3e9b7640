"""From a firing to a snapshot. test_conditions.py has what fires, and test_allowance.c the days."""

import json
import os
import signal
import socket

import pytest

from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import SOURCE, wait_until
from harness.protobuf import fields
from harness.tracer import PROGRAMS, Tracer, check_account, freeze, thaw
from harness.traces import Trace

QUIET = "[daemon]\nmin_free_space = 0\n[session default]\nsources = none\n"
SHIPPED = (SOURCE / "conf/judder.conf").read_text() + QUIET
MS = 1_000_000


def start(sandbox, config=""):
    return sandbox.start_daemon(QUIET + config)


def fire(sandbox, name):
    return json.loads(sandbox.judder("trigger", "--json", "--", name).stdout)


def status_of(sandbox, name, *keys):
    trigger = next(t for t in sandbox.status()["triggers"] if t["name"] == name)
    return [trigger[key] for key in keys] if len(keys) > 1 else trigger[keys[0]]


def saved(sandbox):
    return sorted(sandbox.state.glob("snapshots/*.pftrace"))


def await_traces(sandbox, count=1):
    """By the files, since asking the daemon would make it look into the apps' buffers."""
    wait_until(lambda: len(saved(sandbox)) >= count, f"{count} snapshots")
    assert len(saved(sandbox)) == count
    return [Trace(path) for path in saved(sandbox)]


def incident(trace):
    return trace.instants.one(category="judder", name="incident").args


def marks(trace):
    return trace.instants.where(category="gfx").column("name")


def reload(sandbox, daemon, config):
    count = daemon.log().count("reloaded the config")
    (sandbox.directory / "judder.conf").write_text(QUIET + config)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log().count("reloaded the config") > count, "the reload")


def test_a_snapshot_holds_before_and_after_and_names_its_trigger(sandbox):
    daemon = start(sandbox, "[trigger map-stall]\nbefore = 100ms\nafter = 300ms")
    app = Tracer(sandbox)
    app.instant("too early")
    early_ns = app.now()
    wait_until(lambda: app.now() > early_ns + 101 * MS, "the past")
    app.flush()
    freeze(daemon.process)
    before_ns = app.now()
    app.instant("before")
    app.trigger("Map-Stall")
    app.instant("after")
    thaw(daemon.process)
    trace, = await_traces(sandbox)

    fired_ns = trace.instants.one(category="judder.trigger").ts
    assert trace.instants.one(name="incident").ts == fired_ns
    assert trace.instants.one(name="snapshot").ts >= fired_ns + 300 * MS
    assert "too early" not in marks(trace) and "after" in marks(trace)
    assert "before" in marks(trace) or before_ns < fired_ns - 99 * MS
    about = incident(trace)
    assert (about["trigger"], about["app"], about["pid"]) == ("map-stall", "tracer", app.pid)


def test_a_long_frame_is_whole_and_the_worst_of_a_burst_counts(sandbox):
    daemon = start(sandbox, "[trigger slow]\nwhen = frame_time > 20ms\nbefore = 0\nafter = 1h\n"
                            "[trigger laggy]\nwhen = display_latency > 100ms\nafter = 1h\n"
                            "before = 0\n[daemon]\ncontinuous = *")
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    for work_ms in 0, 30, 120, 30:
        app.frame(0, work_ms)
    wait_until(lambda: status_of(sandbox, "slow", "fired") == 3, "three firings")
    daemon.stop()

    trace, = await_traces(sandbox)
    lengths = trace.slices.where(category="frame", name="frame").column("dur")
    about = incident(trace)
    assert sum(ns >= 30 * MS for ns in lengths) >= 3
    limit_ms, other = {"slow": (20, "laggy"), "laggy": (100, "slow")}[about["trigger"]]
    assert about["severity"] >= max(lengths) / (limit_ms * MS) and about["firings"] >= 4
    assert about["note"] == f"also fired: {other}"


def test_a_shared_snapshot_has_the_severity_of_the_trigger_that_names_it(sandbox):
    daemon = start(sandbox, "[trigger mild]\nwhen = display_latency > 10ms\nafter = 1h\n"
                            "[trigger touchy]\nwhen = cpu_time > 1ns\nafter = 1h\n")
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    app.marks(1)  # or the wait to connect would be part of the 20 ms
    app.frame(0, 20)
    daemon.stop()
    about = incident(await_traces(sandbox)[0])
    subject = {"mild": "display_latency", "touchy": "cpu_time"}[about["trigger"]]
    assert about["detail"].startswith(subject) and about["firings"] == 2


def test_a_worse_firing_gets_its_own_after(sandbox):
    daemon = start(sandbox, "[trigger t]\nwhen = span * > 1ns\nafter = 200ms")
    app = Tracer(sandbox)
    app.instant("connected")
    app.flush()
    freeze(daemon.process)
    app.spans(1)
    app.begin("worst")
    begin_ns = app.now()
    wait_until(lambda: app.now() > begin_ns + 50 * MS, "the span to be long")
    app.end()
    thaw(daemon.process)
    trace, = await_traces(sandbox)
    first_ns, worst_ns = trace.instants.one(name="incident").ts, trace.slices.one(name="worst").end
    assert trace.instants.one(name="snapshot").ts >= min(worst_ns + 200 * MS, first_ns + 600 * MS)


def test_a_person_hears_what_became_of_a_firing(sandbox):
    start(sandbox, "[trigger t]\nafter = 1h\ncooldown = 2h\n[trigger off]\nmax_per_day = 0")
    assert sandbox.judder("trigger", "t").stdout == "started: its snapshot follows in 1 h\n"
    assert fire(sandbox, "t")["result"] == "joined"
    firing = fire(sandbox, "off")
    assert "max_per_day of 0" in firing["detail"] and firing["why"] == firing["detail"]

    sandbox.judder("stop", "default")
    assert incident(await_traces(sandbox)[0])["firings"] == 2
    assert "'judder start default'" in sandbox.judder("trigger", "t", status=1).stderr
    sandbox.judder("start", "default")
    assert sandbox.judder("trigger", "t").stdout.startswith("suppressed: the cooldown of")
    assert status_of(sandbox, "t", "fired", "started", "joined", "suppressed") == [4, 1, 1, 2]
    row = next(line for line in sandbox.judder("status").stdout.splitlines() if line[-2:] == " t")
    assert row.split()[:2] == ["4", "2"]


@pytest.mark.parametrize("name", ["../../x", "\x1b[2J\n\"é", "x" * 200])
def test_other_names_stay_names_and_share_one_cooldown(sandbox, name):
    daemon = start(sandbox, "[trigger *]\nafter = 0")
    assert fire(sandbox, name)["configured"] is False
    assert incident(await_traces(sandbox)[0])["trigger"] == name[:63]
    app = Tracer(sandbox)
    for other in "a", "b", "SIGUSR1":
        app.trigger(other)
    assert status_of(sandbox, "*", "started", "suppressed") == [1, 3]
    daemon.stop()
    assert list(sandbox.directory.rglob("*.pftrace")) == saved(sandbox)
    assert "\x1b" not in daemon.log()


def test_app_limits_who_may_fire_by_name(sandbox):
    start(sandbox, "[trigger ours]\napp = trac*\n[trigger theirs]\napp = kiosk")
    app = Tracer(sandbox)
    app.trigger("ours")
    app.trigger("theirs")
    assert [status_of(sandbox, name, "fired") for name in ("ours", "theirs", "*")] == [1, 0, 0]


def test_sigusr1_saves_every_session_each_time(sandbox):
    daemon = start(sandbox, "[trigger SIGUSR1]\nafter = 0")
    sandbox.judder("start", "second", "--sources", "none")
    for count in 2, 4:
        daemon.process.send_signal(signal.SIGUSR1)
        traces = await_traces(sandbox, count)
    assert sorted((t.instants.one(name="snapshot").args["session"], incident(t)["trigger"])
                  for t in traces) == [("default", "SIGUSR1")] * 2 + [("second", "SIGUSR1")] * 2


def test_a_storm_is_one_snapshot_and_is_counted(sandbox):
    daemon = start(sandbox, "[trigger storm]\nafter = 50ms")
    Tracer(sandbox, PROGRAMS / "stutter_app").triggers(300)
    fired, joined, suppressed = status_of(sandbox, "storm", "fired", "joined", "suppressed")
    assert (fired, joined + suppressed) == (300, 299)
    daemon.stop()
    assert incident(await_traces(sandbox)[0])["firings"] == 1 + joined


def test_the_library_wakes_a_stuck_daemon_once_with_a_message_that_all_know(sandbox):
    sandbox.runtime.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(sandbox.runtime / "producer.sock"))
        listener.listen()
        app = Tracer(sandbox, PROGRAMS / "stutter_app")
        app.triggers(200)
        app.exit()
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            bodies = []
            while length := stream.read(4):
                bodies += list(fields(stream.read(int.from_bytes(length, "little"))))[1:]
    hello, add_thread, drain = 2, 3, 4
    assert [kind for kind, _ in bodies][:2] == [hello, add_thread]
    assert bodies[2:] == [(drain, 1)]


@pytest.mark.parametrize("limit, word", [("cooldown = 1h", "cooldown"),
                                         ("cooldown = 0\nmax_per_day = 1", "max_per_day")])
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_limits_survive_the_daemon(sandbox, limit, word, end):
    config = f"[trigger a b]\nafter = 0\n{limit}"
    daemon = start(sandbox, config)
    fire(sandbox, "a b")
    await_traces(sandbox)
    assert word in fire(sandbox, "a b")["detail"]
    getattr(daemon, end)()

    start(sandbox, config)
    assert word in fire(sandbox, "a b")["detail"]
    assert status_of(sandbox, "a b", "started", "today") == [1, 1]
    assert end == "kill" or status_of(sandbox, "a b", "suppressed") == 2


def test_a_firing_that_the_daemon_has_not_yet_seen_survives_its_stop(sandbox):
    daemon = start(sandbox, "[trigger *]\nafter = 1h")
    app = Tracer(sandbox)
    app.instant("evidence")
    app.flush()
    freeze(daemon.process)
    app.trigger("last words")
    daemon.process.terminate()
    daemon.stop()
    trace, = await_traces(sandbox)
    assert (incident(trace)["trigger"], marks(trace)) == ("last words", ["evidence"])


def test_a_reload_loses_no_firing_and_no_cooldown(sandbox):
    daemon = start(sandbox, "[trigger kept]\nafter = 1h\n[trigger gone]\nafter = 1h")
    fire(sandbox, "kept")
    fire(sandbox, "gone")
    reload(sandbox, daemon, "[trigger kept]\nbefore = 1s\n[trigger new]")
    assert [t["name"] for t in sandbox.status()["triggers"]] == ["kept", "new", "*", "SIGUSR1"]
    assert fire(sandbox, "kept")["result"] == "joined"

    reload(sandbox, daemon, "buffer = 1M\n[trigger kept]")
    assert {incident(trace)["trigger"] for trace in await_traces(sandbox, 2)} == {"kept", "gone"}
    assert "cooldown" in fire(sandbox, "kept")["detail"]


def test_a_flood_does_not_overwrite_the_moment(sandbox):
    daemon = start(sandbox, "buffer = 64K\n[trigger t]\nbefore = 1h\nafter = 1h")
    victim, app = Tracer(sandbox), Tracer(sandbox)
    victim.instant("a neighbour's last words")
    victim.exit()
    app.instant("evidence")
    app.trigger("t")
    app.paced_spans(30_000)
    app.instant("aftermath")
    daemon.stop()
    trace, = await_traces(sandbox)
    assert set(marks(trace)) == {"a neighbour's last words", "evidence", "aftermath"}
    assert check_account(trace, app.pid, 3 + 4 * 30_000).overwritten > 0


def test_what_was_set_aside_counts_as_overwritten_afterwards(sandbox):
    start(sandbox, "buffer = 64K\n[trigger t]\nafter = 200ms")
    app = Tracer(sandbox)
    app.paced_spans(10_000)
    app.trigger("t")
    app.paced_spans(30_000)
    wait_until(lambda: status_of(sandbox, "t", "saved"), "the snapshot")
    sandbox.judder("snapshot", "-o", "later.pftrace")
    check_account(Trace(sandbox.directory / "later.pftrace"), app.pid, 1 + 4 * 40_000)


def test_a_failed_snapshot_is_counted_and_uses_up_nothing(sandbox):
    sandbox.state.mkdir()
    (sandbox.state / "snapshots").write_text("in the way")
    daemon = start(sandbox, "[trigger t]\nafter = 0\ncooldown = 1h\nmax_per_day = 1")
    fire(sandbox, "t")
    assert "Not a directory" in wait_until(lambda: status_of(sandbox, "t", "failure"), "failure")
    assert status_of(sandbox, "t", "failed", "saved", "today") == [1, 0, 0]
    assert "'t'" in next(line for line in daemon.log().splitlines() if "not saved" in line)

    (sandbox.state / "snapshots").unlink()
    wait_until(lambda: fire(sandbox, "t")["result"] == "started", "the pause to end")
    wait_until(lambda: status_of(sandbox, "t", "saved", "failure") == [1, None], "success")


@pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="built without sysfs")
def test_periodic_snapshots_skip_an_idle_gpu_and_repeat_nothing(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    busy = MODELS["amdgpu without gpu_metrics"].add_to(tree) + "/device/gpu_busy_percent"
    tree.write(busy, 1).write(busy.replace("gpu_busy", "mem_busy"), 0)
    sessions = "".join(f"[session {name}]\nsnapshot_every = 1s\n{keys}\n" for name, keys in [
        ("default", "sources = sysfs\ncategories = -gfx"), ("apps", "sources = none")])
    sandbox.start_daemon(QUIET + sessions, env={"JUDDER_GPU_ROOT": os.fspath(tree)})
    app = Tracer(sandbox)

    def periodic(key):
        return [entry[key] for entry in sandbox.status()["periodic"]]

    app.instant("first")
    wait_until(lambda: periodic("skipped")[0] and periodic("saved")[1], "the first period")
    assert sandbox.session()["events"]["written"] > 0 and periodic("saved") == [0, 1]
    tree.write(busy, 80)
    app.instant("second")
    app.exit()
    wait_until(lambda: periodic("saved")[0] and periodic("saved")[1] == 2, "the second period")
    assert [marks(Trace(path)) for path in saved(sandbox) if path.name.startswith("apps")] == [
        ["first"], ["second"]]


def test_the_shipped_config_catches_stutter(sandbox):
    daemon = sandbox.start_daemon(SHIPPED)
    app = Tracer(sandbox, PROGRAMS / "stutter_app")
    app.send("steady 8\nframe 0 60\n" * 4 + "steady 2")
    app.exit()
    daemon.stop()
    about = incident(await_traces(sandbox)[0])
    assert (about["trigger"], about["surface"]) == ("stutter", "panel")


def test_the_shipped_config_leaves_alone_what_redraws_now_and_then(sandbox):
    daemon = sandbox.start_daemon(SHIPPED)
    rests_ms = {"typing": [100, 100, 100, 130, 100, 135, 100, 140, 100, 130],
                "a clock": [300] * 4, "clicks": [0, 260, 400, 270, 300]}
    apps = [Tracer(sandbox, PROGRAMS / "stutter_app") for _ in rests_ms]
    for app, rests in zip(apps, rests_ms.values()):
        for rest_ms in rests:
            app.send("frame", rest_ms, 2)
    for app in apps:
        app.exit()
    assert status_of(sandbox, "stutter", "fired") == 0
    assert sum(p["frames"] for p in sandbox.session()["producers"]) == 19
    daemon.stop()
    assert saved(sandbox) == []
