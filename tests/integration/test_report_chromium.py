import pytest

from harness.foreign import error, event, frame_rows, notes_of, report, values, values_of
from harness.foreign_model import DEVICE, MARKERS, SERVICE


def work(ms, length, name="WebGL-1", side=SERVICE, cpu=None):
    return event(name, side, ms, length, cpu, {"gl_category": "gpu_toplevel"})


def swap(ms, side=SERVICE):
    """One that ends at `ms`."""
    return event("SwapBuffer", side, ms - 1, 1)


def steady(count):
    """Frame N starts at 10 N ms, and has two pieces of work on each side."""
    return [record for ms in range(0, 10 * count, 10) for record in [
        work(ms, 2, cpu=1), work(ms + 4, 2, cpu=1), swap(ms + 8),
        work(ms + 15, 3, side=DEVICE), work(ms + 19, 1 + ms / 100, side=DEVICE)]]


@pytest.mark.parametrize("best", range(3))
def test_only_the_best_kind_of_marker_counts(sandbox, best):
    events = [event(name, category, n * (kind + 5), 1)
              for kind, (category, name) in enumerate(MARKERS) if kind >= best for n in range(3)]
    found = report(sandbox, events)
    assert values_of(found)["frame_time"] == [best + 5] * 2
    assert "total_cpu_frame_times" not in found["metrics"]
    assert SERVICE in notes_of(found) and DEVICE in notes_of(found)


def test_ticks_are_sorted_ends(sandbox):
    events = [event("SwapBuffer", SERVICE, *times) for times in [(0, 30), (5, 5), (14, 1)]]
    assert values(sandbox, events)["frame_time"] == [5, 15]


def test_without_markers_all_work_is_one_frame(sandbox):
    found = report(sandbox, [work(0, 2), work(50, 3, cpu=1), work(60, 7, "Other", DEVICE)])
    assert values_of(found) == {"swap_frame_times": [53], "total_cpu_frame_times": [3],
                                "total_gpu_frame_times": [7]}
    assert "no swap markers" in notes_of(found) and "thread time: 1" in notes_of(found)


def test_numbers_without_work_make_no_frame_and_the_last_needs_no_marker(sandbox):
    events = [work(0, 2), swap(5), swap(10), swap(15), work(15, 1)]
    assert values(sandbox, events)["swap_frame_times"] == [2, 14]


def test_work_that_outlasts_the_next_frame(sandbox):
    events = [work(0, 30), swap(5), work(6, 1), swap(10), work(31, 1)]
    assert values(sandbox, events)["swap_frame_times"] == [30, 0, 2]


def test_groups_go_by_the_name_up_to_its_last_hyphen(sandbox):
    names = ["RendererCompositor", "RenderCompositor-", "Compositor-1", "Compositor-1-2",
             "CompositorX"]
    found = values(sandbox, [work(0, 2**n, name) for n, name in enumerate(names)])
    assert found["render_compositor_cpu_frame_times"] == [1 + 2]
    assert found["browser_compositor_cpu_frame_times"] == [4]
    assert found["total_cpu_frame_times"] == [31]


def test_pairing_leaves_out_what_has_no_partner(sandbox):
    found = report(sandbox, [work(0, 1, "A"), work(1, 1, "B"), swap(5), work(10, 1, "A"), swap(15),
                             work(20, 3, "A", DEVICE), work(30, 4, "A", DEVICE),
                             work(40, 5, "A", DEVICE)])
    assert values_of(found)["total_gpu_frame_times"] == [4]
    assert "pairs with them: 1" in notes_of(found)
    assert "device event is missing: 1" in notes_of(found)


def test_other_events_are_no_work(sandbox):
    events = [event("A", SERVICE, 0, 1), event("A", SERVICE, 0, 1, args={"gl_category": "x"}),
              dict(work(0, None), ph="B"), dict(work(0, None), ph="C", args={"n": 1})]
    assert values(sandbox, events) == {}


def test_lengths_whose_sum_fits_no_integer(sandbox):
    found = values(sandbox, [work(0, 2e12)] * 10)
    assert found["total_cpu_frame_times"] == [pytest.approx(2e13)]


def test_frames_too_far_apart_to_count_each_second(sandbox):
    found = report(sandbox, [swap(1), swap(1 + 100_001_000)])
    assert "fps" in found["metrics"] and "fps_per_second" not in found["metrics"]
    assert "no fps_per_second" in notes_of(found)


def test_a_row_has_the_gap_that_its_swap_ends(sandbox):
    events = [work(0, 2), swap(5), swap(12), work(13, 4), swap(20), work(21, 1)]
    rows = frame_rows(sandbox, events)
    assert [(row["frame"], row["frame_time"], row["total_cpu_frame_times"]) for row in rows] == [
        ("0", "", "2"), ("1", "7", ""), ("2", "8", "4"), ("3", "", "1")]


def test_a_window_cuts_no_frame_in_half(sandbox):
    found = values(sandbox, steady(6), "--from", "13ms", "--to", "43ms")
    assert found["total_cpu_frame_times"] == [2, 2, 2]
    assert found["swap_frame_times"] == [10, 10, 10]
    assert found["total_gpu_frame_times"] == pytest.approx([4.2, 4.3, 4.4])
    assert found["frame_time"] == [10, 10]


def test_there_is_no_surface_to_pick(sandbox):
    assert "WebGL" in error(sandbox, steady(2), "--surface", "WebGL")
