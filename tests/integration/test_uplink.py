"""judder-uplink's config, its name for the device, and /metrics."""

import contextlib
import http.client
import pathlib
import re
import select
import socket

import pytest

from harness.programs import TIMEOUT, wait_until
from harness.telemetry import NO_SOURCES, draw
from harness.tracer import freeze, thaw
from harness.uplink import Uplink, needs_uplink

pytestmark = needs_uplink

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"


@pytest.fixture
def daemon(sandbox):
    return sandbox.start_daemon(NO_SOURCES + "[telemetry]\nlabel = release=1.5\n")


@pytest.fixture
def uplink(sandbox):
    uplink = Uplink(sandbox)
    yield uplink
    uplink.stop()


def fetch(address, path="/metrics", method="GET", body=None, **headers):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=TIMEOUT)) as connection:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, port), TIMEOUT)


def status_from(connection):
    return int(connection.recv(4096).split()[1])


def test_it_is_off_until_configured(sandbox, uplink):
    uplink.config_path.write_text("[remote_write]\ninterval = 10s\n")
    assert "turns nothing on" in sandbox.run(*uplink.command).stderr
    assert not uplink.state.exists()


def test_the_printed_config_gives_the_same_config(sandbox, uplink):
    uplink.config_path.write_bytes(b"\xef\xbb\xbf[Metrics]\r\n[remote_write]\r\n Interval= 90 \r\n")
    (sandbox.directory / "uplink.conf.d").mkdir()
    drop_in = sandbox.directory / "uplink.conf.d/site.conf"
    drop_in.write_text("[remote_write]\nurl = https://metrics.invalid/write\nclock = Device\n")
    printed = sandbox.run(*uplink.command, "--check-config").stdout
    assert {"listen = 127.0.0.1:9977", "interval = 90s", "send_every = 4m", "clock = device",
            "url = https://metrics.invalid/write"} <= set(printed.splitlines())
    drop_in.unlink()
    uplink.config_path.write_text(printed)
    assert sandbox.run(*uplink.command, "--check-config").stdout == printed


def test_bad_settings_name_their_line_and_rule(sandbox, uplink):
    lines = {"job = x": "needs a section", "[device]": None, "job =": "1 to 127 bytes",
             'instance = "a"': "without quotes", "[metrics]": None,
             "listen = localhost:80": "numeric address", "listen = 127.0.0.1:65536": "a port",
             "listen = 127.0.0.1:80x": "a port", "listen = [::1]:80": None, "port = 1": "takes",
             "[remote_write]": None, "url = https://a:hunter2@x.invalid/": "no user or password",
             "interval = 0": "100ms to 1h", "send_every = soon": "a duration",
             "spool_size = 1K": "64K to 256M", "clock = ntp": "server or device",
             "header = X-Prometheus-Remote-Write-Version: 2": "itself",
             'token_file = "token"': "without quotes", "[push]": "the sections"}
    uplink.config_path.write_text("\n".join(lines))
    errors = sandbox.run(*uplink.command, status=1).stderr
    rules = [(number, rule) for number, rule in enumerate(lines.values(), 1) if rule]
    for error, (number, rule) in zip(errors.splitlines(), rules, strict=True):
        assert f"uplink.conf:{number}: " in error and rule in error
    assert "hunter2" not in errors


def test_the_name_stays_and_hides_the_machines_id(daemon, uplink):
    names, uplink.instance = set(), "auto"
    for _ in range(2):
        uplink.serve()
        names.add(uplink.await_report()["instance"])
    name, = names
    machine_id = pathlib.Path("/etc/machine-id")
    assert re.fullmatch("[0-9a-f]{16}", name)
    assert not machine_id.exists() or name[:8] not in machine_id.read_text()


def test_a_second_uplink_says_what_is_taken(sandbox, daemon, uplink):
    address = uplink.serve()
    assert "another judder-uplink uses" in sandbox.run(*uplink.command, status=1).stderr
    uplink.config_path.write_text(f"[metrics]\nlisten = {address}\n")
    assert f"cannot listen on {address}: Address already in use" in sandbox.run(
        *uplink.command, "--state-dir", "other", status=1).stderr


def test_the_format_is_the_one_asked_for(sandbox, daemon, uplink):
    address = uplink.serve()
    draw(sandbox, frames=7)
    sandbox.judder("snapshot")
    for accept, is_openmetrics in [
            ("*/*", False), ("text/plain", False), ("Application/OpenMetrics-Text", True),
            ("application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5", True),
            ("application/openmetrics-text; q=0.2, text/plain", False),
            ("application/openmetrics-text;q=0", False), (";,;q=, ;", False)]:
        reply = fetch(address, Accept=accept)
        assert ("openmetrics" in reply.headers["Content-Type"], reply.text.endswith("# EOF\n"),
                ' # {incident="' in reply.text) == 3 * (is_openmetrics,), accept
        assert re.search(r"\njudder_frames_drawn_total\S+ 7\n", reply.text)
    with connect(address) as connection, connection.makefile("rb") as reply:
        connection.sendall(REQUEST.replace(b"GET", b"HEAD"))
        assert re.fullmatch(rb"HTTP/1.1 200 OK\r\n(.+\r\n)+\r\n", reply.read())


def test_scrapers_hear_that_judderd_hangs_or_is_down(sandbox, daemon, uplink):
    def up():
        text = fetch(address).text
        value = re.search(rf'\njudder_up{{instance="{uplink.instance}",release="1.5"}} (\d)\n',
                          text)[1]
        assert ("judder_build_info" in text) == (value == "1")
        return int(value)

    address = uplink.serve()
    assert up() == 1
    freeze(daemon.process)
    with connect(address) as impatient:
        impatient.sendall(REQUEST)
    assert up() == 0
    thaw(daemon.process)
    wait_until(up, "an answer")
    daemon.stop()
    assert up() == 0


def test_it_stops_cleanly_while_a_scrape_waits(daemon, uplink):
    address = uplink.serve()
    freeze(daemon.process)
    with connect(address) as connection:
        connection.sendall(REQUEST)
        assert fetch(address, "/").status == 404
        uplink.stop()


def test_requests_past_the_size_or_the_count_are_refused(daemon, uplink):
    address = uplink.serve(timeout="1h")
    assert fetch(address, Padding=7000 * "x").status == 200
    assert fetch(address, Padding=9000 * "x").status == 400
    assert fetch(address, method="POST", body="x").status == 413
    assert fetch(address, method="DELETE").status == 501
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(address)) for _ in range(16)]
        for _ in range(3):
            assert status_from(stack.enter_context(connect(address))) == 503
        idle[-1].sendall(REQUEST)
        assert status_from(idle[-1]) == 200
    text = wait_until(lambda: fetch(address).text, "room")
    assert int(re.search(r"\njudder_uplink_scrapes_refused_total\S* (\d+)", text)[1]) >= 3


def test_a_request_that_drips_in_is_cut_off(daemon, uplink):
    with connect(uplink.serve(timeout="300ms")) as connection:
        for byte in REQUEST[:-2] + b"Padding: " + 2000 * b"x":
            connection.send(bytes([byte]))
            if select.select([connection], [], [], 0.03)[0]:
                break
        connection.setblocking(False)
        assert status_from(connection) == 408
