"""What a saved snapshot says of itself, in the trace, the report and `judder incidents`."""

import json
import os
import re

import pytest

from harness import cli
from harness.emulation import IS_ARMHF
from harness.faketime import libfaketime
from harness.programs import SOURCE
from harness.storage import AT_ONCE, config, cost, fill, fire, incidents, save
from harness.tracer import snapshot
from harness.traces import Trace, judge, query


def report(sandbox, path):
    return json.loads(sandbox.judder("report", path, "--format", "json").stdout)


def test_a_saved_snapshot_is_the_same_trace_compressed(sandbox):
    sandbox.start_daemon(config())
    fill(sandbox, 8000)
    summary = json.loads(sandbox.judder("snapshot", "--json").stdout)
    saved, plain = Trace(summary["path"]), snapshot(sandbox)
    plain_path = sandbox.directory / "snapshot.pftrace"
    assert summary["bytes"] == os.path.getsize(summary["path"]) < plain_path.stat().st_size / 3
    assert len(saved.slices) == 16_000
    for key in "ts", "dur", "name":
        assert saved.slices.column(key) == plain.slices.column(key)
    ours, theirs = (sandbox.judder("report", path).stdout.partition("Spans")[2]
                    for path in (summary["path"], plain_path))
    assert ours == theirs and "8000" in ours.replace(",", "")


def test_a_trigger_is_named_in_the_trace_the_report_and_the_list(sandbox):
    sandbox.start_daemon(config("[trigger tap]\n" + AT_ONCE))
    app = fill(sandbox, 10)
    app.trigger("tap")
    app.flush()
    fire(sandbox, "other")
    listed = next(i for i in incidents(sandbox) if i["trigger"] == "tap")
    assert (listed["kind"], listed["app"], listed["pid"], listed["severity"], listed["firings"]) \
        == ("triggered", "tracer", app.pid, 1, 1)
    assert listed["path"].endswith("Z-tap.pftrace")

    trace = Trace(listed["path"])
    note = trace.instants.one(category="judder", name="incident")
    assert note.args.items() >= {"trigger": "tap", "app": "tracer", "pid": app.pid}.items()
    assert note.ts == trace.instants.one(category="judder.trigger").ts
    assert "the trigger 'tap' fired at" in sandbox.judder("report", listed["path"]).stdout
    sandbox.judder("convert", listed["path"], "-o", "converted.json")
    assert report(sandbox, "converted.json")["notes"] == report(sandbox, listed["path"])["notes"]
    assert re.search(rf"^\S+ \S+  tap +tracer +- +1\.0  {listed['path']}$",
                     sandbox.judder("incidents").stdout, re.M)

    manual = (SOURCE / "docs/reference/judder.1.scd").read_text().partition("\n# JSON\n")[2]
    assert [key for key in listed if f"*{key}*" not in manual] == []
    described = (SOURCE / "docs/reference/trace-format.md").read_text()
    keys = [*note.args, *(key.removeprefix("judder.") for key in trace.attributes)]
    assert [key for key in keys if f"`{key}`" not in described] == []


def test_perfetto_opens_a_saved_snapshot(sandbox):
    def attribute(path, key):
        return query(path, "select coalesce(str_value, cast(int_value as text)) from metadata "
                     f"where name = 'trace_attribute.judder.{key}'")

    sandbox.start_daemon(config("[trigger tap]\n" + AT_ONCE))
    fill(sandbox, 8000)
    path = save(sandbox, "--note", "the map froze")
    judge(path)
    assert attribute(path, "note") == [("the map froze",)]
    assert [str(uid) for uid, in attribute(path, "uid")] == ["-1"]
    fire(sandbox, "tap")
    path = incidents(sandbox)[-1]["path"]
    judge(path)
    assert attribute(path, "trigger") == [("tap",)]


