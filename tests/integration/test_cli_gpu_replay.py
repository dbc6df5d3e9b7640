"""judder gpu --replay, on the fdinfo cases and on captures that are wrong."""

import json
import os
import shutil

import pytest

from harness.gpu_tree import GpuTree, built_with, fdinfo
from harness.programs import SOURCE

pytestmark = pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")

CASES = SOURCE / "tests/integration/fdinfo_cases"


def replay(sandbox, directory):
    return json.loads(sandbox.judder("gpu", "--replay", directory, "--json").stdout)["intervals"]


def make_capture(sandbox, n_rounds=2):
    """In round N, the client works for N times 10 ms."""
    for n in range(n_rounds):
        GpuTree(sandbox.directory / f"capture/t{n}").put(
            70, 5, fdinfo(engine_render=f"{sum(range(n + 1)) * 10**7} ns"))
    return sandbox.directory / "capture"


def busy(intervals):
    return [interval["clients"][0]["engines"]["render"] for interval in intervals]


def refusal(sandbox, directory):
    result = sandbox.judder("gpu", "--replay", directory, status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr


@pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/expected.json")))
def test_case(sandbox, case):
    expected = json.loads((CASES / case / "expected.json").read_text())["intervals"]
    for interval, wanted in zip(replay(sandbox, CASES / case), expected, strict=True):
        for client, want in zip(interval["clients"], wanted["clients"], strict=True):
            assert {key: client[key] for key in want} == {
                **want, "engines": pytest.approx(want["engines"], abs=0.01)}
            assert client["device"] in [device["label"] for device in interval["devices"]]


def test_clients_without_ids_do_not_replace_each_other(sandbox):
    for n in range(2):
        tree = GpuTree(sandbox.directory / f"capture/t{n}")
        for fd in (5, 6):
            tree.put(70, fd, fdinfo(client_id=None, resident_local0=fd))
    (interval,) = replay(sandbox, sandbox.directory / "capture")
    assert sorted(client["resident_bytes"]["local0"] for client in interval["clients"]) == [5, 6]


def test_t10_follows_t9(sandbox):
    assert busy(replay(sandbox, make_capture(sandbox, 12))) == pytest.approx(range(1, 12))


@pytest.mark.parametrize("form", ["{} ns\n", "{} ns", "\ufeff{} ns \r\n\r\n"])
def test_a_capture_may_give_its_times(sandbox, form):
    capture = make_capture(sandbox)
    (capture / "t0/time").write_text(form.format(7_000_000_000))
    (capture / "t1/time").write_text(form.format(7_250_000_000))
    intervals = replay(sandbox, capture)
    assert busy(intervals) == pytest.approx([4])
    assert intervals[0]["duration_seconds"] == 0.25


@pytest.mark.parametrize("name, content, message", [
    ("t1/time", "", "t1/time is empty"),
    ("t1/time", "20000", "t1/time:1 is damaged or cut short: it should be one time"),
    ("t1/time", "-2000000000 ns\n", "t1/time:1 is damaged"),
    ("t1/time", "2.5 ns\n", "t1/time:1 is damaged"),
    ("t1/time", "9" * 20 + " ns\n", "t1/time:1 is damaged"),
    ("t1/time", "2000000000 ns\n3000000000 ns\n", "t1/time:2 is damaged"),
    ("t1/time", "2000000000 ns\0\n", "t1/time:1 is damaged"),
    ("t1/time", "1000000000 ns\n", "t1/time is no later than the round before"),
    ("t1/time", None, "t1 has no file 'time', unlike t0"),
    ("t1/reads", "fdinfo\t0\t0\t0\t-\nfdinfo\t5\t0\t0\t/proc/7", "t1/reads:2 is damaged"),
    ("t1/reads", "fdinfo\t5\t99999\t0\t/proc/70/comm\n", "t1/reads:1 is damaged"),
    ("t1/nvml", "device\tnvidia\t\tspeed\tlevel\t3\n", "t1/nvml:1 is damaged"),
    ("t1/nvml", "device\tnvidia\t\tbusy\tlevel\tnan\n", "t1/nvml:1 is damaged"),
    ("about", "format\t2\n", "replay it with a later judder"),
])
def test_a_damaged_file_is_named(sandbox, name, content, message):
    capture = make_capture(sandbox)
    (capture / "t0/time").write_text("1000000000 ns\n")
    (capture / "t1/time").write_text("2000000000 ns\n")
    if content is None:
        (capture / name).unlink()
    else:
        (capture / name).write_text(content)
    assert message in refusal(sandbox, capture)


def test_a_wrong_directory_is_explained(sandbox):
    capture = make_capture(sandbox, 3)
    assert "No such file or directory; name a directory" in refusal(sandbox, "nowhere")
    assert "unpack it" in refusal(sandbox, capture / "t0/proc/70/comm")
    assert "name the directory that holds t0 and t1" in refusal(sandbox, capture / "t0")
    shutil.rmtree(capture / "t1/proc")
    assert "t1 is not a round" in refusal(sandbox, capture)
    (capture / "t1").rmdir()
    assert "t1 is missing" in refusal(sandbox, capture)
    shutil.rmtree(capture / "t2")
    assert "has only one round" in refusal(sandbox, capture)


@pytest.mark.parametrize("name", ["t1/proc/70/fdinfo/6", "t0/time", "t1/sys", "t2", "about"])
@pytest.mark.parametrize("make, message", [
    (os.mkfifo, "is a FIFO"),
    (lambda path: path.symlink_to(path.parent), "is a symbolic link"),
    (lambda path: path.symlink_to("nowhere"), "is a symbolic link"),
], ids=["FIFO", "link", "broken link"])
def test_only_plain_files_are_read(sandbox, name, make, message):
    capture = make_capture(sandbox)
    make(capture / name)
    assert f"{name} {message}" in refusal(sandbox, capture)
