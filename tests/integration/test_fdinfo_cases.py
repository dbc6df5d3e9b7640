"""The fdinfo reader, parser and tracker, on trees of files and a clock that ticks in seconds."""

import collections
import itertools
import json
import os
import random
import re

import pytest

from harness.gpu_tree import PDEV, GpuTree, built_with, fdinfo
from harness.programs import BUILD, SOURCE
from harness.traces import Rows

pytestmark = pytest.mark.skipif(not built_with("WITH_FDINFO"), reason="built without fdinfo")

CASES = SOURCE / "tests/integration/fdinfo_cases"
BUSY = f"GPU render busy (i915 {PDEV})"
MEMORY = f"GPU local0 resident (i915 {PDEV})"

Sample = collections.namedtuple(
    "Sample", "driver pdev client_id kind pid process name unit value since at")
FIELD_TYPES = (str, str, int, str, int, str, str, str, float, int, int)


def reading(busy_ms, resident="4 KiB", **lines):
    return fdinfo(**{"engine_render": f"{busy_ms * 10**6} ns", "resident_local0": resident,
                     **lines})


@pytest.fixture
def tree(sandbox):
    """Each call gives a new, empty tree."""
    numbers = itertools.count()
    return lambda: GpuTree(sandbox.directory / f"t{next(numbers)}")


@pytest.fixture
def replay(sandbox):
    """Rounds are at 1 s, 2 s, ...; those in `rereads` do not search."""
    def run(*trees, rereads=()):
        args = [word for at, tree in enumerate(trees, 1) for word in
                ("reread" if at in rereads else "search", os.fspath(tree))]
        output = sandbox.run(BUILD / "tests/integration/programs/fdinfo_replay", *args).stdout
        return Rows(Sample(*(read(text) for read, text in zip(FIELD_TYPES, line.split("\t"))))
                    for line in output.splitlines())
    return run


@pytest.fixture
def replay_texts(tree, replay):
    """The same for one descriptor, from what it reads in each round."""
    return lambda *texts, **options: replay(*(tree().put(1, 5, text) for text in texts), **options)


def busy(samples):
    return [(s.since, s.at, s.value) for s in samples.where(kind="interval")]


def memory(samples):
    return [(s.at, s.value if s.kind == "level" else "gap") for s in samples.where(unit="bytes")]


def clients_at(samples, at):
    """In the form of expected.json."""
    clients = {}
    for s in samples.where(at=at, kind=lambda kind: kind != "gap"):
        client = clients.setdefault((s.driver, s.pdev, s.client_id), {
            "driver": s.driver, "pdev": s.pdev or None, "client_id": s.client_id, "engines": {},
            "resident_bytes": {}})
        subject, what = re.match(r"GPU (\S+) (busy|resident) \(", s.name).groups()
        values = client["engines" if what == "busy" else "resident_bytes"]
        assert subject not in values, "counted twice"
        assert (s.kind, s.unit, s.since) == (("interval", "%", at - 1) if what == "busy" else
                                             ("level", "bytes", 0))
        values[subject] = s.value
    return [clients[key] for key in sorted(clients)]


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir() if path.is_dir()))
def test_case(replay, case):
    intervals = json.loads((CASES / case / "expected.json").read_text())["intervals"]
    samples = replay(*(CASES / case / f"t{i}" for i in range(len(intervals) + 1)))
    for at, interval in enumerate(intervals, 2):
        assert clients_at(samples, at) == [
            {**client, "engines": pytest.approx(client["engines"], abs=0.01)}
            for client in interval["clients"]]


def test_names_tell_clients_and_gpus_apart(tree, replay):
    def opened():
        return (tree().put(1, 5, reading(0, client_id=7)).put(1, 6, reading(0, client_id=8))
                .put(1, 7, reading(0, client_id=7, pdev="0000:04:00.0"))
                .put(1, 8, reading(0, client_id=7, driver="msm", pdev=None))
                .put(2, 5, reading(0, client_id=9)))

    assert sorted((s.pid, s.name) for s in replay(opened(), opened()).where(kind="interval")) == [
        (1, f"GPU render busy (i915 {PDEV} #2)"), (1, BUSY),
        (1, "GPU render busy (i915 0000:04:00.0)"), (1, "GPU render busy (msm)"), (2, BUSY)]


