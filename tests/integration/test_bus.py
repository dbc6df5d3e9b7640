"""org.judder.Recorder1: its methods, properties and signal, on a real bus."""

import contextlib
import fcntl
import json
import os
import pathlib
import shutil
import socket
import xml.etree.ElementTree as ElementTree

import pytest

from harness import cli
from harness.bus import NAME, Bus, Client, Refusal, jeepney, needs_bus, wait_for_state
from harness.gpu_tree import built_with
from harness.programs import wait_until
from harness.tracer import Tracer, miss_a_frame_on_the_gpu, freeze, thaw
from harness.traces import Trace

pytestmark = needs_bus

CONFIG = "[trigger stutter]\nafter = 0\ncooldown = 1h\n"


@pytest.fixture
def bus(sandbox):
    return Bus(sandbox)


@pytest.fixture
def daemon(sandbox, bus):
    started = sandbox.start_daemon(CONFIG, env={"JUDDER_GPU_ROOT": str(sandbox.directory)})
    wait_for_state(sandbox, "serving")
    return started


@pytest.fixture
def client(bus, daemon):
    connected = Client(bus)
    yield connected
    connected.close()


def deliveries(daemon):
    count = 0
    for name in pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/comm"):
        try:
            count += name.read_text() == "judderd-deliver\n"
        except (FileNotFoundError, ProcessLookupError):
            pass
    return count


def test_the_interface_is_as_promised(client):
    def describe(member):
        words = [" ".join(filter(None, map(arg.get, ["direction", "type", "name"])))
                 for arg in member.findall("arg")]
        words += [member.get("type"), member.get("access")]
        words += [note.get("value") for note in member.findall("annotation")]
        return ", ".join(filter(None, words))

    [text] = client.call("Introspect", interface="org.freedesktop.DBus.Introspectable")
    interface = ElementTree.fromstring(text).find(f"interface[@name='{NAME}']")
    assert {member.get("name"): describe(member) for member in interface} == {
        "ListSessions": "out aa{sv} sessions",
        "StartSession": "in s name, in a{sv} options",
        "StopSession": "in s name, in a{sv} options",
        "Snapshot": "in s session, in h fd, in a{sv} options, out a{sv} summary",
        "SaveSnapshot": "in s session, in a{sv} options, out a{sv} summary",
        "Trigger": "in s name, in a{sv} options, out s result, out s detail",
        "SnapshotSaved": "s session, s path, a{sv} incident",
        "Version": "s, read, const",
        "Sessions": "as, read, false",
        "Producers": "u, read, false",
        "ProducersRejected": "t, read, false",
        "UptimeNs": "t, read, false",
        "CpuNs": "t, read, false",
        "ResidentBytes": "t, read, false",
        "Sources": "aa{sv}, read, false",
        "Triggers": "aa{sv}, read, false",
        "Storage": "a{sv}, read, false",
    }


def check(dictionary, **promised):
    """Its keys are field names of control.proto, where a new name would break no build."""
    assert {(key, kind) for key, (kind, _) in dictionary.items()} >= {
        (key, {"dict": "a{sv}", "dicts": "aa{sv}", "texts": "as"}.get(kind, kind))
        for kind, keys in promised.items() for key in keys.split()}


def typed_properties(client):
    call = client.send("GetAll", "s", NAME, interface="org.freedesktop.DBus.Properties")
    return {name: value for name, (_, value) in client.reply(call, convert=tuple)[0].items()}


