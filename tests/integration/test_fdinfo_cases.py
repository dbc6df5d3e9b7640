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
FIELD_TYPES = (str, str, int, str, int, str, str, str, float, float, float)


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
    """Rounds are at 1, 2, ... steps; those in `rereads` do not search."""
    def run(*trees, rereads=(), step_ms=1000):
        args = [word for at, tree in enumerate(trees, 1) for word in
                ("reread" if at in rereads else "search", os.fspath(tree))]
        result = sandbox.run(BUILD / "tests/integration/programs/fdinfo_replay", step_ms, *args)
        run.log = result.stderr.splitlines()
        return Rows(Sample(*(read(text) for read, text in zip(FIELD_TYPES, line.split("\t"))))
                    for line in result.stdout.splitlines())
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
    assert replay.log == []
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
    assert busy(samples) == [(1, 2, 10), (2, 3, 30)]
    assert memory(samples) == [(1, 4096), (2, 4096), (3, 4096)]


def test_a_client_that_is_handed_on_between_searches_keeps_its_count(tree, replay):
    samples = replay(tree().put(1, 5, reading(0)), tree().put(2, 5, reading(100)),
                     tree().put(2, 5, reading(400)), rereads=[2])
    assert busy(samples) == [(1, 3, 20)]
    assert [(s.pid, s.kind) for s in samples.where(name=MEMORY)] == [
        (1, "level"), (1, "gap"), (2, "level")]


def test_the_gap_starts_when_the_client_was_first_missed(tree, replay):
    samples = replay(tree().put(1, 5, reading(0)), tree(), tree(), tree(), rereads=[2, 3])
    assert memory(samples) == [(1, 4096), (2, "gap")]


@pytest.mark.parametrize("rereads", [(), range(2, 9)])
def test_a_suspended_gpu_is_left_unread(tree, replay, rereads):
    states = ["active", "suspended", "active", "suspending", "suspended", "resuming", "active",
              "unsupported"]
    samples = replay(*(tree().put(1, 5, reading(100 * i, driver="new")).link_to_gpu(1, 5, state)
                       for i, state in enumerate(states)), rereads=rereads)
    assert memory(samples) == [(1, 4096), (2, "gap"), (3, 4096), (4, "gap"), (7, 4096), (8, 4096)]
    # A short sleep is part of an interval, and a long one is a gap.
    assert busy(samples) == [(1, 3, 10), (7, 8, 10)]


def on_card(tree, driver, status, text):
    tree.add_gpu(driver, status=status)
    return tree.put(1, 5, text).link(1, 5, "/nowhere/dev/dri/renderD128")


@pytest.mark.parametrize("driver, is_read", [("amdgpu", True), ("msm_dpu", True), ("xe", False),
                                             ("new", False)])
def test_only_a_driver_that_is_known_not_to_wake_is_read_in_its_sleep(tree, replay, driver,
                                                                      is_read):
    assert bool(replay(on_card(tree(), driver, "suspended", reading(0, driver=driver)))) == is_read


def test_a_gpu_clock_tells_nothing_across_a_sleep(tree, replay):
    samples = replay(*(
        on_card(tree(), "xe", status, fdinfo(driver="xe", cycles_rcs=used, total_cycles_rcs=total))
        for status, used, total in [("active", 0, 0), ("suspended", 0, 0), ("active", 9, 10),
                                    ("active", 19, 110)]))
    assert busy(samples) == [(3, 4, 10)]


def test_a_number_that_is_reused_for_a_sleeping_gpu_is_not_read(tree, replay):
    def opened(node, text):
        opened = tree().put(1, 5, text).link(1, 5, f"/nowhere/dev/dri/{node}")
        opened.add_gpu("i915")
        opened.add_gpu("xe", "0000:04:00.0", card=1, status="suspended")
        return opened.put(2, 5, "").link(2, 5, "/nowhere/dev/dri/renderD129")

    samples = replay(opened("renderD128", reading(0)),
                     opened("renderD129", reading(0, driver="xe", pdev="0000:04:00.0")),
                     rereads=[2])
    assert memory(samples) == [(1, 4096), (2, "gap")]


def work(samples):
    return sum(value / 100 * (at - since) for since, at, value in busy(samples))


def test_a_job_that_is_credited_at_its_end_is_laid_over_the_time_that_it_ran(replay_texts):
    totals = [0] * 15 + [10] * 16 + [20.5] * 5
    samples = replay_texts(*(fdinfo(driver="msm", engine_gpu=f"{int(ms * 10**6)} ns")
                             for ms in totals), "", step_ms=1)
    assert busy(samples) == [(1, 6, 0), (6, 16, 100), (16, 21.5, 0), (21.5, 32, 100), (32, 36, 0)]


def test_idle_time_is_held_back_for_100_ms_only(replay_texts):
    assert busy(replay_texts(*[reading(0)] * 13, step_ms=10)) == [(1, 2, 0), (2, 3, 0)]


