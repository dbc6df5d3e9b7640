"""Which snapshots judder-uplink sends, in what order, and at what cost."""

import json
import os
import re

import pytest

from harness import storage
from harness.faketime import libfaketime
from harness.programs import SOURCE, wait_until
from harness.uplink import UPLINK, needs_uplink
from harness.uploading import Device
from harness.web_servers import Handler, free_ports, scripted_server

pytestmark = needs_uplink
K = 1024
TRIGGERED_KIND = 2


@pytest.fixture
def device(sandbox):
    device = Device(sandbox, "[telemetry]\nlabel = release=1.5\nenabled = no\n")
    yield device
    device.stop()


@pytest.fixture
def server():
    with scripted_server() as server:
        yield server


def names(server, suffix=".pftrace"):
    return [path.rsplit("/", 1)[1] for path, _ in server.stored if path.endswith(suffix)]


def summaries(server):
    every = [json.loads(body) for path, body in server.stored if path.endswith(".json")]
    return {summary["file"]: summary for summary in every}


def await_budget(device, **wanted):
    return device.await_status(lambda queue: "daily_budget" in (queue["note"] or ""), **wanted)


def await_opt_in(device, disk=None):
    record = (disk or device.state) / "upload/uploads"
    wait_until(lambda: record.exists() and int(record.read_text().split()[3]) & TRIGGERED_KIND,
               "the opt-in")


def test_the_summary_follows_and_says_what_incidents_does(sandbox, device, server):
    note = 'a "note"\\ \N{SNOWMAN}'
    path = storage.save(sandbox, "--note", note)
    device.start(f"{server.url}/traces/?key=1", kinds="manual", header="X-Tenant: cars")
    assert device.await_sent(1)["sent_bytes"] == path.stat().st_size
    key = f"/traces/{device.instance}/{path.name}"
    (trace_key, trace), (summary_key, text) = server.stored
    assert (trace_key, summary_key) == (f"{key}?key=1", f"{key}.json?key=1")
    assert trace == path.read_bytes()
    summary, [listed] = json.loads(text), storage.incidents(sandbox)
    assert summary["incident"].pop("age_seconds") < listed.pop("age_seconds")
    assert summary == {"version": 1, "job": "judder", "instance": device.instance,
                       "labels": {"release": "1.5"}, "file": path.name, "trace": "uploaded",
                       "incident": listed}
    assert listed["note"] == note
    assert {request.headers["X-Tenant"] for request in server.requests} == {"cars"}
    assert len({request.client_address for request in server.requests}) == 1


def test_only_what_was_opted_in_to_at_the_time_goes(sandbox, device, server):
    device.incident()
    device.start(server.url, earlier=None)
    await_opt_in(device)
    storage.save(sandbox)
    sent = [device.incident()]
    device.await_sent(1)

    device.stop()
    sent.append(device.incident())
    device.start(server.url, earlier=None, kinds="triggered, manual")
    device.await_sent(1)

    device.start("off")
    assert device.process.wait() == 0
    device.incident()
    device.start(server.url, earlier=None, kinds="triggered, manual")
    await_opt_in(device)
    sent.append(storage.save(sandbox))
    device.await_sent(1)
    assert names(server) == [path.name for path in sent]

    device.start(server.url, earlier="yes", kinds="triggered, manual")
    device.await_sent(3)
    assert sorted(names(server)) == sorted(storage.contents(sent[0].parent))


def test_the_worst_go_first_until_the_budget_is_spent_which_a_restart_remembers(device, server):
    paths = {severity: device.incident(severity, 100 * K) for severity in (3, 9, 2, 5)}
    for sent in (2, 0):
        device.start(server.url, daily_budget="300K")
        assert await_budget(device, sent=sent, backlog=2)["backlog_bytes"] == 200 * K
        device.kill()
    assert names(server) == [paths[9].name, paths[5].name]
    device.start(server.url, daily_budget="1M")
    device.await_sent(2)
    assert names(server)[2:] == [paths[3].name, paths[2].name]


def test_a_step_of_the_clock_gives_no_new_budget_but_a_day_switched_off_does(device, server):
    library = libfaketime()

    def start(offset):
        device.start(server.url, daily_budget="150K", env={
            "LD_PRELOAD": library, "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"})

    device.incident(size=100 * K)
    device.incident(size=100 * K)
    for offset, sent in [("+0d", 1), ("+3d", 0), ("-3d", 0)]:
        start(offset)
        await_budget(device, sent=sent, backlog=1)
    device.stop()
    state = device.state / "upload/state"
    with open("/proc/sys/kernel/random/boot_id") as file:
        boot_id = file.read().strip()
    state.write_text(state.read_text().replace(boot_id, "0" * len(boot_id)))
    start("+400d")
    device.await_sent(1)


def test_failed_attempts_count_against_the_budget(device, server):
    server.behave = lambda request: request.refuse(503)
    device.incident(size=100 * K)
    device.start(server.url, daily_budget="300K")
    await_budget(device, errors=2, backlog=1)
    assert len(server.requests) == 2