@pytest.mark.parametrize("name", ["../../x", "/etc/x", "a b\x1b[2J", "é" * 31])
def test_a_triggers_name_stays_a_name(sandbox, name):
    sandbox.start_daemon(config("[trigger *]\n" + AT_ONCE))
    assert fire(sandbox, name)["saved"] == 1
    (path,) = sandbox.directory.rglob("*.pftrace")
    assert path.parent == sandbox.state / "snapshots"
    assert re.fullmatch(r"default-[0-9T.]+Z-[\w-]+\.pftrace", path.name, re.A)
    assert [i["trigger"].replace("\x1b", "?") for i in incidents(sandbox)] \
        == [name.replace("\x1b", "?")]
    assert "\x1b" not in sandbox.judder("incidents").stdout + sandbox.judder("report", path).stdout


def test_a_note_labels_a_snapshot_and_stays_text(sandbox, daemon):
    assert sandbox.judder("incidents").stderr == "judder: no incidents\n"
    path = save(sandbox, "--note", 'é "x"\n\x1b[2J\udcff')
    save(sandbox, "--note", "n" * 255)
    save(sandbox)
    assert [i["note"] for i in incidents(sandbox)] == ['é "x"\n\x1b[2J?', "n" * 255, None]
    assert 'note: é "x"??[2J?\n' in sandbox.judder("incidents").stdout
    assert 'note: é "x"??[2J?\n' in sandbox.judder("report", path).stdout
    assert snapshot(sandbox, "--note", "mine").instants.one(name="incident").args["note"] == "mine"
    assert "shorten it to 255" in sandbox.judder("snapshot", "--note", "n" * 256, status=2).stderr
    assert "--since" in sandbox.judder("incidents", "--since", "soon", status=2).stderr
    assert len(incidents(sandbox, "--since", "24h")) == 3
    assert incidents(sandbox, "--since", "1us") == []


@cli.needs_root
def test_the_list_is_for_those_who_may_control(sandbox, daemon):
    save(sandbox, "--note", "secret")
    (sandbox.runtime / "control.sock").chmod(0o666)
    result = sandbox.run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                         cli.JUDDER, "incidents", status=1)
    assert "may control judderd" in result.stderr and result.stdout == ""


@pytest.fixture
def wall_clock(sandbox):
    """Sets the wall clock of a daemon that has `.env`."""
    if IS_ARMHF:
        pytest.skip("libfaketime moves a timer past the end of armhf's time_t")
    library = libfaketime()
    path = sandbox.directory / "faketime"

    def set_to(time):
        path.with_suffix(".new").write_text(time)
        path.with_suffix(".new").replace(path)

    set_to.env = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(path), "TZ": "UTC",
                  "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    return set_to


def test_a_wall_clock_that_jumps_ends_no_cooldown_and_no_day(sandbox, wall_clock):
    text = config("[trigger tap]\nafter = 0s\ncooldown = 1h\n")
    wall_clock("1970-01-01 00:00:05")
    daemon = sandbox.start_daemon(text, env=wall_clock.env)
    written = fire(sandbox, "tap")["written_today_bytes"]
    for time in "2031-01-01 00:00:00", "2041-01-01 00:00:00", "1970-01-01 00:00:01":
        wall_clock(time)
        for _ in range(2):
            firing = sandbox.judder("trigger", "--json", "tap", status=None).stdout
            assert json.loads(firing)["result"] == "suppressed"
            assert sandbox.status()["storage"]["written_today_bytes"] == written
            assert [i["time"][:4] for i in incidents(sandbox, "--since", "1h")] == ["1970"]
            daemon.stop()
            daemon = sandbox.start_daemon(text, env=wall_clock.env)


def test_the_oldest_is_evicted_whatever_the_wall_clock_said(sandbox, wall_clock):
    paths = []
    for time in ["2041-06-01 00:00:00", "2031-06-01 00:00:00"] + 3 * ["1970-01-01 00:00:05"]:
        wall_clock(time)
        daemon = sandbox.start_daemon(config(disk_budget="12K"), env=wall_clock.env)
        paths.append(save(sandbox))
        assert paths[-1].name.startswith("default-" + time[:4]) and cost(paths[-1:]) == 4096
        assert [i["path"] for i in incidents(sandbox)] == [str(path) for path in paths[-3:]]
        daemon.stop()
    assert len(set(paths)) == 5