def test_the_dictionaries_keys_are_as_promised(sandbox, client):
    def call(*args, **options):
        return client.reply(client.send(*args, **options), convert=tuple)[0]

    Tracer(sandbox).spans(1)
    [session] = call("ListSessions")
    check(session, s="name categories", texts="sources", b="stream", dict="events",
          t="sample_period_ns buffer_bytes used_bytes history_ns", dicts="producers")
    check(session["producers"][1][0], t="history_ns used_bytes", u="threads")
    summary = call("SaveSnapshot", "sa{sv}", "", {})
    check(summary, s="session path", t="bytes duration_ns frames vsyncs gpu_samples",
          dict="events", dicts="producers sources")
    for whole in session, summary:
        producer = whole["producers"][1][0]
        check(producer, i="pid", u="uid", s="name", b="connected", t="frames", dict="events")
        for part in whole, producer:
            check(part["events"][1], t="written kept dropped overwritten unmatched trimmed")

    values = typed_properties(client)
    check(values["Triggers"][0], s="name", b="under_way", u="today max_per_day",
          t="cooldown_left_ns started joined suppressed saved failed")
    check(values["Storage"], s="directory", b="failing",
          t="disk_budget_bytes min_free_bytes daily_write_budget_bytes written_today_bytes saved "
            "evicted failed used_bytes files")
    for source in values["Sources"]:
        check(source, s="name detail", b="running available")
    if built_with("WITH_SYSFS"):
        wait_until(lambda: any(source.get("absent") is True for source in
                               client.properties()["Sources"]), "sysfs to find no GPU")


def test_the_keys_of_what_went_wrong_are_as_promised(sandbox, bus):
    sandbox.start_daemon("[trigger t]\nsession = default\nwhen = frame_time > 1s\nafter = 0\n",
                         env={"JUDDER_GPU_ROOT": str(sandbox.directory),
                              "JUDDER_HELPER_SOCKET": str(sandbox.directory / "no-helper")})
    wait_for_state(sandbox, "serving")
    sandbox.state.mkdir(exist_ok=True)
    (sandbox.state / "snapshots").write_text("in the way")
    with contextlib.closing(Client(bus)) as client:
        client.Trigger("t")
        trigger = wait_until(lambda: next((state for state in typed_properties(client)["Triggers"]
                                           if "failure" in state), None), "the failure")
        check(trigger, s="session when failure")
        check(typed_properties(client)["Storage"], s="last_failure", t="since_failure_ns")
        if built_with("WITH_HELPER") and built_with("WITH_FDINFO"):
            source = wait_until(lambda: next((state for state in typed_properties(client)["Sources"]
                                              if "helper" in state), None), "a look for the helper")
            check(source, s="helper helper_problem helper_fix")


@pytest.mark.skipif(not shutil.which("busctl"), reason="needs busctl, from systemd")
def test_busctl_starts_lists_and_stops_a_session(sandbox, bus, daemon):
    app = Tracer(sandbox)
    app.spans(1)
    bus.busctl("call", "StartSession", "sa{sv}", "second", 3, "buffer_bytes", "t", 1 << 20,
               "sources", "s", "none", "sample_period_ns", "t", 50_000_000)
    app.spans(3)
    [[_, second]] = json.loads(bus.busctl("call", "ListSessions", "--json=short").stdout)["data"]
    [producer] = second["producers"]["data"]
    assert [second[key]["data"] for key in ["name", "buffer_bytes", "sources", "sample_period_ns"]
            ] == ["second", 1 << 20, [], 50_000_000]
    assert producer["pid"]["data"] == app.pid
    assert producer["events"]["data"]["written"] == {"type": "t", "data": 12}

    assert bus.busctl("get-property", "Sessions").stdout == 'as 2 "default" "second"\n'
    bus.busctl("call", "StopSession", "sa{sv}", "default", 0)
    assert [session["name"] for session in sandbox.status()["sessions"]] == ["second"]


def test_properties_agree_with_status(sandbox, client):
    Tracer(sandbox).spans(1)
    client.SaveSnapshot("")
    before, values, after = sandbox.status(), client.properties(), sandbox.status()["daemon"]
    assert (values["Version"], values["Producers"], values["ProducersRejected"]) == (
        after["version"], 1, 0)
    for name, key in [("UptimeNs", "uptime_seconds"), ("CpuNs", "cpu_seconds")]:
        assert before["daemon"][key] - 0.001 <= values[name] / 1e9 <= after[key] + 0.001
    assert after["resident_bytes"] / 2 < values["ResidentBytes"] < after["resident_bytes"] * 2
    assert [(source["name"], source["running"]) for source in values["Sources"]] == [
        (source["name"], source["running"]) for source in before["sources"]]
    for key in ["directory", "used_bytes", "files", "disk_budget_bytes", "min_free_bytes", "saved",
                "daily_write_budget_bytes", "written_today_bytes", "evicted", "failed", "failing",
                "unlabelled_bytes", "unlabelled_files"]:
        assert values["Storage"][key] == before["storage"][key]


