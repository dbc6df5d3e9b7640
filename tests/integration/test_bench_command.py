"""`judder bench`: its method, options and output, on llvmpipe."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess

import pytest

from harness.bench import ENV, QUICK, bench, library, names, needs_runner, results
from harness.display import preload
from harness.emulation import skip_if_emulated
from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import BUILD, JUDDER, TIMEOUT, kernel_counts_waits
from harness.traces import Trace

TIME = r" +[\d.]+(?:ns|µs|ms|s)"
needs_sysfs = pytest.mark.skipif(not built_with("WITH_SYSFS"), reason="configured without sysfs")


def teardowns(result):
    """The pid and the number of draws of each of the tests' workload's contexts."""
    return [(int(pid), int(draws))
            for pid, draws in re.findall(r"teardown: pid (\d+), (\d+) draws", result.stderr)]


def without_lateness(text):
    """Any small frame can be over before the timer wakes."""
    return re.sub(r"(?m)^( +late +\^|.*the timer woke too late).*\n", "", text)


def test_the_cli_links_no_gl(sandbox):
    needed = re.findall(r"NEEDED +(\S+)", sandbox.run("objdump", "-p", JUDDER).stdout)
    assert "libc.so.6" in needed
    assert not [name for name in needed if re.match("lib(E?GL|OpenGL|gbm|png)", name)]


def test_without_the_runner(sandbox):
    alone = shutil.copy(JUDDER, sandbox.directory)
    message = "install the package judder-bench" if built_with("WITH_BENCH") else "--disable-bench"
    assert "--gpu-ms" in sandbox.run(alone, "bench", "fill", "--help").stdout
    result = sandbox.run(alone, "bench", "--list", status=None)
    if result.stdout.startswith("fill "):
        pytest.skip("a runner is installed in the prefix")
    assert result.returncode == 1 and message in result.stderr


@needs_runner
def test_the_table(sandbox):
    result = bench(sandbox, "fill", "--samples", "3", "--no-fork")
    assert re.match(r"Renderer: llvmpipe.*\nDriver: .*Mesa \d+.*\nTarget: +64x64\n"
                    r"This is a software rasteriser", result.stdout)
    assert re.search(r"loops +side +min +median +mean +max +spread +samples +workload\n" + "".join(
        rf" +2 +{side}{TIME * 4} +\d+%  [▁-█]{{3}} +fill\n" for side in ["CPU", "GPU"]) + "$",
        without_lateness(result.stdout))
    assert without_lateness(result.stderr) == ""


@needs_runner
def test_calibration_and_fresh_processes(sandbox):
    """A loop sleeps for 2 ms, so that load can only make it longer."""
    result = sandbox.judder("bench", library(sandbox, "slow_cpu.so"), "--size", "8x8", "--gpu-ms",
                            "12", "--frame-lag", "2", "--samples", "3", "--json", env=ENV)
    found, = json.loads(result.stdout)["benchmarks"]
    pids, draws = zip(*teardowns(result))
    assert 1 <= found["loops"] <= 6
    assert len(set(pids)) == len(pids) >= 4
    assert set(draws[1:]) == {1 + 3 * found["loops"]}
    assert found["cpu"]["min"] >= 2
    for side in found["cpu"], found["gpu"]:
        values = side["values"]
        assert side == {"unit": "ms", "count": 3, "min": min(values), "max": max(values),
                        "avg": pytest.approx(statistics.mean(values)),
                        "stddev": pytest.approx(statistics.pstdev(values)),
                        "median": sorted(values)[1], "p95": max(values), "p99": max(values),
                        "values": values}


@needs_runner
def test_the_gpus_work_is_not_in_the_cpus_time(sandbox):
    skip_if_emulated("llvmpipe takes minutes for this shader")
    (sandbox.directory / "heavy.frag").write_text(
        "precision highp float; varying vec2 uv; void main() { vec4 c = uv.xyxy;"
        "for (float i = uv.x; i < 100.0; i++) c = sin(3.0 * c.yzwx); gl_FragColor = c; }")
    found, = results(sandbox, "heavy.frag", "--size", "128x64", "--samples", "3", "--no-fork",
                     env={"LP_NUM_THREADS": "1"})["benchmarks"]
    # The render thread may lose its core in some.
    assert any(gpu > 5 * cpu for cpu, gpu in zip(found["cpu"]["values"], found["gpu"]["values"]))


def with_late_timer(sandbox, mode, *args):
    (sandbox.directory / mode).touch()
    return bench(sandbox, library(sandbox, "slow_cpu.so"), *args,
                 env=preload(BUILD / "tests/integration/programs/.libs/late_timer.so"))


@needs_runner
def test_a_frame_that_the_timer_missed_is_taken_again(sandbox):
    result = with_late_timer(sandbox, "miss-once", "--loops", "60", "--json")
    found, = json.loads(result.stdout)["benchmarks"]
    assert len(teardowns(result)) >= 2 and "late_samples" not in found
    assert found["gpu"]["count"] == 1 and found["gpu"]["min"] > 1


@needs_runner
@pytest.mark.skipif(not kernel_counts_waits(), reason="the kernel counts no waits for a core")
def test_a_sample_is_marked_if_the_timer_keeps_waiting_for_a_core(sandbox):
    result = with_late_timer(sandbox, "crowd", "--json")
    assert json.loads(result.stdout)["benchmarks"][0]["late_samples"] == [0]
    assert len(teardowns(result)) == 4
    assert "slow_cpu: the timer woke too late for 1 of 1 GPU sample" in result.stderr
    *_, gpu, marks = with_late_timer(sandbox, "crowd").stdout.splitlines()
    assert marks.split() == ["late", "^", "slow_cpu"] and marks.index("^") == gpu.index("▁")


@needs_runner
def test_no_fork_and_max_loops(sandbox):
    process = sandbox.spawn(JUDDER, "bench", library(sandbox, "green.so"), "--size", "8x8",
                            "--gpu-ms", "60000", "--max-loops", "3", "--samples", "2", "--no-fork",
                            "--json", env=ENV, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    result = subprocess.CompletedProcess(None, None, *process.communicate(timeout=TIMEOUT))
    assert json.loads(result.stdout)["benchmarks"][0]["loops"] == 3
    assert set(teardowns(result)[1:]) == {(process.pid, 1 + 6 * 3)}


@needs_runner
def test_without_fences_only_both_together_can_be_timed(sandbox):
    env = {"MESA_EXTENSION_OVERRIDE": "-GL_OES_EGL_sync"}
    error = bench(sandbox, "fill", env=env, status=1).stderr
    assert "no fences" in error and "--no-timing-thread" in error
    found = results(sandbox, "fill", "--no-timing-thread", "--no-fork", env=env)
    assert not found["timed_apart"]
    assert found["benchmarks"][0]["cpu"]["min"] > 0 and "gpu" not in found["benchmarks"][0]


@needs_runner
def test_without_egl(sandbox):
    result = sandbox.judder("bench", env={**ENV, "__EGL_VENDOR_LIBRARY_FILENAMES": "/dev/null"},
                            status=1)
    assert "no EGL driver works here" in result.stderr and result.stdout == ""


@needs_runner
def test_devices_and_platforms(sandbox):
    error = bench(sandbox, "--device", "99", status=1).stderr
    number = re.search(r"cannot use --device 99; EGL's devices are:.* (\d+) \(software\)", error)[1]
    found = results(sandbox, "fill", "--device", number, "--no-fork")
    assert (found["platform"], found["software"], found["node"]) == ("device", True, None)
    assert "missing/renderD128: No such file" in bench(sandbox, "--device", "missing/renderD128",
                                                       status=1).stderr
    result = sandbox.judder("bench", "fill", *QUICK[2:], "--platform", "surfaceless", "--no-fork",
                            env=ENV)
    assert "EGL's surfaceless platform" in result.stdout


@needs_runner
@pytest.mark.parametrize("args, status, message", [
    (["--size", "64"], 2, "such as 1920x1080"),
    (["--size", "0x5"], 2, "such as 1920x1080"),
    (["--samples", "0"], 2, "from 1 to"),
    (["--frame-lag", "0"], 2, "from 1 to"),
    (["--loops", "-1"], 2, "from 1 to"),
    (["--gpu-ms", "nan"], 2, "give milliseconds"),
    (["--loops", "forever", "--json"], 2, "has no results"),
    (["--platform", "x11"], 2, "give device, surfaceless or gbm"),
    (["--write-png", "/dev/null/pictures"], 1, "cannot write pictures in /dev/null/pictures"),
    (["--device", "/dev/null"], 1, "/dev/null: it is no GPU's node"),
    (["--msaa", "64"], 1, "--msaa: this driver's limit is"),
    (["--size", "32768x1"], 1, "--size: this driver's limit is"),
])
def test_bad_options(sandbox, args, status, message):
    result = bench(sandbox, *args, status=status)
    assert message in result.stderr and result.stdout == ""


@needs_runner
def test_a_load_lasts_until_it_is_interrupted(sandbox):
    process = sandbox.spawn(JUDDER, "bench", *QUICK, "fill", "--loops", "forever", "--gpu-ms", "1",
                            env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert "until interrupted" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert re.search(r"drew \d+ frame", process.stderr.read())
    assert process.wait(TIMEOUT) == 0


@needs_runner
def test_an_interrupt_keeps_what_was_finished(sandbox):
    (sandbox.directory / "flawed.frag").touch()
    process = sandbox.spawn(JUDDER, "bench", *QUICK, library(sandbox, "green.so"), "flawed.frag",
                            library(sandbox, "hang.so"), "--json", env=ENV,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    next(line for line in process.stderr if "flawed.frag is no shader" in line)
    process.terminate()
    assert names(json.load(process.stdout)["benchmarks"]) == ["green"]
    assert process.wait(TIMEOUT) == -signal.SIGTERM


def as_shown(text):
    """The lines that a terminal is left with."""
    def overwritten(line):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part):]
        return shown.rstrip()
    return [overwritten(line) for line in text.split("\n")]


@needs_runner
def test_progress_leaves_no_mark_on_a_terminal(sandbox):
    screen, terminal = os.openpty()
    process = sandbox.spawn(JUDDER, "bench", *QUICK, library(sandbox, "refuse.so"),
                            library(sandbox, "green.so"), env=ENV, stdout=terminal, stderr=terminal)
    assert process.wait(TIMEOUT) == 1
    os.close(terminal)
    text = b""
    with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):
        while True:
            text += reader.read(4096)
    lines = as_shown(text.decode())
    assert b"1/2 refuse: sample 1 of 1" in text and b"2/2 green: sample 1 of 1" in text
    assert "judder: error: the setup of refuse.so returned 7" in lines
    assert any(line.startswith("teardown: ") for line in lines)
    assert not [line for line in lines if "sample 1" in line]


@needs_runner
@needs_sysfs
def test_samples_are_flagged_while_the_gpu_is_throttled(sandbox):
    tree = GpuTree(sandbox.directory / "root")
    env = {"JUDDER_GPU_ROOT": os.fspath(tree)}
    assert "throttled_samples" not in results(sandbox, "fill", "--no-fork",
                                              env=env)["benchmarks"][0]

    card = tree.root / MODELS["i915"].add_to(tree)
    text = bench(sandbox, "fill", "--samples", "2", "--no-fork", env=env).stdout
    *_, gpu, marks = without_lateness(text).splitlines()
    assert marks.split() == ["throttled", "^^", "fill"]
    assert marks.index("^") == re.search("[▁-█]", gpu).start()

    for reason in card.glob("gt/gt0/throttle_reason_[!s]*"):
        reason.write_text("0\n")
    env["THROTTLE_STATUS"] = str(card / "gt/gt0/throttle_reason_status")
    before, _, after = results(sandbox, "fill", library(sandbox, "cool.so"), "fill", "--samples",
                               "2", "--no-fork", env=env)["benchmarks"]
    assert (before["throttled_samples"], after["throttled_samples"]) == ([0, 1], [])


@needs_runner
def test_recorded(sandbox):
    result = sandbox.judder("record", "-o", "bench.pftrace", "--", JUDDER, "bench", *QUICK,
                            library(sandbox, "green.so"), "--samples", "2", "--json", env=ENV)
    found, = json.loads(result.stdout)["benchmarks"]
    assert set(re.findall(r"shim (\w+)", result.stderr)) == {"absent"}
    assert "its samples are spans" in result.stderr

    trace = Trace(sandbox.directory / "bench.pftrace")
    samples = trace.instants.where(category="bench", name="sample")
    kept = {s.args["sample"]: s for s in samples}.values()
    assert all(s.args["late"] for s in samples if s not in kept)
    assert [(s.args["cpu_ms"], s.args["gpu_ms"]) for s in kept] == list(
        zip(found["cpu"]["values"], found["gpu"]["values"]))
    for sample in samples:
        slices = trace.slices.where(category="bench", pid=sample.pid)
        whole = slices.one(name="green")
        for name in "CPU frame", "GPU frame":
            assert [s.args["frame"] for s in slices.where(name=name)] == [0, 1]
            assert all(whole.ts <= s.ts <= s.end <= whole.end for s in slices.where(name=name))

    (sandbox.directory / "found.json").write_text(result.stdout)
    report = json.loads(sandbox.judder("report", "found.json", "--json").stdout)
    assert report["metrics"] == {"green/cpu": found["cpu"], "green/gpu": found["gpu"]}
