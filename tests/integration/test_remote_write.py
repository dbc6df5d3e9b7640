"""What judder-uplink pushes, and what it does when the server, the disk or a clock fails."""

import resource
import shutil
import socket
import ssl
import time

import pytest

from harness import web_servers
from harness.faketime import libfaketime
from harness.programs import wait_until
from harness.telemetry import NO_SOURCES, draw
from harness.tracer import freeze, thaw
from harness.uplink import STALE, Receiver, Uplink, decode_write, needs_uplink, spool_record

pytestmark = needs_uplink

DAY = 86400
CONFIG = NO_SOURCES + "[telemetry]\nlabel = Site=Oslo\nlabel = release=1.5\n"


@pytest.fixture
def daemon(sandbox):
    return sandbox.start_daemon(CONFIG)


@pytest.fixture
def receiver():
    with web_servers.scripted_server() as server:
        yield Receiver(server)


@pytest.fixture
def uplink(sandbox, daemon, receiver):
    uplink = Uplink(sandbox)
    yield uplink
    uplink.stop()


def values(samples):
    return [value for _, value in samples]


def changes(samples):
    return [v for i, v in enumerate(values(samples)) if i == 0 or v != samples[i - 1][1]]


def assert_in_order(samples):
    times = [at for at, _ in samples]
    assert times and times == sorted(set(times))


def plant(uplink, *files):
    uplink.spool.mkdir(parents=True)
    for number, contents in enumerate(files, 1):
        (uplink.spool / f"{number:012}.batch").write_bytes(contents)


def test_series_begin_at_zero_and_end_with_a_stale_marker(sandbox, daemon, uplink, receiver):
    def drawn():
        return receiver.samples("judder_frames_drawn_total", surface='a"\n?')

    uplink.push(receiver.url)
    receiver.await_more()
    draw(sandbox, surface=b'a"\n\xff', frames=7, timing="submit")
    wait_until(lambda: 7 in values(drawn()), "the frames")
    daemon.stop()
    wait_until(lambda: STALE in values(drawn()), "the marker")
    sandbox.start_daemon(CONFIG)
    draw(sandbox, surface=b'a"\n\xff', frames=9, timing="submit")
    wait_until(lambda: 9 in values(drawn()), "the next daemon's frames")

    seen = changes(drawn())
    assert seen[0] == 0 and seen[seen.index(STALE) - 1:][:3] == [7, STALE, 0]
    assert values(drawn()).count(STALE) == 1
    assert_in_order(drawn())
    assert changes(receiver.samples("judder_up")) == [1, 0, 1]
    assert all(series.labels == {"Site": "Oslo", "__name__": "judder_up", "job": "judder",
                                 "instance": uplink.instance, "release": "1.5"}
               for series in receiver.series("judder_up"))
    assert 2 in [len(series.samples) for series in receiver.series("judder_up")]
    assert len({request.client_address for request in receiver.requests}) > 1, "it never hung up"
    headers = receiver.requests[-1].headers
    assert (headers["Content-Encoding"], headers["Content-Type"],
            headers["X-Prometheus-Remote-Write-Version"]) == (
        "snappy", "application/x-protobuf", "0.1.0")
    assert headers["User-Agent"].startswith("judder-uplink/") and "Accept" not in headers


def test_restarts_of_either_count_each_frame_once(sandbox, daemon, uplink, receiver):
    def drawn():
        return receiver.samples("judder_frames_drawn_total")

    uplink.push(receiver.url, interval="1s", send_every="1h")
    receiver.await_more()
    draw(sandbox, frames=5, timing="submit")
    uplink.stop()
    daemon.stop()
    # More than before, so only a zero shows the restart.
    sandbox.start_daemon(CONFIG)
    draw(sandbox, frames=8, timing="submit")
    for _ in range(2):
        uplink.push(receiver.url)
        uplink.await_queue(lambda queue: queue["sent"] >= 2 and queue["backlog"] == 0)
    seen = changes(drawn())
    assert (seen[0], seen[-3:], seen.count(0)) == (0, [5, 0, 8], 2)
    assert_in_order(drawn())


def test_only_what_may_yet_work_is_sent_again(uplink, receiver):
    retried = [(500, b"oops"), (503, b""), (429, b""), (302, b""), None]
    receiver.answer_batches(*retried, (204, b""), (400, b"bad\x1b label"), (413, b""),
                            (500, b"too old sample"))
    uplink.push(receiver.url, timeout="500ms")
    queue = uplink.await_queue(lambda queue: queue["refused"] == 3 and not queue["failing"])
    assert len(set(receiver.attempts[:6])) == 1
    assert len(set(receiver.attempts[5:10])) == 5
    assert queue["dropped"] == queue["repeats"] == 0
    assert "refused for good" in queue["last_failure"]
    assert "bad? label" in uplink.log_path.read_text()


