"""What a real Prometheus has after scraping judder-uplink, or being pushed to by it."""

import collections
import threading
import urllib.error
import urllib.request

import pytest

from harness import web_servers
from harness.programs import SANITIZER_FLAGS, TIMEOUT, wait_until
from harness.prometheus import open_url, prometheus, promtool
from harness.scene import report_of, values
from harness.telemetry import NO_SOURCES, draw
from harness.uplink import Receiver, Uplink, decode_write, needs_uplink

pytestmark = [needs_uplink,
              pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="Prometheus judges the plain build")]


@pytest.fixture
def uplink(sandbox):
    sandbox.start_daemon(NO_SOURCES)
    uplink = Uplink(sandbox)
    yield uplink
    uplink.stop()


@pytest.fixture
def relay():
    with web_servers.scripted_server() as server:
        yield Receiver(server)


def forward(server, body):
    try:
        with open_url(urllib.request.Request(server.write_url, body), timeout=TIMEOUT) as reply:
            return reply.status, b""
    except urllib.error.HTTPError as error:
        return error.code, error.read()
    except OSError:
        return 502, b""


def increase(samples):
    """As Prometheus has it, but without extrapolating to the window's edges."""
    counts = [value for _, value in samples]
    return sum(b - a if b >= a else b for a, b in zip(counts, counts[1:]))


def assert_equals_the_report(sandbox, server):
    def by(label, name):
        sums = collections.Counter()
        for labels, samples in server.samples(f"judder_{name}"):
            assert samples[0][1] == 0 and increase(samples) == pytest.approx(samples[-1][1])
            sums[labels.get(label)] += samples[-1][1]
        assert dict(sums) == {labels.get(label): pytest.approx(value) for labels, value
                              in server.query(f"sum by ({label or ''}) (judder_{name})")}
        return sums

    sandbox.judder("snapshot", "-o", "all.pftrace")
    surfaces = report_of(sandbox, "all.pftrace")["surfaces"]
    reports = [report_of(sandbox, "all.pftrace", "--surface", surface["name"])
               for surface in surfaces]
    drawn = sum(values(report, "frames_drawn")[0] for report in reports)
    wait_until(lambda: server.value("sum(judder_frames_drawn_total)") == drawn, f"{drawn} frames")

    for name in ["frames_drawn", "frames_dropped", "missed_refreshes"]:
        assert by("surface", f"{name}_total") == {
            surface["name"]: values(report, name)[0] for surface, report in zip(surfaces, reports)}
    causes = collections.Counter(miss["cause"] for report in reports for miss in report["missed"])
    assert causes and +by("cause", "frames_missed_total") == causes
    seconds = [ms / 1000 for report in reports for ms in values(report, "frame_time")]
    buckets = by("le", "frame_time_seconds_bucket")
    assert buckets == {le: sum(value <= float(le) for value in seconds) for le in buckets}
    assert buckets["+Inf"] == by(None, "frame_time_seconds_count")[None] == len(seconds)
    assert by(None, "frame_time_seconds_sum")[None] == pytest.approx(sum(seconds), abs=1e-4)


def assert_an_exemplar_names_a_snapshot(sandbox, server, uplink):
    """By the two labels of which the dashboard makes its link."""
    sandbox.judder("snapshot")
    path, = sandbox.state.glob("snapshots/*.pftrace")
    for series, labels, seconds in wait_until(
            lambda: server.exemplars("judder_frame_time_seconds_bucket"), "an exemplar"):
        assert labels == {"incident": path.name} and 0.03 < seconds <= float(series["le"])
        assert series["instance"] == uplink.instance


def test_scraped_results_equal_the_report(sandbox, uplink):
    address = uplink.serve()
    with prometheus([address], "1s") as server:
        wait_until(lambda: server.value("judder_up") == 1, "a scrape")
        draw(sandbox)
        assert_equals_the_report(sandbox, server)
        assert_an_exemplar_names_a_snapshot(sandbox, server, uplink)
    with open_url(f"http://{address}/metrics", timeout=TIMEOUT) as reply:
        promtool("check", "metrics", text=reply.read().decode())


@pytest.mark.parametrize("window", [None, "7d"])
def test_pushed_results_equal_the_report_across_an_outage_and_a_kill(sandbox, uplink, relay,
                                                                     window):
    has_arrived = threading.Event()

    def lose_the_reply(body):
        answer = forward(server, body)
        if not any(series.labels.get("surface") == "killed" and len(series.samples) > 1
                   for series in decode_write(body)):
            return answer
        assert answer[0] == 204
        return has_arrived.set()

    with prometheus(out_of_order=window) as server:
        uplink.push(server.write_url)
        uplink.await_queue(lambda queue: queue["sent"])
        draw(sandbox, surface="online")
        server.stop()
        draw(sandbox, surface="offline", frames=30)
        uplink.await_queue(lambda queue: queue["failing"] and queue["backlog"] >= 2)
        server.start()
        assert uplink.await_queue(lambda queue: not queue["backlog"])["refused"] == 0

        relay.answer = lose_the_reply
        uplink.push(relay.url)
        draw(sandbox, surface="killed", frames=10)
        assert has_arrived.wait(TIMEOUT)
        uplink.kill()
        draw(sandbox, surface="unwatched", frames=17)
        uplink.push(server.write_url)
        assert_equals_the_report(sandbox, server)
        queue = uplink.await_queue(lambda queue: queue["sent"] >= 2)
        assert (queue["refused"], queue["dropped"], queue["repeats"]) == (0, 0, 0 if window else 1)
        assert_an_exemplar_names_a_snapshot(sandbox, server, uplink)

        if window:
            # With the relay's clock, a second device's readings are too old for the window.
            uplink.stop()
            uplink.instance = "late"
            uplink.state = sandbox.directory / "late"
            relay.answer, relay.clock_ahead_s = lambda body: forward(server, body), -8 * 86400
            uplink.push(relay.url)
            assert "too old" in uplink.await_queue(lambda queue: queue["refused"])["last_failure"]
            relay.clock_ahead_s = 0
            wait_until(lambda: server.value('judder_up{instance="late"}'), "a later batch")