def test_a_bad_call_is_refused_by_name_and_changes_nothing(sandbox, client):
    for method, name, options, error in [
        ("StartSession", "../x", {}, "InvalidArgs: a session's name is"),
        ("StartSession", "x\ufffe", {}, "InvalidArgs: the name holds a Unicode noncharacter"),
        ("StartSession", "default", {}, "Recorder1.Error.SessionExists"),
        ("StartSession", "x", {"bufer": ("t", 1)}, "no option 'bufer'; it has categories, sou"),
        ("StartSession", "x", {"buffer_bytes": ("s", "1M")}, "has the type 't', and not 's'"),
        ("StartSession", "x", {"buffer_bytes": ("t", 1)}, "InvalidArgs: a session's buffer is"),
        ("StartSession", "x", {"categories": ("s", "")}, "InvalidArgs: .*at least one pattern"),
        ("StartSession", "x", {"categories": ("s", "\uffff")}, "InvalidArgs: .*noncharacter"),
        ("StartSession", "x", {"sources": ("s", "sonar")}, "InvalidArgs: .*sonar"),
        ("StopSession", "", {}, "Recorder1.Error.NoSuchSession"),
        ("StopSession", "é" * 40, {}, r"NoSuchSession: .*é\?'; the running ones are: default"),
        ("StopSession", "default", {"now": ("b", True)}, "no option 'now'; it has none"),
        ("SaveSnapshot", "x", {}, "Recorder1.Error.NoSuchSession"),
        ("SaveSnapshot", "", {"note": ("s", "x" * 256)}, "InvalidArgs: a note has at most 255"),
        ("Trigger", "", {}, "InvalidArgs: a trigger needs a name"),
    ]:
        with pytest.raises(Refusal, match=error):
            client.call(method, "sa{sv}", name, options)
    # sd-bus fails to read this one, and does not answer it.
    client.send("Get", "ss", NAME, "\uffff", interface="org.freedesktop.DBus.Properties")
    assert client.properties()["Sessions"] == ["default"]


def test_calls_are_run_in_order(client):
    serials = [client.send(method, "sa{sv}", "x", {"buffer_bytes": ("t", 1 << 16)} if start else {})
               for _ in range(20) for method, start in [("StartSession", 1), ("StopSession", 0)]]
    assert [client.reply(serial) for serial in serials] == [[]] * 40


def test_a_start_is_answered_once_apps_have_switched(sandbox, client):
    client.StopSession("default")
    app = Tracer(sandbox)
    app.spans(1)
    client.StartSession("late")
    app.spans(2)
    assert sandbox.session("late")["events"]["written"] == 8


@pytest.mark.threads
def test_a_snapshot_goes_to_a_file_from_its_offset(sandbox, client):
    Tracer(sandbox).spans(100)
    path = sandbox.directory / "out.pftrace"
    with path.open("wb", buffering=0) as file:
        file.write(b"mine")
        [summary] = client.reply(client.begin_snapshot(file))
        written = path.read_bytes()
        [recent] = client.reply(client.begin_snapshot(file, "default", last_ns=("t", 1)))
    assert "path" not in summary
    assert (written[:4], len(written)) == (b"mine", 4 + summary["bytes"])
    path.write_bytes(written[4:])
    assert len(Trace(path).slices) == 200
    assert (summary["producers"][0]["events"]["kept"], recent["producers"][0]["events"]["kept"]
            ) == (400, 0)


def small_socket():
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
    return open(ours.detach(), "rb", buffering=0), open(theirs.detach(), "wb", buffering=0)


@pytest.mark.parametrize("channel, is_blocking", [
    (cli.small_pipe, True), (cli.small_pipe, False), (small_socket, True)])