def test_what_a_server_keeps_of_refused_batches_is_not_counted_again(sandbox, uplink, receiver):
    def drawn():
        return [sample for body in list(receiver.attempts) for series in decode_write(body)
                if series.labels["__name__"] == "judder_frames_drawn_total"
                for sample in series.samples]

    uplink.push(receiver.url)
    receiver.await_more()
    receiver.answer = lambda body: (204, b"") if body == b"\0" else (400, b"one series too many")
    draw(sandbox, frames=7, timing="submit")
    wait_until(lambda: values(drawn()).count(7) >= 5, "several batches with the frames")
    uplink.kill()
    receiver.answer_batches()
    uplink.push(receiver.url)
    receiver.await_more(2)
    assert changes(drawn()) == sorted(changes(drawn())) and changes(drawn())[0] == 0


def test_a_server_that_refuses_everything_gets_the_backlog_slowly(uplink, receiver):
    boot_time = int(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)) - DAY
    plant(uplink, *(spool_record("a", 60 * n, boot_time, n) for n in range(2, 12)))
    receiver.answer = lambda body: (400, b"no")
    uplink.push(receiver.url, send_every="1h")
    assert uplink.await_queue(lambda queue: queue["refused"])["backlog"] >= 5
    receiver.answer = lambda body: (400 if body == b"\0" else 204, b"")
    uplink.push(receiver.url)
    assert uplink.await_queue(lambda queue: not queue["backlog"])["sent"] >= 5


def test_a_web_server_that_turns_the_device_away_costs_no_batch(uplink, receiver):
    receiver.answer = lambda body: (400, b"Client sent an HTTP request to an HTTPS server.\n")
    with web_servers.nginx() as nginx:
        address, files = f"127.0.0.1:{nginx.ports['tls']}/write", nginx.directory
        expired = {"ca_file": files / "ca.pem", "certificate_file": files / "expired.pem",
                   "key_file": files / "server.key"}
        for url, keys, error in [(receiver.url, {}, "to an HTTPS server"),
                                 (f"http://{address}", {}, "sent to HTTPS port"),
                                 (f"https://{address}", expired, "SSL certificate error")]:
            uplink.push(url, **keys)
            queue = uplink.await_queue(lambda queue: queue["errors"] >= 2)
            assert error in queue["last_failure"] and queue["refused"] == queue["repeats"] == 0


def test_a_reply_that_is_kept_out_of_the_log_is_still_understood(uplink, receiver):
    receiver.answer_batches((500, b"too old sample"))
    uplink.push(f"{receiver.url}?db=samples")
    queue = uplink.await_queue(lambda queue: queue["sent"])
    assert queue["refused"] == 1 and "left out" in queue["last_failure"]


def test_a_token_goes_over_tls_and_nowhere_else(sandbox, uplink):
    web_servers.make_certificates(sandbox.directory)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sandbox.directory / "server.pem", sandbox.directory / "server.key")
    (sandbox.directory / "token").write_text(web_servers.TOKEN + "\n")
    with web_servers.scripted_server(tls) as server:
        receiver = Receiver(server)
        receiver.answer_batches((400, f"who is {web_servers.TOKEN}?".encode()))
        uplink.push(receiver.url, token_file="token", ca_file="ca.pem",
                    env={"CREDENTIALS_DIRECTORY": str(sandbox.directory)})
        queue = uplink.await_queue(lambda queue: queue["sent"] >= 2)
        uplink.stop()
    assert {request.headers["Authorization"] for request in receiver.requests} == {
        f"Bearer {web_servers.TOKEN}"}
    assert len({request.client_address for request in receiver.requests[2:]}) == 1
    assert "HTTP 400" in queue["last_failure"]
    assert web_servers.TOKEN[:5] not in queue["last_failure"] + uplink.log_path.read_text()


@pytest.mark.parametrize("status", [401, 400])
def test_a_wrong_token_does_not_use_up_the_backlog(sandbox, uplink, receiver, status):
    uplink.push(receiver.url)
    receiver.await_more()
    receiver.answer = lambda body: (status, b"who?")
    uplink.await_queue(lambda queue: queue["backlog"] >= 3 and receiver.knocks >= 3)
    assert "(failing)\n  backlog" in (text := sandbox.judder("status").stdout)
    assert f"HTTP {status}: who?" in text
    assert "remote write fails, with a backlog" in " ".join(
        sandbox.judder("doctor", status=None).stdout.split())
    receiver.answer_batches()
    assert uplink.await_queue(lambda queue: queue["backlog"] == 0)["refused"] == 1
    assert len(receiver.attempts) <= len(receiver.accepted) + 2


