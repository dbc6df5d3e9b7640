"""What each release stored still opens whole, and each name that it offered is still there."""

import contextlib
import gzip
import json
import shutil

import pytest

from harness import exchange, interface, storage, web_servers
from harness.gpu_tree import built_with
from harness.programs import BUILD, JUDDERD, SOURCE, TIMEOUT, wait_until
from harness.protobuf import fields
from harness.tracer import snapshot
from harness.traces import Trace
from harness.uplink import UPLINK, Receiver, Uplink, needs_uplink

MS = 1_000_000


@pytest.fixture(params=sorted((SOURCE / "tests/released").glob("[0-9]*")), ids=lambda at: at.name)
def release(request):
    return request.param


def start_daemon(sandbox, release):
    return sandbox.start_daemon((release / "judder.conf").read_text())


def stored_snapshot(release):
    path, = release.glob("state/snapshots/*.pftrace")
    return path


def copy_writable(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for path in [target, *target.rglob("*")]:
        path.chmod(0o700)


def check_story(trace):
    """All that released_app.c does."""
    spans = trace.slices.where(category="gfx")
    assert sorted((span.name, span.depth) for span in spans) == [
        ("compile", 2), ("fetch", 0), ("level 3", 1), ("load", 0), ("stall", 0), ("upload", 2)]
    assert spans.one(name="upload").args == {
        "offset": -7, "bytes": 2**64 - 1, "cached": True, "scale": 0.25, "file": "wåll.png"}
    load = spans.one(name="load")
    assert load.thread_dur > 0 and load.process.name == "released_app"
    assert spans.one(name="fetch").dur >= 700 * MS
    assert trace.instants.where(category="input").column("name") == ["key a", "tap"]
    assert (trace.flows.one().source.name, trace.flows.one().target.name) == ("load", "tap")
    assert trace.counters.one(name="textures").value == 42
    assert trace.counters.where(name="triangles", gap=False).column("value") == [0, 900]
    assert trace.slices.where(name="scene").column("dur") == [3 * MS] * 12
    shown = trace.instants.where(name="presented").column("ts")
    assert [(after - before) // MS for before, after in zip(shown, shown[1:])] == [
        50, 50, 50, 50, 50, 50, 150, 50, 50, 100]
    account = trace.accounts.one(process="released_app")
    assert account.written == account.kept > 0


def check_gpu(trace):
    """What start_device() gives it."""
    values = {(sample.name.split(" (")[0], sample.pid): sample.value
              for sample in trace.counters.where(gap=False)}
    assert (values["GPU clock", 0], values["GPU temperature", 0], values["GPU throttled", 0]) == (
        300, 71, 1)
    assert 2 << 20 in [value for (_, pid), value in values.items() if pid == 4000001]


def assert_holds(now, then, path=""):
    """Fields may be added, and a sum's last bits differ between machines."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{path}.{key} is gone"
            assert_holds(now[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}[{index}]")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), path


def test_its_snapshot_is_read_whole(sandbox, release):
    sandbox.judder("convert", stored_snapshot(release), "-o", "today.pftrace")
    check_story(trace := Trace(sandbox.directory / "today.pftrace"))
    check_gpu(trace)


def test_its_snapshot_gives_its_report_and_its_report_is_read(sandbox, release):
    shutil.copy(stored_snapshot(release), sandbox.directory / "snapshot.pftrace")
    report = sandbox.judder("report", "snapshot.pftrace", "--format", "json").stdout
    assert_holds(json.loads(report), json.loads((release / "report.json").read_text()))
    sandbox.judder("compare", release / "report.json", "snapshot.pftrace",
                   "--fail-on", "frame_time.max>+1%")


def test_its_state_directory_is_taken_over(sandbox, release):
    copy_writable(release / "state", sandbox.state)
    daemon = start_daemon(sandbox, release)
    incident, = storage.incidents(sandbox)
    assert (incident["trigger"], incident["app"]) == ("map-stall", "released_app")
    trigger, = (row for row in sandbox.status()["triggers"] if row["name"] == "map-stall")
    assert trigger["fired"] == 1
    assert "warning" not in daemon.log()


def test_its_ring_file_is_recovered(sandbox, release):
    (sandbox.runtime / "rings").mkdir(parents=True, mode=0o700)
    ring = gzip.decompress((release / "default.ring.gz").read_bytes())
    (sandbox.runtime / "rings/default.ring").write_bytes(ring)
    daemon = start_daemon(sandbox, release)
    incident, = wait_until(lambda: storage.incidents(sandbox), "the recovery")
    check_story(trace := Trace(incident["path"]))
    check_gpu(trace)
    assert "damaged" not in daemon.log()


@needs_uplink
def test_its_spool_is_sent(sandbox, release):
    uplink = Uplink(sandbox)
    copy_writable(release / "uplink-state", uplink.state)
    n_batches = len(list(uplink.spool.glob("*.batch")))
    with web_servers.scripted_server() as server:
        receiver = Receiver(server)
        uplink.push(receiver.url, interval="1h")
        wait_until(lambda: len(receiver.accepted) >= n_batches, "the batches")
        uplink.stop()
    assert [value for _, value in receiver.samples("judder_up")].count(1) >= n_batches
    assert 11 in [value for _, value in receiver.samples("judder_frames_drawn_total",
                                                         surface="map", release="1.5")]


@needs_uplink
def test_what_it_uploaded_does_not_go_again(sandbox, release):
    uplink = Uplink(sandbox)
    copy_writable(release / "uplink-state", uplink.state)
    copy_writable(release / "state", sandbox.state)
    start_daemon(sandbox, release)
    sandbox.judder("trigger", "crash")
    with web_servers.scripted_server() as server:
        uplink.write_config("upload", {"url": server.url, "check_every": "100ms", "earlier": "yes"})
        uplink.restart()
        uplink.await_report(lambda report: report["upload"]["sent"]
                            and not report["upload"]["backlog"])
        uplink.stop()
    assert [path.split("-")[-1] for path, _ in server.stored
            if path.endswith(".pftrace")] == ["crash.pftrace"]


@pytest.mark.parametrize("program, name", [
    (JUDDERD, "judder.conf"), pytest.param(UPLINK, "uplink.conf", marks=needs_uplink)])
def test_its_config_means_the_same(sandbox, release, program, name):
    result = sandbox.run(program, "--check-config", "--config", release / name)
    today = iter(result.stdout.splitlines())
    assert [line for line in (release / f"{name}.checked").read_text().splitlines()
            if line not in today] == []


def recorded_steps(release):
    return json.loads((release / "exchange.json").read_text())


def kind_of(message):
    """The version, and the number of the body."""
    (_, version), (number, _) = fields(message[4:])
    return version, number


def test_its_library_is_recorded_by_this_daemon(sandbox, release):
    start_daemon(sandbox, release)
    steps = recorded_steps(release)
    assert list(map(kind_of, exchange.play_producer(sandbox, steps))) == [
        kind_of(bytes.fromhex(step["bytes"])) for step in steps if step["from"] == "daemon"]
    check_story(snapshot(sandbox))


def test_this_library_talks_to_its_daemon(sandbox, release):
    process, app = exchange.start_app(sandbox, interface.RELEASED_APP)
    steps = recorded_steps(release)
    known = {kind_of(bytes.fromhex(step["bytes"])) for step in steps if step["from"] == "producer"}
    settings, *_, flush, flushed = (bytes.fromhex(step["bytes"]) for step in steps[1:])
    said = set()
    with app:
        app.send(settings)
        while message := exchange.receive(app)[0]:
            said.add(kind_of(message))
            if message == flush:
                app.send(flushed)
    process.wait(TIMEOUT)
    assert said == known


def test_an_app_written_for_it_is_recorded(sandbox, daemon):
    assert sandbox.run(interface.RELEASED_APP, status=None).stdout == ""
    check_story(snapshot(sandbox))


def released_names(release, *kinds):
    names = {line for line in (release / "names.txt").read_text().splitlines()
             if line.split()[0] in kinds}
    assert names
    return names


def test_its_symbols_and_macros_are_all_there(sandbox, release):
    names, today = released_names(release, "library"), interface.library(sandbox)
    assert names - today == set()
    nodes = {name.split()[2] for name in names if name.split()[1] == "symbol"}
    assert {name for name in today - names if name.split()[2] in nodes} == set(), (
        "a new symbol needs a new version node")


def test_its_headers_declare_all_that_they_did(sandbox, release):
    assert released_names(release, "header") - interface.headers(sandbox) == set()


@pytest.mark.skipif(not all(built_with(f"WITH_{part}") for part in [
    "FDINFO", "HELPER", "SYSTEMD", "UPLINK", "VULKAN"]), reason="built without some parts")
def test_its_variables_are_all_there(sandbox, release):
    assert released_names(release, "variable") - interface.variables(sandbox) == set()


def test_its_options_are_all_there(sandbox, release):
    built = {name for name in released_names(release, "option")
             if (BUILD / name.split()[1]).exists()}
    assert built - interface.options(sandbox) == set()


@needs_uplink
@pytest.mark.skipif(not built_with("WITH_SYSFS") or not built_with("WITH_FDINFO"),
                    reason="built without the GPU sources")
def test_its_fields_and_metrics_are_all_there(sandbox, release):
    names = released_names(release, "json", "metric")
    with interface.outputs(sandbox, release) as outputs:
        # The GPU's come with its first readings.
        with contextlib.suppress(AssertionError):
            wait_until(lambda: names <= outputs(), "the last of them")
        assert names - outputs() == set()