def test_a_stalled_reader_holds_up_nothing_and_gets_it_all(sandbox, client, channel, is_blocking):
    Tracer(sandbox).spans(2000)
    reader, writer = channel()
    os.set_blocking(writer.fileno(), is_blocking)
    flags = fcntl.fcntl(writer, fcntl.F_GETFL)
    serial = client.begin_snapshot(writer)
    cli.wait_for_bytes(reader)
    client.StopSession("default")
    assert sandbox.status()["sessions"] == []
    assert fcntl.fcntl(writer, fcntl.F_GETFL) == flags
    writer.close()
    (sandbox.directory / "out").write_bytes(reader.readall())
    assert client.reply(serial)[0]["bytes"] == (sandbox.directory / "out").stat().st_size
    assert len(Trace(sandbox.directory / "out").slices) == 4000


def test_a_bad_descriptor_gets_its_reason(sandbox, client):
    Tracer(sandbox).paced_spans(20_000)
    reader, writer = cli.small_pipe()
    reader.close()
    for file, error in [(open(os.devnull, "rb"), "InvalidArgs: .* not open for writing"),
                        (open("/dev/full", "wb"), "WriteFailed: .*No space left on device"),
                        (writer, "WriteFailed: .*Broken pipe")]:
        with file, pytest.raises(Refusal, match=error):
            client.reply(client.begin_snapshot(file))


@pytest.mark.parametrize("channel", [cli.small_pipe, small_socket])
def test_stalled_snapshots_share_the_limit_and_go_with_their_caller(sandbox, bus, daemon, client,
                                                                    channel):
    Tracer(sandbox).spans(2000)
    leaver, channels = Client(bus), [channel() for _ in range(8)]
    for reader, writer in channels:
        leaver.begin_snapshot(writer)
        cli.wait_for_bytes(reader)
    assert "8 snapshots are being written" in sandbox.judder("snapshot", status=1).stderr
    with pytest.raises(Refusal, match="LimitsExceeded"):
        client.SaveSnapshot("")
    assert deliveries(daemon) == 8
    leaver.close()
    wait_until(lambda: deliveries(daemon) == 0, "the snapshots to stop")
    wait_until(lambda: sandbox.judder("snapshot", status=None).returncode == 0, "room for another")


def test_only_the_bus_can_say_that_a_caller_has_left(sandbox, bus, client):
    Tracer(sandbox).spans(2000)
    reader, writer = cli.small_pipe()
    serial = client.begin_snapshot(writer)
    writer.close()
    cli.wait_for_bytes(reader)
    other, name = Client(bus), client.connection.unique_name
    signal = jeepney.new_signal(
        jeepney.DBusAddress("/org/freedesktop/DBus", interface="org.freedesktop.DBus"),
        "NameOwnerChanged", "sss", (name, name, ""))
    signal.header.fields[jeepney.HeaderFields.destination] = NAME
    other.connection.send(signal)
    other.properties()
    assert len(reader.readall()) == client.reply(serial)[0]["bytes"]


def test_a_call_whose_sender_has_left_is_not_run(sandbox, bus, daemon, client):
    freeze(daemon.process)
    leaver = Client(bus)
    leaver.send("StopSession", "sa{sv}", "default", {})
    leaver.close()
    wait_until(lambda: client.ask_bus("NameHasOwner", "s", leaver.connection.unique_name) == [0],
               "the bus to notice")
    thaw(daemon.process)
    assert client.properties()["Sessions"] == ["default"]
    assert "call of StopSession: its sender left" in daemon.log()


def test_a_stop_finishes_what_was_begun_and_takes_no_more(sandbox, daemon, client):
    Tracer(sandbox).spans(2000)
    reader, writer = cli.small_pipe()
    serial = client.begin_snapshot(writer)
    writer.close()
    cli.wait_for_bytes(reader)
    daemon.process.terminate()
    wait_until(lambda: not (sandbox.runtime / "control.sock").exists(), "the stop to begin")
    with pytest.raises(Refusal, match="Recorder1.Error.ShuttingDown"):
        client.StartSession("x")
    assert len(reader.readall()) == client.reply(serial)[0]["bytes"]
    daemon.stop()


