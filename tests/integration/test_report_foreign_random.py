"""Random Chromium and Scenic traces. Their times are coarse, so that many are equal."""

import collections
import random
import re

import pytest

from harness.foreign import close_to, event, values
from harness.foreign_model import DEVICE, MARKERS, SERVICE, measure

SEEDS = range(60)
WORK_NAMES = ["RenderCompositor-1", "RendererCompositor", "BrowserCompositor-1", "Compositor-2",
              "Compositor-2-3", "WebGL-1"]
N_STEPS = 40


def random_events(rng, name, category, limit, make_args=dict):
    """Now and then none, and now and then without one of their args."""
    for _ in range(0 if rng.random() < 0.1 else rng.randint(1, limit)):
        length = rng.choice([None, 0, 1, 1, 2, 5])
        cpu = None if length is None else rng.choice([None, -1, 0.25, 0.5])
        args = {key: value for key, value in make_args().items() if rng.random() > 0.1}
        yield event(name, category, rng.randrange(N_STEPS), length, cpu, args)


def chromium_events(rng):
    for category, name in [*MARKERS, (DEVICE, "SwapBuffer")]:
        if rng.random() < 0.5:
            yield from random_events(rng, name, category, 12,
                                     lambda: {"gl_category": "gpu_toplevel"})
    for name in rng.sample(WORK_NAMES, 3):
        for category in [SERVICE, f"gpu,{DEVICE}"]:
            yield from random_events(rng, name, category, 8,
                                     lambda: {"gl_category": "gpu_toplevel"})


def scenic_events(rng):
    def time():
        return rng.randrange(0, N_STEPS, 4) * 1_000_000

    def update():
        return {"session_debug_name": rng.choice("ab"), "session_id": rng.randrange(2),
                "requested time": rng.choice([0, 20_000_000])}

    def frame(key):
        return lambda: {"frame_number": rng.randrange(10), key: time() + rng.choice(offsets[key])}

    offsets = {"presentation time": [0], "Expected presentation time": [0, 2_000_000, 1_999_999]}
    for name, limit, make_args in [
            ("Session::ScheduleUpdate", 20, update), ("Session::ApplyScheduledUpdates", 30, update),
            ("DisplaySwapchain::DrawAndPresent() present", 15, dict), ("VSYNC", 15, dict),
            ("escher::CommandBuffer::Retire::callback", 15, dict), ("RenderFrame", 10, dict),
            ("Scenic Compositor", 15, dict), ("FramePresented", 10, frame("presentation time")),
            ("FrameDropped", 4, frame("presentation time")),
            ("Render start", 15, frame("Expected presentation time")),
            ("Display::OnVsync", 30, lambda: {"Timestamp": time()})]:
        yield from random_events(rng, name, rng.choice(["gfx", "input,gfx"]), limit, make_args)


def random_trace(seed):
    rng = random.Random(seed)
    events = [*chromium_events(rng), *(scenic_events(rng) if seed % 3 else [])]
    rng.shuffle(events)
    if seed % 6 == 0:
        for record in events:
            record["ts"] *= 125
    return events


@pytest.mark.parametrize("seed", SEEDS)
def test_report_follows_the_rules(sandbox, seed):
    events = random_trace(seed)
    assert values(sandbox, events) == close_to(measure(events))


def test_the_traces_reach_every_rule():
    found = collections.Counter(name for seed in SEEDS
                                for name, series in measure(random_trace(seed)).items()
                                if any(series))
    for name in ["fps_per_second", "render_compositor_gpu_frame_times", "scenic_unaccounted",
                 "a_1_apply_update_to_display_latency", "scenic_total_frames_delayed",
                 "scenic_total_empty_vsync_intervals"]:
        assert found[name] >= 3, name


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_order_in_the_file_matters_only_for_equal_times(sandbox, seed):
    events = random_trace(seed)
    keys = {record["ts"]: random.Random(record["ts"] + seed).random() for record in events}
    assert (values(sandbox, sorted(events, key=lambda record: keys[record["ts"]]))
            == values(sandbox, events))


@pytest.mark.parametrize("seed", [seed for seed in SEEDS[:12] if seed % 3])
def test_two_windows_share_out_the_values(sandbox, seed):
    events = random_trace(seed)
    whole = values(sandbox, events)
    before, after = (values(sandbox, events, option, "15ms") for option in ["--to", "--from"])
    for name in {*whole, *before, *after}:
        parts = before.get(name, []) + after.get(name, [])
        if re.search("^swap|^total|_latency$|^RenderFrame|unaccounted", name):
            assert parts == whole[name], name
        elif name.startswith("scenic_total") and "empty" not in name:
            assert [sum(parts)] == whole[name], name
