"""SIGHUP: the new config takes effect whole or not at all, and history stays where it can."""

import os
import resource
import signal

import pytest

from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import JUDDERD, wait_until
from harness.service import Notifications
from harness.tracer import Tracer, check_account, snapshot
from harness.traces import Trace


def buffers(sandbox):
    return {session["name"]: session["buffer_bytes"] >> 10
            for session in sandbox.status()["sessions"]}


def rings(sandbox):
    return sorted(os.listdir(sandbox.runtime / "rings"))


def marks(sandbox, session):
    return snapshot(sandbox, session).instants.where(category="gfx").column("name")


def test_each_session_gets_what_the_new_config_says_of_it(sandbox):
    daemon = sandbox.start_daemon("[session same]\nbuffer=64K\n[session resized]\nbuffer=64K\n"
                                  "[session removed]\nbuffer=64K\n")
    sandbox.judder("start", "by-hand", "--buffer", "64K")
    app = Tracer(sandbox)
    app.instant("before")
    assert daemon.reload("[session added]\nbuffer=64K\n[session resized]\nbuffer=128K\n"
                         "[session same]\nbuffer=64K\n") is None
    app.instant("after")
    assert buffers(sandbox) == {"same": 64, "resized": 128, "added": 64, "by-hand": 64}
    assert rings(sandbox) == ["added.ring", "by-hand.ring", "resized.ring", "same.ring"]
    for name in ["same", "resized", "by-hand"]:
        assert marks(sandbox, name) == ["before", "after"]
    assert marks(sandbox, "added") == ["after"]
    assert "reloaded 1 time\n" in sandbox.judder("status").stdout


def await_saved(sandbox):
    return Trace(*wait_until(lambda: list(sandbox.state.glob("snapshots/*.pftrace")), "a snapshot"))


def with_buffer(size):
    return f"[session default]\nsources = none\nbuffer = {size}\n"


def test_a_larger_buffer_keeps_all_and_is_recovered(sandbox):
    daemon = sandbox.start_daemon(with_buffer("64K"))
    app = Tracer(sandbox)
    app.begin("across")
    app.paced_spans(1000)
    started = snapshot(sandbox).clocks[0]
    assert daemon.reload(with_buffer("1M")) is None
    app.paced_spans(8000)
    app.end()
    assert sandbox.session()["used_bytes"] > 64 << 10
    daemon.kill()

    daemon = sandbox.start_daemon(with_buffer("64K"))
    trace = await_saved(sandbox)
    assert check_account(trace, app.pid, 36_002).kept == 36_002
    assert trace.slices.one(name="across").args == {} and trace.clocks[0] == started
    assert "damaged" not in daemon.log()


def test_a_smaller_buffer_costs_an_incident_under_way_nothing(sandbox):
    daemon = sandbox.start_daemon(with_buffer("1M") + "[trigger later]\nafter = 1m\n")
    app = Tracer(sandbox)
    app.paced_spans(9000)
    sandbox.judder("trigger", "later")
    assert daemon.reload(with_buffer("64K") + "[trigger later]\nafter = 1m\n") is None
    assert sandbox.session()["used_bytes"] <= 64 << 10
    assert (sandbox.runtime / "rings/default.ring").stat().st_size == 68 << 10
    assert check_account(await_saved(sandbox), app.pid, 36_000).kept == 36_000


def test_a_smaller_buffer_counts_what_does_not_fit(sandbox):
    daemon = sandbox.start_daemon(with_buffer("1M"))
    quiet, app = Tracer(sandbox), Tracer(sandbox)
    quiet.instant("quiet")
    app.paced_spans(9000)
    app.instant("latest")
    assert daemon.reload(with_buffer("64K")) is None
    trace = snapshot(sandbox)
    assert trace.instants.where(category="gfx").column("name") == ["quiet", "latest"]
    assert check_account(trace, app.pid, 36_001).overwritten > 0
    app.paced_spans(9000)
    assert check_account(snapshot(sandbox), app.pid, 72_001).kept < 36_000


def test_a_clients_session_is_not_the_configs_even_with_its_name(sandbox, daemon):
    sandbox.judder("stop", "default")
    sandbox.judder("start", "default", "--buffer", "64K")
    for config in ["[session default]\nbuffer=1M\n", "[session other]\n"]:
        assert daemon.reload(config) is None
        assert buffers(sandbox)["default"] == 64
    assert daemon.log().count("session 'default' was started by a client") == 1


def test_other_categories_keep_the_history(sandbox, daemon):
    app = Tracer(sandbox)
    app.instant("before")
    app.begin("open as it goes off")
    daemon.reload("[session default]\ncategories = io\n")
    wait_until(lambda: app.enabled() == 0b010, "the app to switch")
    app.end()
    app.instant("while off")
    daemon.reload("[session default]\ncategories = gfx, debug.*\n")
    wait_until(lambda: app.enabled() == 0b101, "the app to switch back")
    app.begin("later")
    app.end()

    trace = snapshot(sandbox)
    assert trace.instants.where(category="gfx").column("name") == ["before"]
    cut, later = trace.slices
    assert cut.args == {"judder_cut": True} and (later.name, later.depth) == ("later", 0)
    check_account(trace, app.pid, 4)