def test_a_new_client_takes_the_name_of_a_closed_one_but_not_its_counts(replay_texts):
    samples = replay_texts(reading(0), reading(900, client_id=8), reading(1000, client_id=8))
    assert set(samples.column("name")) == {BUSY, MEMORY}
    assert busy(samples) == [(2, 3, 10)]
    assert memory(samples) == [(1, 4096), (2, "gap"), (2, 4096), (3, 4096)]


def test_a_client_is_credited_to_its_user_and_moves_with_it(tree, replay):
    def held_by(busy_ms, *holders):
        held = tree().put(10, 3, reading(busy_ms), "systemd-logind")
        for pid in holders:
            held.put(pid, 5, reading(busy_ms), f"app{pid}")
        return held

    samples = replay(held_by(0, 30, 40), held_by(100, 20, 30, 40), held_by(300, 40))
    assert [(s.at, s.kind, s.process) for s in samples] == [
        (1, "level", "app30"), (2, "interval", "app30"), (2, "level", "app30"),
        (3, "gap", "app30"), (3, "interval", "app40"), (3, "level", "app40")]
    assert busy(samples) == [(1, 2, 10), (2, 3, 20)]


def test_between_searches_one_descriptor_is_read_for_each_client(tree, replay):
    first = tree().put(1, 5, reading(0)).put(1, 6, reading(0))
    second = tree().put(1, 5, reading(100)).put(1, 6, reading(900))
    second.put(2, 5, reading(0, client_id=8))
    samples = replay(first, second, rereads=[2])
    assert busy(samples) == [(1, 2, 10)]
    assert set(samples.column("pid")) == {1}


def test_a_client_outlives_the_descriptor_that_was_read(tree, replay):
    samples = replay(tree().put(1, 5, reading(0)), tree().put(1, 6, reading(100)),
                     tree().put(1, 6, reading(400)), rereads=[2])
    assert busy(samples) == [(1, 3, 20)]
    assert memory(samples) == [(1, 4096), (3, 4096)]


def test_the_gap_starts_when_the_client_was_first_missed(tree, replay):
    samples = replay(tree().put(1, 5, reading(0)), tree(), tree(), tree(), rereads=[2, 3])
    assert memory(samples) == [(1, 4096), (2, "gap")]


@pytest.mark.parametrize("rereads", [(), range(2, 9)])
def test_a_suspended_gpu_is_left_unread(tree, replay, rereads):
    states = ["active", "suspended", "active", "suspending", "suspended", "resuming", "active",
              "unsupported"]
    samples = replay(*(tree().put(1, 5, reading(100 * i)).link_to_gpu(1, 5, state)
                       for i, state in enumerate(states)), rereads=rereads)
    assert memory(samples) == [(1, 4096), (3, 4096), (7, 4096), (8, 4096)]
    # A short sleep is part of an interval, and a long one is a gap.
    assert busy(samples) == [(1, 3, 10), (7, 8, 10)]


def test_where_there_are_links_only_gpu_descriptors_are_read(tree, replay):
    linked = tree().put(1, 5, reading(0)).put(1, 6, reading(0, client_id=8))
    linked.link_to_gpu(1, 5, "active").link(1, 6, "/dev/null")
    assert replay(linked).column("client_id") == [7]


@pytest.mark.parametrize("driver, expected", [("amdgpu", [(1, 2, 30)]), ("panfrost", [])])
def test_only_amdgpu_starts_a_new_engine_from_zero(replay_texts, driver, expected):
    assert busy(replay_texts(reading(0, driver=driver, engine_render=None),
                             reading(300, driver=driver))) == expected


@pytest.mark.parametrize("maxfreq", ["800000000 Hz", "800000 KHz", "800 MHz"])
def test_cycles_alone_are_a_share_of_the_peak(replay_texts, maxfreq):
    assert busy(replay_texts(*(fdinfo(cycles_gpu=cycles, maxfreq_gpu=maxfreq)
                               for cycles in (5, 200_000_005)))) == [(1, 2, 25)]


def test_a_gpu_clock_that_stops_or_restarts_gives_a_gap(replay_texts):
    counts = [(0, 1000), (0, 1000), (10, 50), (60, 150)]
    assert busy(replay_texts(*(fdinfo(cycles_rcs=cycles, total_cycles_rcs=total)
                               for cycles, total in counts))) == [(3, 4, 50)]


