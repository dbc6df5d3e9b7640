"""Saved benchmark results, in `judder report` and `judder compare`."""

import json

import pytest

JITTER = [1, 1.01, 0.99, 1.02, 0.98, 1, 1.01, 0.99, 1, 1]


def side(ms):
    return {"unit": "ms", "values": [ms * factor for factor in JITTER]}


def save(sandbox, name, gpu_ms=2, more=(), **setup):
    (sandbox.directory / name).write_text(json.dumps({
        "benchmarks": [{"name": "fill", "loops": 3, "cpu": side(0.00042), "gpu": side(gpu_ms)},
                       *more],
        "failed": [], "renderer": "V3D 4.2", "version": "Mesa 22.3", "width": 1280, "height": 720,
        "msaa": 0, "timed_apart": True, **setup}, sort_keys=True))
    return name


def test_report(sandbox):
    save(sandbox, "a.json", failed=[{"name": "mine", "error": "mine.so crashed"}],
         more=[{"name": "blur", "cpu": side(1), "gpu": side(3), "throttled_samples": [8, 9],
                "late_samples": [9]}])
    report = json.loads(sandbox.judder("report", "a.json", "--json").stdout)
    assert list(report["metrics"]) == ["fill/cpu", "fill/gpu", "blur/cpu", "blur/gpu"]
    assert report["metrics"]["blur/gpu"]["values"] == side(3)["values"]
    assert report["notes"] == ["blur: 1 of 10 GPU samples may be far off: the timer woke late",
                               "blur: the GPU was throttled in 2 of 10 samples",
                               "mine failed: mine.so crashed",
                               "drawn at 1280x720 with MSAA 0 by V3D 4.2, Mesa 22.3"]
    text = sandbox.judder("report", "a.json").stdout
    assert text.startswith("Benchmark results") and " 0.00042 " in text
    assert "the result of a benchmark" in sandbox.judder("convert", "a.json", "-o", "b.json",
                                                         status=1).stderr


def test_a_slower_gpu_fails_only_its_own_rule(sandbox):
    old, new = save(sandbox, "old.json"), save(sandbox, "new.json", 3, version="Mesa 23.1")
    passed = sandbox.judder("compare", old, new, "--fail-on", "fill/cpu>+10%")
    assert passed.stdout.startswith("PASS: 1 of 1 rule passed. Worse in 1 metric, better in 0.")
    assert "fill/cpu.avg" in passed.stdout and "Mesa 23.1" in passed.stdout
    assert passed.stderr == ""
    failed = sandbox.judder("compare", old, new, "--fail-on", "fill/gpu.median>+10%", status=1)
    assert "2.00 -> 3.00 ms, +50%" in failed.stdout
    found = json.loads(sandbox.judder("compare", old, new, "--json", "--fail-on", "fill/gpu>+0.5ms",
                                      status=1).stdout)
    assert found["verdict"] == "fail"


def test_a_workload_that_has_failed_fails_its_rule(sandbox):
    old = save(sandbox, "old.json", more=[{"name": "mine", "cpu": side(1), "gpu": side(1)}])
    new = save(sandbox, "new.json", failed=[{"name": "mine", "error": "mine.so hangs"}])
    text = sandbox.judder("compare", old, new, "--fail-on", "mine/gpu>+10%", status=1).stdout
    assert "absent in NEW" in text and "mine failed: mine.so hangs" in text


@pytest.mark.parametrize("setup, warning", [
    ({"width": 640}, "the size is '1280x720' in old.json but '640x720' in new.json"),
    ({"msaa": 4}, "the MSAA is '0' in old.json but '4'"),
    ({"renderer": "llvmpipe"}, "the renderer is 'V3D 4.2' in old.json but 'llvmpipe'"),
    ({"timed_apart": False}, "'apart' in old.json but 'together'"),
])
def test_unlike_runs(sandbox, setup, warning):
    old, new = save(sandbox, "old.json"), save(sandbox, "new.json", **setup)
    result = sandbox.judder("compare", old, new)
    assert warning in result.stderr and result.stderr.count("\n") == 1


def test_damaged_results_give_what_is_whole(sandbox):
    path = sandbox.directory / save(sandbox, "a.json", more=[
        {"name": "fill", "cpu": side(1)}, {"cpu": side(1)}, {"name": "none"},
        {"name": "odd", "cpu": {"values": [1, [2]]}}, {"name": "below", "cpu": side(-1)},
        {"name": "seconds", "cpu": {"unit": "s", "values": [1]}}, {"name": "last", "cpu": side(1)}])
    path.write_text(path.read_text().partition('"last"')[0])
    report = json.loads(sandbox.judder("report", "a.json", "--json").stdout)
    assert list(report["metrics"]) == ["fill/cpu", "fill/gpu"]
    assert "cut short" in report["notes"][0] and report["notes"][1].endswith(": 6")