def test_more_categories_leave_open_spans_alone(sandbox, daemon):
    app = Tracer(sandbox)
    app.begin("across")
    daemon.reload("[session default]\ncategories = *, debug.*\n")
    app.end()
    span = snapshot(sandbox).slices.one()
    assert span.dur and not span.args


@pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")
def test_other_sources_and_another_period_keep_the_history(sandbox):
    def samples():
        return snapshot(sandbox).counters.where(category="gpu", gap=False)

    def fdinfo_runs():
        return next(s["running"] for s in sandbox.status()["sources"] if s["name"] == "fdinfo")

    tree = GpuTree(sandbox.directory / "root")
    tree.put(4000001, 5, fdinfo(resident_local0="1 MiB"))
    daemon = sandbox.start_daemon("[session default]\nsources = none\n",
                                  env={"JUDDER_GPU_ROOT": str(tree.root)})
    Tracer(sandbox).instant("before")
    daemon.reload("[session default]\nsources = fdinfo\nsample_period = 1h\n")
    wait_until(samples, "the first sample")
    daemon.reload("[session default]\nsources = fdinfo\nsample_period = 10ms\n")
    for mib in [2, 3]:
        tree.put(4000001, 5, fdinfo(resident_local0=f"{mib} MiB"))
        wait_until(lambda: samples().where(value=mib << 20), "a sample within the hour")
    assert fdinfo_runs()
    daemon.reload("[session default]\nsources = none\n")
    assert not fdinfo_runs() and samples().where(value=1 << 20)
    assert marks(sandbox, "default") == ["before"]


def test_a_reload_brings_its_triggers(sandbox, daemon):
    def triggers():
        return [trigger["name"] for trigger in sandbox.status()["triggers"]]

    daemon.reload("[session new]\n[trigger slow]\nwhen = frame_time > 1ms\nafter = 0s\n")
    sandbox.judder("trigger", "slow")
    wait_until(lambda: list(sandbox.state.glob("snapshots/new-*.pftrace")), "the snapshot")
    daemon.reload("[trigger other]\ncolour = red\n")
    assert "slow" in triggers() and "other" not in triggers()
    daemon.reload("")
    assert "slow" not in triggers()


def test_a_reload_brings_its_budgets(sandbox, daemon):
    daemon.reload("[daemon]\ndisk_budget = 1\n")
    assert "disk_budget" in sandbox.judder("snapshot", status=1).stderr


CHANGES = "[session new]\nbuffer = 64K\n[session default]\nbuffer = 128K\n"


@pytest.mark.parametrize("config, line, cause", [
    (CHANGES + "colour = red\nsize = 3\n", 5, "unknown key 'colour'"),
    (CHANGES + "[session big]\n\nbuffer = 2M\n", 7, "File too large; try a smaller buffer"),
    ("".join(f"[session s{i}]\nbuffer = 64K\n" for i in range(32)), 64, "the limit of 32"),
], ids=["bad", "no room", "no slot"])
def test_a_config_that_fails_changes_nothing(sandbox, config, line, cause):
    daemon = sandbox.start_daemon("[session default]\nbuffer = 64K\n")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, -1))
    sandbox.judder("start", "by-hand", "--buffer", "64K")
    Tracer(sandbox).instant("before")

    error = daemon.reload(config)
    assert error.startswith(f"{daemon.config_path}:{line}: ") and cause in error
    for text in daemon.log(), sandbox.judder("status").stdout:
        assert f"the reload failed, and the old config stays: {error}" in text
    assert buffers(sandbox) == {"default": 64, "by-hand": 64}
    assert rings(sandbox) == ["by-hand.ring", "default.ring"]
    assert marks(sandbox, "default") == ["before"]

    assert daemon.reload(CHANGES) is None
    assert sandbox.status()["reload"] == {"applied": 1, "failed": 1, "error": None}


def test_a_config_that_has_gone_is_no_empty_one(sandbox):
    daemon = sandbox.start_daemon("[session mine]\nbuffer = 64K\n")
    daemon.config_path.unlink()
    daemon.process.send_signal(signal.SIGHUP)
    error = wait_until(lambda: sandbox.status()["reload"]["error"], "the reload")
    assert str(daemon.config_path) in error and buffers(sandbox) == {"mine": 64}
    assert error in sandbox.judder("doctor", "--json", status=None).stdout


def test_a_ring_that_cannot_be_made_at_the_start_names_its_line(sandbox):
    (sandbox.directory / "big.conf").write_text("\n[session big]\n")
    result = sandbox.run("prlimit", "--fsize=100000", JUDDERD, "--config", "big.conf",
                         "--state-dir", sandbox.state, status=1)
    assert "big.conf:2: cannot make the 8" in result.stderr


def test_the_manager_hears_of_each_reload_and_its_end(sandbox):
    with Notifications(sandbox) as manager:
        daemon = sandbox.start_daemon(env=manager.env)
        manager.next()
        error = daemon.reload("nonsense\n")
        assert manager.next().keys() == {"RELOADING", "MONOTONIC_USEC"}
        assert manager.next() == {"READY": "1",
                                  "STATUS": f"Recording: default; the reload failed: {error}"}
        daemon.reload("[session other]\n")
        assert manager.next()["RELOADING"] == "1"
        assert manager.next() == {"READY": "1", "STATUS": "Recording: other"}
