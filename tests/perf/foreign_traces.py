"""JSON traces of any size, with the events, args and spelling of Scenic's and of Chromium's."""

import itertools
import json
import random

REFRESH_NS = 16_666_667
START_NS = 86_400 * 10**9


def write(path, size, frames):
    """Writes whole frames, each a list of events, until the file has `size` bytes."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with path.open("w") as file:
        size -= file.write('{"displayTimeUnit":"ns","traceEvents":[' + encode(next(frames))[1:-1])
        while size > 0:
            size -= file.write("," + encode(next(frames))[1:-1])
        file.write("]}")
    return path


def scenic_frames(n_clients, is_late=False):
    """Clients take turns, four a frame. Spans are written as they end, so not in order."""
    pick = random.Random(1)

    def event(name, phase, at_ns, tid=2, args=None, **more):
        # Fuchsia's clock ticks 24 times a microsecond, which gives times many digits.
        return {"cat": "gfx", "name": name, "ts": (start + at_ns) * 24 // 1000 / 24, "pid": 29078,
                "tid": 29080 + tid, "ph": phase, **more, **({"args": args} if args else {})}

    def span(name, at_ns, length_ns, tid=2, args=None):
        length_ns -= pick.randrange(length_ns // 10)
        return event(name, "X", at_ns, tid, args, dur=length_ns * 24 // 1000 / 24)

    for number in itertools.count():
        start = START_NS + number * REFRESH_NS
        shown = start + REFRESH_NS * (2 if is_late else 1)
        events = [event("Display::OnVsync", "i", 10_000, args={"Timestamp": start}),
                  event("VSYNC", "i", 20_000)]
        for turn in range(4):
            client = (4 * number + turn) % n_clients
            args = {"session_id": client, "session_debug_name": f"view{client}",
                    "requested time": start + REFRESH_NS}
            events += [event("Present", "s", 90_000 * turn + 50_000, 3, id=4 * number + turn),
                       span("Session::ScheduleUpdate", 90_000 * turn + 100_000, 40_000, args=args),
                       span("Session::ApplyScheduledUpdates", 200_000 * turn + 10**6, 150_000,
                            args=args),
                       event("Present", "f", 200_000 * turn + 1_010_000, id=4 * number + turn,
                             bp="e")]
        yield events + [
            span("ApplyScheduledSessionUpdates", 990_000, 10**6),
            event("Render start", "i", 2_000_000,
                  args={"frame_number": number, "Expected presentation time": start + REFRESH_NS}),
            span("UpdateAndDeliverMetrics", 2_200_000, 100_000),
            span("escher::CommandBuffer::Submit", 3_000_000, 200_000),
            span("EngineRenderer::RenderLayers", 2_400_000, 10**6),
            span("DisplaySwapchain::DrawAndPresent() present", 3_500_000, 200_000),
            span("RenderFrame", 2_100_000, 2 * 10**6, args={"frame_number": number, "time": shown}),
            event("Scenic Compositor", "B", 4_500_000, 4),
            event("Scenic Compositor", "E", 9_000_000 + pick.randrange(10**6), 4),
            span("escher::CommandBuffer::Retire::callback", 11_000_000, 50_000),
            event("FramePresented", "i", shown - start + 150_000, s="p",
                  args={"frame_number": number, "presentation time": shown}),
        ]


def chromium_frames():
    """Mostly the tasks of other threads, as in a real trace. Keys are sorted, so args lead."""
    pick = random.Random(2)
    service, device = "disabled-by-default-gpu.service", "disabled-by-default-gpu.device"
    work = {"gl_category": "gpu_toplevel"}

    def event(category, name, phase, at_us, tid, args=None, **more):
        members = {"args": args or {}, "cat": category, "name": name, "ph": phase, "pid": 19792,
                   "tid": 19800 + tid, "ts": start + at_us, "tts": (start + at_us) // 3, **more}
        return dict(sorted(members.items()))

    def pair(category, name, at_us, length_us, args):
        more = {"id": hex(next(ids))} if category == device else {}
        return [event(category, name, phase, at, 0, args, **more) for phase, at in
                zip("SF" if more else "BE", (at_us, at_us + pick.randrange(1, length_us)))]

    ids = itertools.count(0x55d0c0000000, 16)
    for number in itertools.count():
        start = (START_NS + number * REFRESH_NS) // 1000
        events = []
        for tid, task in itertools.product(range(1, 4), range(8)):
            length = pick.randrange(20, 900)
            events += [event("toplevel", "ThreadControllerImpl::RunTask", "X", 2000 * task, tid,
                             {"src_file": "cc/trees/proxy_impl.cc", "src_func": f"Step{task}"},
                             dur=length, tdur=length - 9),
                       event("cc", f"Scheduler::Step{task}", "X", 2000 * task + 2, tid,
                             dur=length - 5, tdur=length - 12)]
        for category, lag_us in [(service, 0), (device, 3000)]:
            events += pair(category, "RenderCompositor-0x7f10", lag_us + 100, 3000, work)
            events += pair(category, "BrowserCompositor-0x7f20", lag_us + 4000, 3000, work)
            events += pair(category, "SwapBuffer", lag_us + 8000, 500, work)
        yield events
