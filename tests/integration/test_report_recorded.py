"""Reports of real programs, through the library and the daemon."""

import signal

import pytest

from harness import cli
from harness.programs import BUILD, wait_until
from harness.scene import report_of, totals, values
from harness.tracer import PROGRAMS
from harness.traces import Trace

# Times pass through the daemon's estimate of how BOOTTIME and MONOTONIC differ.
CLOCK_ERROR_MS = 0.01


def record(sandbox, *command, **options):
    cli.run(sandbox, "record", "-o", "a.pftrace", "--", *command, **options)
    return report_of(sandbox, "a.pftrace")


def about(expected):
    return pytest.approx(expected, abs=CLOCK_ERROR_MS)


@pytest.mark.parametrize("lag", [0, 255])
def test_frames_with_known_times(sandbox, lag):
    report = record(sandbox, PROGRAMS / "timed_frames", 300, lag)
    assert totals(report) == (288, 12, 0, 6) and values(report, "missed_refreshes") == [18]
    assert [(m["frame"] % 50, m["refreshes"]) for m in report["missed"]] == [
        (25, 3), (26, 0), (27, 0)] * 6
    assert sorted(values(report, "frame_time")) == about([0] * 6 + [10] * 275 + [40] * 6)
    for name, ms in [("gpu_time", 4), ("gpu/shadow", 3), ("gpu/blur", 2)]:
        assert values(report, name) == about([ms] * 300)
    assert values(report, "latch_to_display") == about([4] * 288)
    assert sorted(values(report, "target_to_display")) == about([0] * 282 + [30] * 6)
    for spin, frame in zip(values(report, "cpu/spin"), values(report, "cpu_time"), strict=True):
        assert 0.19 <= spin <= frame
    (draw,) = report["span_tree"]
    assert [(node["name"], node["count"]) for node in [draw, *draw["children"]]] == [
        ("draw", 300), ("spin", 300)]


def test_what_comes_256_frames_late_is_ignored_and_counted(sandbox):
    report = record(sandbox, PROGRAMS / "timed_frames", 276, 256)
    assert (len(values(report, "gpu_time")), totals(report)[2]) == (256, 0)
    assert any(note.endswith("256 later frames had begun: 80") for note in report["notes"])


def test_the_example(sandbox):
    report = record(sandbox, BUILD / "producers/examples/tiles")
    assert totals(report)[0] == 60 and min(values(report, "cpu/draw")) >= 4
    # It sleeps in place of drawing.
    assert report["metrics"]["cpu_time"]["median"] < 2
    assert len(values(report, "span/load")) == 6
    assert report["counters"]["tiles loaded"]["max"] == 6


def test_the_config_declares_a_surface_continuous(sandbox):
    sandbox.start_daemon("[daemon]\ncontinuous = video, win*\n")
    script = f"(echo 20; sleep 0.3; echo 20) | {cli.DRAW_FRAMES}"
    report = record(sandbox, "sh", "-c", script)
    assert (values(report, "idle_time"), len(values(report, "frame_time"))) == (None, 39)


@cli.needs_shim
def test_an_unmodified_app(sandbox, daemon, display):
    judder = cli.spawn(sandbox, "record", "-o", "a.pftrace", "--categories", "gfx", "glxgears",
                       env={**display, **cli.environment(sandbox)})
    wait_until(lambda: sum(p["frames"] for p in sandbox.session()["producers"]) > 100, "frames")
    judder.terminate()
    cli.finish(judder, 128 + signal.SIGTERM)
    report = report_of(sandbox, "a.pftrace")
    (surface,) = report["surfaces"]
    assert (surface["name"], surface["timing"]) == ("glxgears", "submit")
    frames = Trace(sandbox.directory / "a.pftrace").slices.where(name="frame")
    assert totals(report)[0] == sum(frame.dur is not None for frame in frames)
    assert values(report, "idle_time") is None