def test_a_batch_that_was_cut_off_by_a_kill_is_repeated_exactly(uplink, receiver):
    receiver.answer_batches((204, b""), (204, b""), None)
    uplink.push(receiver.url)
    uplink.await_queue(lambda queue: len(receiver.attempts) == 3 and queue["backlog"] >= 3)
    uplink.kill()
    n_left = len(list(uplink.spool.glob("*.batch")))
    uplink.push(receiver.url)
    uplink.await_queue(lambda queue: queue["sent"] >= n_left)
    assert receiver.attempts[3] == receiver.attempts[2]
    assert_in_order(receiver.samples("judder_up"))


def test_an_absent_server_or_a_bad_certificate_costs_nothing(sandbox, uplink, receiver):
    with socket.socket() as nobody, web_servers.nginx() as nginx:
        nobody.bind(("127.0.0.1", 0))
        for port, error in [(nobody.getsockname()[1], "connect"),
                            (nginx.ports["tls"], "certificate")]:
            uplink.push(f"https://127.0.0.1:{port}/write")
            draw(sandbox, frames=3, timing="submit")
            queue = uplink.await_queue(lambda queue: queue["failing"] and queue["backlog"])
            assert error in queue["last_failure"].lower() and queue["oldest_seconds"] > 0
    assert sandbox.session()["events"]["dropped"] == 0
    uplink.stop()
    ended_ms = time.time() * 1000
    uplink.push(receiver.url)
    uplink.await_queue(lambda queue: queue["sent"] and queue["backlog"] == 0)
    assert {3, 6} <= {value for at, value in receiver.samples("judder_frames_drawn_total")
                      if at <= ended_ms}


def test_a_full_spool_drops_the_oldest(uplink, receiver):
    boot_time = int(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)) - DAY
    plant(uplink, *(spool_record("a", 60 * n, boot_time, n) for n in range(2, 40)))
    uplink.push(receiver.url, spool_size="64K")
    dropped = uplink.await_queue(lambda queue: queue["sent"] and not queue["backlog"])["dropped"]
    assert 23 <= dropped < 30
    kept = [value for value in values(receiver.samples("planted_total")) if value != STALE]
    assert len(kept) == 38 - dropped and kept[-1] == 39


def test_damage_costs_only_what_it_touches(uplink, receiver):
    boot_time = int(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)) - DAY
    r = [spool_record("a", 100 + 60 * n, boot_time, n) for n in range(8)]
    plant(uplink, r[1] + r[2][:-1] + b"!" + r[3], b"", bytes(4096), r[4] + r[5][:20],
          spool_record("a", 430, boot_time, 99, version=2), b"jsp\1" + 8 * b"\xff" + r[7])
    (uplink.spool / f"{7:012}.batch").mkdir()
    (uplink.spool / "delivered").write_text("nonsense")
    uplink.push(receiver.url)
    assert uplink.await_queue(lambda queue: queue["sent"] >= 4)["dropped"] == 4
    assert values(receiver.samples("planted_total")) == [1, 3, 4, 7, STALE]
    assert "a later release wrote it" in uplink.log_path.read_text()