def test_resident_wins_over_its_old_name_in_either_order(replay_texts):
    assert memory(replay_texts(fdinfo(memory_vram="9", resident_vram="1"),
                               fdinfo(resident_vram="2", memory_vram="9"))) == [(1, 1), (2, 2)]


def test_without_client_ids_each_descriptor_is_a_client(tree, replay):
    def opened(*busy_ms):
        return (tree().put(1, 5, reading(busy_ms[0], client_id=None))
                .put(1, 6, reading(busy_ms[1], client_id=None)))

    assert sorted(busy(replay(opened(0, 5000), opened(100, 5200)))) == [(1, 2, 10), (1, 2, 20)]


@pytest.mark.parametrize("driver", ["i915", "amdgpu"])
@pytest.mark.parametrize("value", ["", "ns", "-1 ns", "+1 ns", "1.5 ns", "0x10 ns", "7 ms", "7",
                                   "1 ns 2", f"{2**64} ns"])
def test_a_bad_time_is_a_gap_in_one_counter(replay_texts, driver, value):
    bad = reading(0, driver=driver, engine_render=value)
    good = [reading(5000 + 100 * i, driver=driver) for i in range(5)]
    samples = replay_texts(bad, good[0], good[1], bad, good[3], good[4])
    assert busy(samples) == [(2, 3, 10), (5, 6, 10)]
    assert memory(samples) == [(at, 4096) for at in range(1, 7)]


@pytest.mark.parametrize("value", [None, "", "KiB", "-4 KiB", "4 kB", "4 GiB", f"{2**44} MiB"])
def test_a_bad_size_is_a_gap_in_one_counter(replay_texts, value):
    samples = replay_texts(reading(0), reading(100, value), reading(200))
    assert memory(samples) == [(1, 4096), (2, "gap"), (3, 4096)]
    assert busy(samples) == [(1, 2, 10), (2, 3, 10)]


@pytest.mark.parametrize("capacity", ["0", "two"])
def test_a_bad_capacity_leaves_busy_unknown(replay_texts, capacity):
    assert busy(replay_texts(*(reading(ms, engine_capacity_render=capacity)
                               for ms in (0, 100)))) == []


@pytest.mark.parametrize("lines", [{"driver": ""}, {"driver": "x" * 100}, {"client_id": "seven"},
                                   {"pdev": ""}, {"comment": "a\0b"}, {"comment": "x" * 100_000}],
                         ids=range(6))
def test_a_file_that_cannot_be_trusted_is_no_client(replay_texts, lines):
    assert replay_texts(reading(0, **lines)) == []


@pytest.mark.parametrize("searching", [True, False])
def test_a_file_cut_anywhere_gives_no_wrong_value(replay_texts, searching):
    texts = []
    for length in range(len(reading(1000, "1234 KiB"))):
        for end in (None, None, length):
            texts.append(reading(1000 + 100 * len(texts), "1234 KiB")[:end])
    samples = replay_texts(*texts, rereads=() if searching else range(2, len(texts) + 1))
    assert set(samples.where(kind="interval").column("value")) == {10}
    assert set(samples.where(kind="level").column("value")) == {1234 * 1024}
    assert set(samples.column("name")) == {BUSY, MEMORY}
    assert len(busy(samples)) >= len(texts) // 3


def test_noise_and_excess_leave_the_good_lines_alone(replay_texts):
    noise = bytes(random.Random(1).choices(range(1, 256), k=4000)) + b"\n:\ndrm-engine-:\t1 ns\n"
    excess = "".join(f"drm-engine-{name}:\t0 ns\ndrm-resident-{name}:\t0\n"
                     for name in ["x" * 200, *range(40)]).encode()
    samples = replay_texts(*(noise + reading(ms).encode() + excess for ms in (0, 100)))
    assert samples.one(name=BUSY).value == 10
    assert (len(samples.where(kind="interval")), len(samples.where(kind="level", at=2))) == (16, 16)


def test_the_number_of_clients_is_bounded(tree, replay):
    crowded = tree()
    for fd in range(520):
        crowded.put(1, fd, reading(0, client_id=fd))
    assert len(set(replay(crowded).column("name"))) == 512
