"""The rules of docs/metrics.md for the frames of unmodified apps, on traces with chosen times."""

import pytest

from harness.scene import Scene, report_of, totals, values


def steady_surface(scene, lead=0):
    """Submits at 10, 20, ... 200."""
    surface = scene.surface()
    for tick in range(10, 201, 10):
        surface.frame(tick - 5, tick, lead=lead)
    return surface


@pytest.mark.parametrize("lead, is_idle", [(0, True), (79.9, True), (80, False), (500, False)])
def test_the_lead_is_no_rest(sandbox, lead, is_idle):
    scene = Scene()
    steady_surface(scene).frame(295, 300, lead=lead)
    report = scene.report(sandbox)
    assert values(report, "idle_time") == ([100] if is_idle else None)
    assert totals(report) == (21, 0, 0, 0 if is_idle else 1)


@pytest.mark.parametrize("work", [{"gpu": [("submit", 210, 300)]}, {"gpu_finished": 300}],
                         ids=["interval", "fence"])
@pytest.mark.parametrize("lead", [0, None], ids=["unmodified", "own frames"])
def test_waiting_for_the_gpu_is_no_rest(sandbox, work, lead):
    scene = Scene()
    surface = steady_surface(scene, lead)
    surface.frame(205, 210, lead=lead, **work)
    surface.frame(305, 310, lead=lead)
    report = scene.report(sandbox)
    assert values(report, "idle_time") == ([100] if lead is None else None)
    assert values(report, "submit_to_gpu_finish") == (None if lead is None else [90])


def test_fences_give_no_gpu_time(sandbox):
    scene = Scene()
    surface = scene.surface()
    surface.frame(1, 5, lead=0, gpu_finished=8)
    surface.frame(11, 15, lead=0, gpu_finished=14)
    report = scene.report(sandbox)
    assert values(report, "submit_to_gpu_finish") == [3, 0]
    assert not [name for name in report["metrics"] if name.startswith(("gpu", "unaccounted"))]


def test_driver_calls_are_spans_but_no_cpu_time(sandbox):
    scene = Scene()
    surface = scene.surface()
    surface.frame(1, 9, lead=0)
    surface.app.span("acquire", 2, 6, category="frame.acquire")
    surface.app.span("submit", 7, 8, category="frame.submit")
    report = scene.report(sandbox)
    assert (values(report, "span/acquire"), values(report, "span/submit")) == ([4], [1])
    assert not [name for name in report["metrics"] if name.startswith("cpu/")]


def test_the_newest_frame_names_the_sources(sandbox):
    scene = Scene()
    surface = scene.surface()
    surface.frame(1, 5, api="egl", gpu_source="none", display_source="none")
    surface.frame(11, 15, api="egl", gpu_source="fence", display_source="page_flip")
    path = scene.write(sandbox.directory / "scene.pftrace")
    sandbox.judder("report", path, "--format", "json", "-o", "saved.json")
    sandbox.judder("convert", path, "-o", "converted.json")
    for name in [path, "saved.json", "converted.json"]:
        (surface,) = report_of(sandbox, name)["surfaces"]
        assert [surface[key] for key in ["api", "gpu_source", "display_source"]] == [
            "egl", "fence", "page_flip"]
    assert ("EGL; no GPU time, only when the GPU finished, from fences; display time from page "
            "flips.") in sandbox.judder("report", path).stdout