def test_without_room_on_disk_readings_wait_in_memory(uplink, receiver):
    def allow(size):
        resource.prlimit(uplink.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    uplink.push(receiver.url)
    receiver.await_more()
    allow(100)
    uplink.await_queue(lambda queue: "wait in memory" in (queue["last_failure"] or ""))
    receiver.await_more(2)
    receiver.answer = lambda body: (503, b"")
    uplink.await_queue(lambda queue: queue["backlog"] >= 3)
    allow(resource.RLIM_INFINITY)
    wait_until(lambda: all(path.stat().st_size > 100 for path in uplink.spool.glob("*.batch")),
               "the readings to reach the disk")
    uplink.kill()
    receiver.answer_batches()
    uplink.push(receiver.url)
    queue = uplink.await_queue(lambda queue: queue["sent"] >= 4)
    assert (queue["dropped"], queue["errors"]) == (0, 0)
    assert_in_order(receiver.samples("judder_up"))


def test_what_was_sent_from_memory_is_not_counted_again(sandbox, uplink, receiver):
    def drawn():
        return receiver.samples("judder_frames_drawn_total")

    uplink.push(receiver.url)
    receiver.await_more(2)
    resource.prlimit(uplink.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    draw(sandbox, frames=7, timing="submit")
    wait_until(lambda: 7 in values(drawn()), "the frames")
    receiver.await_more(2)
    uplink.kill()
    uplink.push(receiver.url)
    uplink.await_queue(lambda queue: queue["sent"] >= 2)
    assert changes(drawn()) == sorted(changes(drawn())) and changes(drawn())[0] == 0


def test_a_start_without_a_spool_or_an_answer_counts_nothing_again(sandbox, uplink, receiver):
    def drawn():
        return receiver.samples("judder_frames_drawn_total")

    uplink.push(receiver.url)
    receiver.await_more()
    draw(sandbox, frames=7, timing="submit")
    wait_until(lambda: 7 in values(drawn()), "the frames")
    uplink.stop()
    shutil.rmtree(uplink.spool)
    way_to_judderd = sandbox.directory / "link"
    uplink.push(receiver.url, env={"JUDDER_RUNTIME_DIR": str(way_to_judderd)})
    wait_until(lambda: 0 in values(receiver.samples("judder_up")), "a reading without judderd")
    n_before = len(drawn())
    way_to_judderd.symlink_to(sandbox.env["JUDDER_RUNTIME_DIR"])
    assert changes(wait_until(lambda: drawn()[n_before:], "the frames again")) == [7]


def test_earlier_boots_keep_their_order_whatever_their_clocks_said(uplink, receiver):
    boot_time = int(time.time() - time.clock_gettime(time.CLOCK_BOOTTIME))
    a, c = boot_time - 3 * DAY, boot_time - DAY
    plant(uplink,
          spool_record("set late", 30, 0, 1), spool_record("set late", 600, a, 2),
          spool_record("behind", 200, a - DAY, 3), spool_record("right", 100, c, 4),
          spool_record("ahead", 300, boot_time + DAY, 5), spool_record("never set", 400, 0, 6))
    uplink.push(receiver.url)
    uplink.await_queue(lambda queue: queue["sent"] >= 7)
    samples = receiver.samples("planted_total")
    assert_in_order(samples)
    assert values(samples) == [0, 1, 2, 0, 3, 0, 4, 0, 5, 0, 6, STALE]
    assert [at / 1000 for at, value in samples if value and value != STALE] == pytest.approx(
        [a + 30, a + 600, c, c + 100, boot_time - 400, boot_time], abs=3)


@pytest.mark.parametrize("clock, days, is_believed", [
    ("server", 400, True), ("device", 400, False), ("server", 400_000, False)])
def test_the_servers_clock_overrules_a_wrong_one(uplink, receiver, clock, days, is_believed):
    receiver.clock_ahead_s = days * DAY
    ahead_s = receiver.clock_ahead_s if is_believed else 0
    began = time.time()
    uplink.push(receiver.url, clock=clock)
    note = uplink.await_queue(lambda queue: queue["sent"] >= 2)["note"]
    samples = receiver.samples("judder_up")
    assert all(began - 30 < at / 1000 - ahead_s < time.time() for at, _ in samples)
    assert ("behind the server's" in (note or "")) == is_believed


def test_with_no_other_clock_the_devices_must_be_set_and_go_forward(sandbox, uplink, receiver):
    library = libfaketime()
    path = sandbox.directory / "faketime"

    def set_clock(seconds_ahead):
        path.with_suffix(".new").write_text(f"{seconds_ahead:+}")
        path.with_suffix(".new").replace(path)

    receiver.clock_ahead_s = None
    set_clock(-10000 * DAY)
    began = time.time()
    uplink.push(receiver.url, env={
        "LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(path), "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1"})
    assert "not set" in uplink.await_queue(lambda queue: queue["backlog"] >= 2)["note"]
    assert not receiver.attempts
    set_clock(0)
    receiver.await_more(3)
    set_clock(-5)
    receiver.await_more(2)
    assert uplink.await_queue(lambda queue: True)["dropped"] == 0
    set_clock(-3600)
    assert "went back" in uplink.await_queue(lambda queue: queue["dropped"])["last_failure"]
    samples = receiver.samples("judder_up")
    assert_in_order(samples)
    assert began < samples[0][0] / 1000 < samples[-1][0] / 1000 < time.time()


def test_status_says_when_the_uplink_is_not_heard_from(sandbox, uplink, receiver):
    def await_state(state, words):
        wait_until(lambda: time.sleep(0.1) or sandbox.status()["uplink"]["state"] == state, state)
        assert words in sandbox.judder("status").stdout

    await_state("absent", "uplink: not heard from")
    uplink.push(receiver.url)
    await_state("running", uplink.instance)
    freeze(uplink.process)
    await_state("silent", "is not heard from")
    thaw(uplink.process)
    uplink.stop()
    await_state("stopped", "was stopped")
    uplink.push(receiver.url)
    uplink.await_report()
    uplink.kill()
    await_state("gone", "has died")