def test_a_write_that_cannot_be_cancelled_holds_up_nothing(sandbox, bus, daemon, client):
    """A terminal says that it has room, and then blocks like a file on a dead server."""
    Tracer(sandbox).spans(5000)
    master, slave = os.openpty()
    with open(master, "rb") as screen, open(slave, "wb") as terminal:
        leaver = Client(bus)
        leaver.begin_snapshot(terminal)
        assert wait_until(lambda: deliveries(daemon), "the delivery") == 1
        wait_until(lambda: cli.has_output(screen), "the trace to begin")
        leaver.close()
        assert len(Trace(client.SaveSnapshot("")[0]["path"]).slices) == 10_000
        daemon.stop()
    assert "cut short" not in daemon.log()


def test_each_saved_snapshot_is_announced(sandbox, client):
    client.listen()
    [summary] = client.SaveSnapshot("", note=("s", "by bus"))
    assert client.next_signal() == ["default", summary["path"],
                                    {"kind": "manual", "note": "by bus"}]
    assert os.path.getsize(summary["path"]) == summary["bytes"]

    sandbox.judder("snapshot", "-o", "not-saved.pftrace")
    path = sandbox.judder("snapshot").stdout.strip()
    assert client.next_signal() == ["default", path, {"kind": "manual"}]

    assert client.Trigger("stutter")[0] == "started"
    session, path, incident = client.next_signal()
    assert os.path.exists(path)
    assert {"kind": "triggered", "trigger": "stutter", "firings": 1, "severity": 1,
            "pid": os.getpid(), "app": "D-Bus"}.items() <= incident.items()
    result, detail = client.Trigger("stutter")
    assert result == "suppressed" and "cooldown" in detail
    [state] = [state for state in client.properties()["Triggers"] if state["name"] == "stutter"]
    assert {"started": 1, "joined": 0, "suppressed": 1, "saved": 1, "failed": 0, "today": 1,
            "under_way": False}.items() <= state.items()
    assert state["max_per_day"] > 1 and 0 < state["cooldown_left_ns"] <= 3600e9


def test_the_signal_has_an_incidents_cause(sandbox, daemon, client):
    daemon.reload("[trigger now]\nafter = 0\n")
    client.listen()
    miss_a_frame_on_the_gpu(sandbox)
    client.Trigger("now")
    incident = client.next_signal()[2]
    assert incident["cause"] == "gpu"
    assert incident["explanation"].startswith("frame 6 of panel: GPU")


@pytest.mark.threads
def test_what_is_recovered_after_a_crash_is_announced(sandbox, daemon, client):
    Tracer(sandbox).spans(10)
    assert sandbox.session()["events"]["written"] == 40
    client.listen()
    daemon.kill()
    wait_until(lambda: client.ask_bus("NameHasOwner", "s", NAME) == [0], "the bus to notice")
    sandbox.start_daemon(CONFIG)
    session, path, incident = client.next_signal()
    assert (session, incident["kind"], len(Trace(path).slices)) == ("default", "recovered", 20)


def test_a_snapshot_that_cannot_be_saved_says_why(sandbox, client):
    shutil.rmtree(sandbox.state, ignore_errors=True)
    sandbox.state.write_text("a file in the way")
    with pytest.raises(Refusal, match=f"WriteFailed: .*{sandbox.state}"):
        client.SaveSnapshot("")


def test_text_that_the_bus_would_refuse_is_repaired(sandbox, bus):
    sandbox.state = sandbox.directory / os.fsdecode(
        b"\xff" + "\ufdd0 \uffff \U0010fffe é\ufffd\U0001f600".encode())
    sandbox.start_daemon()
    wait_for_state(sandbox, "serving")
    client = Client(bus)
    client.listen()
    [summary] = client.SaveSnapshot("")
    assert "/???? ??? ???? é\ufffd\U0001f600/snapshots/" in summary["path"]
    assert client.next_signal()[1] == summary["path"]