def test_being_offline_costs_nothing(device, server):
    path = device.incident(size=16 * K)
    device.start(f"http://127.0.0.1:{free_ports(1)[0]}", daily_budget="32K")
    queue = device.await_status(lambda queue: queue["errors"] >= 3, backlog=1)
    assert "connect" in queue["last_failure"] and queue["oldest_seconds"] > 0
    device.start(server.url, daily_budget="32K")
    device.await_sent(1)
    assert names(server) == [path.name]


def test_one_that_exceeds_the_budget_leaves_a_summary_and_goes_once_that_is_raised(device, server):
    large, small = device.incident(9, 200 * K), device.incident(2)
    device.start(server.url, daily_budget="100K")
    assert device.await_sent(1)["dropped"] == 1
    assert names(server) == [small.name]
    assert summaries(server)[large.name]["trace"] == "too_large"
    device.start(server.url, daily_budget="1M")
    device.await_sent(1)
    assert names(server) == [small.name, large.name]
    assert summaries(server)[large.name]["trace"] == "uploaded"


def test_periodic_snapshots_leave_half_of_the_budget(sandbox, device, server):
    device.daemon.reload(storage.config("snapshot_every = 1s\n"))
    storage.fill(sandbox, 1)
    path = wait_until(lambda: storage.incidents(sandbox), "a periodic snapshot")[0]["path"]
    device.daemon.reload(storage.config())
    os.truncate(path, 60 * K)
    device.start(server.url, daily_budget="100K", kinds="periodic")
    device.await_status(dropped=1, backlog=0)
    assert path.rsplit("/", 1)[1] not in names(server)


def test_one_that_is_evicted_while_it_waits_is_counted(device, server):
    server.behave = lambda request: request.refuse(503)
    gone, kept = device.incident(2), device.incident(9)
    device.start(server.url)
    device.await_status(failing=True, backlog=2)
    gone.unlink()
    server.behave = Handler.store
    assert device.await_sent(1)["dropped"] == 1
    assert names(server) == [kept.name]


def test_one_that_is_evicted_in_mid_send_arrives_whole(device, server):
    path = device.incident(size=8 * K * K)
    server.behave = lambda request: (path.unlink(), request.store())
    device.start(server.url)
    assert device.await_status(sent_bytes=8 * K * K, backlog=0)["dropped"] == 0
    assert [len(body) for _, body in server.stored] == [8 * K * K]


def test_one_that_keeps_failing_lets_the_others_go(device, server):
    cursed, other = device.incident(9), device.incident(2)
    server.behave = lambda request: (request.refuse(500) if cursed.name in request.path
                                     else request.store())
    device.start(server.url)
    assert "resting" in device.await_status(sent=1, backlog=1, errors=3, refused=0)["note"]
    assert names(server) == [other.name]


@pytest.mark.parametrize("suffix", [".pftrace", ".json"])
def test_a_kill_in_mid_send_loses_nothing_and_repeats_only_that_request(device, server, suffix):
    first, second = device.incident(9), device.incident(2)
    server.behave = lambda request: (request.stall() if request.path.endswith(suffix) and
                                     second.name in request.path else request.store())
    device.start(server.url)
    wait_until(lambda: len(server.requests) == (3 if suffix == ".pftrace" else 4), "the request")
    device.kill()
    server.behave = Handler.store
    device.start(server.url)
    device.await_sent(1)
    assert names(server, "") == [first.name, f"{first.name}.json",
                                 second.name, f"{second.name}.json"]


def test_a_crash_loop_cannot_exceed_the_budget(device, server):
    server.behave = Handler.stall
    device.incident(size=100 * K)
    for count in (1, 2):
        device.start(server.url, daily_budget="300K")
        wait_until(lambda: len(server.requests) == count, "the request")
        device.kill()
    device.start(server.url, daily_budget="300K")
    await_budget(device)
    assert len(server.requests) == 2


@pytest.mark.parametrize("damage", [lambda text: text[:text.index("\n") + 1],
                                    lambda text: text.replace("uploads 1", "uploads 2")])
def test_a_damaged_record_sends_nothing_old(device, server, damage):
    device.incident()
    device.start(server.url, earlier=None)
    await_opt_in(device)
    device.stop()
    record = device.state / "upload/uploads"
    record.write_text(damaged := damage(record.read_text()))
    device.start(server.url, earlier=None)
    wait_until(lambda: record.read_text() != damaged, "a new record")
    new = device.incident()
    device.await_sent(1)
    assert names(server) == [new.name]
    assert "damaged" in device.log_path.read_text()


def test_the_record_forgets_snapshots_that_are_gone_unless_all_are(device, server):
    folder, record = device.incident().parent, device.state / "upload/uploads"
    device.start(server.url)
    device.await_sent(1)
    device.stop()
    gone = "".join(f"{number:016x} s 1\n" for number in range(300))
    record.write_text(record.read_text().replace("end\n", gone + "end\n"))
    away = folder.rename(folder.with_name("away"))
    # Other kinds make it write the record.
    device.start(server.url, kinds="triggered")
    wait_until(lambda: record.read_text().startswith("judder uploads 1 2\n"), "the record")
    assert gone in record.read_text()
    away.rename(folder)
    device.incident()
    device.await_sent(1)
    assert len(names(server)) == 2 == record.read_text().count(" s 1\n")