@pytest.mark.parametrize("step_ms, totals", [
    (100, [0, 0, 0, 250, 250, 250, 250]),  # a job that is longer than what is held back
    (100, [0, 0, 0, 0, 0, 500, 500, 700, 700, 700, 700, 700, 700]),  # and another after it
    (1, [0, 0, 0, 2, 2, 7, 7, 9, 9, 9, 9, 9]),  # jobs that seem to overlap
])
def test_work_that_finds_no_room_is_carried_on(replay_texts, step_ms, totals):
    samples = replay_texts(*map(reading, totals), step_ms=step_ms)
    assert max(value for _, _, value in busy(samples)) == 100
    assert work(samples) * step_ms == pytest.approx(totals[-1])


def test_a_driver_that_counts_too_much_builds_up_no_debt(replay_texts):
    samples = replay_texts(*map(reading, [*range(0, 3001, 150), 3000, 3000, 3000]), step_ms=100)
    assert [value for _, _, value in busy(samples)] == [100] * 21 + [50, 0]


def test_an_engine_does_not_start_from_zero_after_a_reading_that_was_cut_short(replay_texts):
    assert busy(replay_texts(fdinfo(driver="amdgpu"), reading(9000, driver="amdgpu"))) == []


def mapped(node="renderD128"):
    return ("55d0c0a00000-55d0c0a21000 rw-p 00000000 00:00 0 [heap]\n"
            f"7f2e4c000000-7f2e4c200000 rw-s 100200000 00:05 491 /dev/dri/{node}")


def hold(tree, pid, name, maps=mapped(), ticks=0, started=0, **lines):
    """A process with client 7. With maps=None they are refused."""
    tree.put(pid, 5, reading(0, **lines), name).link(pid, 5, "/nowhere/dev/dri/renderD128")
    tree.write(f"proc/{pid}/stat", f"{pid} (a) b) S{' 1' * 10} {ticks} 0{' 1' * 6} {started} 1")
    return tree if maps is None else tree.write(f"proc/{pid}/maps", maps)


def users(samples):
    return samples.where(kind="level", client_id=7).column("process")


@pytest.mark.parametrize("pids", [(10, 20), (20, 10)])
@pytest.mark.parametrize("name, other, user", [
    ("launcher", {"maps": "", "ticks": 900, "started": 9}, {}),
    ("launcher", {"maps": mapped("renderD1280"), "started": 9}, {}),
    ("launcher", {"maps": "", "started": 9}, {"maps": None}),
    ("Xwayland", {"ticks": 900, "started": 9}, {}),
    ("zygote", {"ticks": 10, "started": 1}, {"ticks": 12, "started": 2}),
    ("forked-helper", {"ticks": 1, "started": 2}, {"ticks": 500, "started": 1}),
    ("other", {"ticks": 900, "client_name": "app/1"}, {"client_name": "app/1"}),
    ("seatd", {"ticks": 900}, {"maps": ""}),
])
def test_the_real_user_is_told_from_another_holder(tree, replay, pids, name, other, user):
    assert users(replay(hold(hold(tree(), pids[0], name, **other), pids[1], "app", **user))) == [
        "app"]


@pytest.mark.parametrize("name, ticks, started, user", [
    ("compositor", 50, 0, "compositor"), ("idle-fork", 0, 10, "game")])
def test_a_client_that_is_shared_with_a_game_that_has_another(tree, replay, name, ticks, started,
                                                              user):
    shared = hold(tree(), 10, name, ticks=ticks, started=started)
    hold(shared, 20, "game", ticks=900, started=9)
    shared.put(20, 6, reading(0, client_id=8)).link(20, 6, "/nowhere/dev/dri/renderD128")
    assert users(replay(shared)) == [user]


def test_a_client_moves_only_to_a_clearly_busier_holder(tree, replay):
    ticks = [(900, 0), (910, 15), (920, 30), (921, 80), (931, 90)]
    assert users(replay(*(hold(hold(tree(), 10, "parent", ticks=parent), 20, "child", ticks=child)
                          for parent, child in ticks))) == ["parent"] * 3 + ["child"] * 2


@pytest.mark.parametrize("bad, named", [
    (reading(0, engine_render="soon"), "drm-engine-render"),
    (reading(0, "4 GiB"), "drm-resident-local0"),
    (reading(0, engine_capacity_render=0), "drm-engine-capacity-render"),
    (reading(0)[:-1], "cut short"), (reading(0, comment="x" * 20_000), "larger than expected"),
], ids=range(5))
def test_bad_input_is_logged_once(replay, replay_texts, bad, named):
    replay_texts(reading(0), bad, bad, reading(0), bad, rereads=[3])
    (line,) = replay.log
    assert named in line and "/proc/1/fdinfo/5" in line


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