def test_nothing_goes_that_cannot_be_accounted_for(device, server):
    device.incident()
    device.state.mkdir()
    (device.state / "upload").write_text("in the way")
    device.start(server.url)
    assert f"cannot write in {device.state}/upload" in device.await_error()
    assert server.requests == []
    (device.state / "upload").unlink()
    assert not device.await_sent(1)["failing"]


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(K * K))


def test_a_disk_that_fills_in_mid_send_holds_the_rest_back_and_repeats_nothing(device, server):
    disk, first = device.use_small_disk(), device.incident()
    server.behave = lambda request: (fill(disk), request.store())
    device.start(server.url)
    assert "No space left" in device.await_error()
    second = device.incident()
    device.await_status(failing=True, backlog=2)
    assert len(server.requests) == 1
    server.behave = Handler.store
    (disk / "filler").unlink()
    assert not device.await_sent(2)["failing"]
    assert names(server) == [first.name, second.name] == list(summaries(server))


@pytest.mark.parametrize("opt_out", [{"url": "off"}, {"kinds": "manual"}], ids=["all", "a kind"])
def test_an_opt_out_holds_on_a_full_disk(device, server, opt_out):
    disk = device.use_small_disk()
    device.start(server.url, earlier=None)
    await_opt_in(device, disk)
    fill(disk)
    device.start(**{"url": server.url, **opt_out}, earlier=None)
    if "url" in opt_out:
        assert device.process.wait() == 0
    else:
        device.await_status()
        device.stop()
    device.incident()
    (disk / "filler").unlink()
    device.start(server.url, earlier=None)
    await_opt_in(device, disk)
    new = device.incident()
    device.await_status(lambda queue: queue["sent"], backlog=0)
    assert names(server) == [new.name]


def test_recording_goes_on_behind_a_stalled_server_and_status_says_so(sandbox, device, server):
    server.behave = lambda request: (request.refuse(503, b"come back later")
                                     if len(server.requests) == 1 else request.stall())
    device.incident(size=20 * K)
    device.start(server.url)
    wait_until(lambda: len(server.requests) == 2, "the second attempt")
    device.await_error()
    assert re.search(r"^upload \(failing\)\n  backlog +1 snapshot, 20.*\n(.*\n)*"
                     r"  last error .* ago: http.*: HTTP 503: come back later$",
                     sandbox.judder("status").stdout, re.MULTILINE)
    device.incident()
    assert len(storage.incidents(sandbox)) == 2 and not server.stored


def test_it_waits_for_judderd(sandbox, device, server):
    device.incident()
    device.daemon.stop()
    device.start(server.url)
    wait_until(lambda: "judderd is not running" in device.log_path.read_text(), "the error")
    sandbox.start_daemon(storage.config())
    device.await_sent(1)


@pytest.mark.parametrize("keys, error", [
    ({"url": "https://me:hunter2@127.0.0.1/"}, "no user or password"),
    ({"url": "https://me:1/hunter2@127.0.0.1/"}, "no user or password"),
    ({"url": "file:///hunter2"}, "starts with https://"),
    ({"url": "127.0.0.1/hunter2"}, "starts with https://"),
    ({"header": "Authorization: Bearer hunter2"}, "set token_file"),
    ({"token": "hunter2"}, "unknown key 'token'"),
    ({"token_file": "hunter2/x"}, "absolute path"),
    ({"username": "me:hunter2"}, "no colon"),
    ({"username": "me"}, "go together"),
    ({"token_file": "a", "username": "me", "password_file": "b"}, "choose one"),
    ({"s3_region": "us-east-1"}, "needs all of"),
    ({"url": "http://127.0.0.1/", "ca_file": "ca"}, "need a url that starts with https://"),
    ({"kinds": "triggered, nice"}, "expected some of"),
    ({"daily_budget": "20"}, "at least 32K"),
])
def test_a_bad_config_is_named_without_its_secret(sandbox, keys, error):
    text = "".join(f"{k} = {v}\n" for k, v in {"url": "https://127.0.0.1/", **keys}.items())
    result = sandbox.run(UPLINK, "--check-config", "--config", "/dev/stdin", status=1,
                         input="[upload]\n" + text)
    assert error in result.stderr and "hunter2" not in result.stderr + result.stdout


def test_the_shipped_config_turns_nothing_on_and_its_examples_are_valid(sandbox):
    shipped = SOURCE / "conf/uplink.conf"
    result = sandbox.run(UPLINK, "--config", shipped, "--state-dir", sandbox.state)
    assert "turns nothing on" in result.stderr and not sandbox.state.exists()
    examples = sandbox.directory / "uplink.conf"
    examples.write_text(re.sub(r"^#(?=\S)", "", shipped.read_text(), flags=re.MULTILINE))
    printed = sandbox.run(UPLINK, "--check-config", "--config", examples).stdout
    assert "= off" not in printed
    examples.write_text(printed)
    assert sandbox.run(UPLINK, "--check-config", "--config", examples).stdout == printed
