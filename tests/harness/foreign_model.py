"""
The rules for Chromium's and Scenic's traces, written to be obvious rather than quick.

Events are those of a Chrome JSON trace, of phase X or i, with whole microseconds.
"""

import collections

SERVICE = "disabled-by-default-gpu.service"
DEVICE = "disabled-by-default-gpu.device"
MARKERS = [(SERVICE, "SwapBuffer"), ("gpu", "GLES2DecoderImpl::DoSwapBuffers"),
           ("viz", "SkiaOutputSurfaceImplOnGpu::SwapBuffers")]
GROUPS = {"RenderCompositor": "render_compositor", "RendererCompositor": "render_compositor",
          "BrowserCompositor": "browser_compositor", "Compositor": "browser_compositor"}
STAGES = {"RenderFrame": "RenderFrame", "Scenic Compositor": "Escher GPU time/Scenic Compositor"}


class Event:
    """With times in ns."""

    def __init__(self, record):
        self.name, self.categories = record["name"], record["cat"].split(",")
        self.is_span = record["ph"] == "X"
        self.start = record["ts"] * 1000
        self.length = record.get("dur", 0) * 1000
        self.end = self.start + self.length
        self.cpu = record["tdur"] * 1000 if record.get("tdur", -1) >= 0 else self.length
        self.args = record.get("args", {})

    def has(self, *keys):
        return all(isinstance(self.args.get(key), int) for key in keys)

    def client(self):
        return f"{self.args.get('session_debug_name', '')}_{self.args.get('session_id', 0)}"


def first_from(events, start):
    return next((event for event in events if event.start >= start), None)


class Model:
    def __init__(self, records):
        self.events = sorted(map(Event, records), key=lambda event: event.start)
        self.metrics = collections.defaultdict(list)
        self.markers = next(filter(None, (self.named(name, cat) for cat, name in MARKERS)), [])
        self.presented, self.dropped = self.named("FramePresented"), self.named("FrameDropped")
        for part in [self.pacing, self.chromium, self.stages, self.latencies, self.totals,
                     self.misses]:
            part()

    def named(self, name, category="gfx"):
        return [e for e in self.events if e.name == name and category in e.categories]

    def spans(self, name):
        return [event for event in self.named(name) if event.is_span]

    def add(self, name, ns):
        self.metrics[name].append(ns / 1e6)

    def pacing(self):
        ticks = [event.start for event in self.presented]
        if len(ticks) < 2:
            ticks = sorted(marker.end for marker in self.markers)
        elif ticks[-1] > ticks[0]:
            self.metrics["scenic_fps"] = [len(ticks) * 1e9 / (ticks[-1] - ticks[0])]
        gaps = [b - a for a, b in zip(ticks, ticks[1:])]
        if not gaps:
            return
        self.metrics["frame_time"] = [gap / 1e6 for gap in gaps]
        for name, ns in [("fps", sum(gaps) / len(gaps)),
                         ("fps_low_1", sorted(gaps)[-max(1, len(gaps) // 100)]),
                         ("fps_low_0_1", sorted(gaps)[-max(1, len(gaps) // 1000)])]:
            if ns:
                self.metrics[name] = [1e9 / ns]
        for start in range(ticks[0], ticks[-1] - 10**9 + 1, 10**9):
            self.metrics["fps_per_second"].append(sum(start <= t < start + 10**9 for t in ticks))

    def work(self, category):
        return [e for e in self.events if category in e.categories and e.name != "SwapBuffer"
                and e.args.get("gl_category") == "gpu_toplevel"]

    def frames(self, category, markers):
        frames = collections.defaultdict(list)
        for event in self.work(category):
            frames[sum(marker.end <= event.start for marker in markers)].append(event)
        return [frames[number] for number in sorted(frames)]

    def partner(self, event):
        service, device = ([e for e in self.work(side) if e.name == event.name]
                           for side in (SERVICE, DEVICE))
        index = service.index(event)
        return device[index] if index < len(device) else None

    def chromium(self):
        service = self.frames(SERVICE, self.markers)
        device_markers = self.named("SwapBuffer", DEVICE)
        device = self.frames(DEVICE, device_markers)
        if self.markers and not device_markers:
            device = list(filter(all, ([self.partner(e) for e in frame] for frame in service)))

        ends = [max(e.end for frame in service[:n + 1] for e in frame) for n in range(len(service))]
        for n, end in enumerate(ends):
            self.add("swap_frame_times", end - (ends[n - 1] if n else service[0][0].start))
        self.costs("cpu", service, lambda event: event.cpu)
        self.costs("gpu", device, lambda event: event.length)

    def costs(self, side, frames, cost):
        def group(event):
            return GROUPS.get(event.name.rsplit("-", 1)[0])

        for frame in frames:
            self.add(f"total_{side}_frame_times", sum(map(cost, frame)))
            for name in {group(event) for other in frames for event in other} - {None}:
                self.add(f"{name}_{side}_frame_times",
                         sum(cost(event) for event in frame if group(event) == name))

    def stages(self):
        for name, metric in STAGES.items():
            for span in self.spans(name):
                self.add(metric, span.length)
        served = []
        for gpu in self.spans("Scenic Compositor"):
            earlier = [frame for frame in self.spans("RenderFrame") if frame.start <= gpu.start]
            if earlier and earlier[-1] not in served:
                served.append(earlier[-1])
                if gpu.start > earlier[-1].end:
                    self.add("scenic_unaccounted", gpu.start - earlier[-1].end)

    def latencies(self):
        for s in self.named("Session::ScheduleUpdate"):
            if not s.has("requested time"):
                continue
            wanted = s.args["requested time"]
            a = first_from([e for e in self.named("Session::ApplyScheduledUpdates")
                            if e.client() == s.client()
                            and e.args.get("requested time") == wanted], s.start)
            p = a and first_from(self.named("DisplaySwapchain::DrawAndPresent() present"), a.end)
            g = p and first_from(self.spans("Scenic Compositor"), p.end)
            d = g and first_from(self.named("escher::CommandBuffer::Retire::callback"), g.start)
            v = d and first_from(self.named("VSYNC"), d.start)
            if v:
                self.add(f"{s.client()}_requested_presentation_time_to_display_latency",
                         v.start - max(s.start, wanted))
                self.add(f"{s.client()}_schedule_update_to_apply_update_latency", a.end - s.start)
                self.add(f"{s.client()}_apply_update_to_display_latency", v.start - a.start)

    def totals(self):
        frames, renders = self.presented + self.dropped, self.named("Render start")
        if frames:
            self.metrics["scenic_total_frames_drawn"] = [len(self.presented)]
            self.metrics["scenic_total_frames_dropped"] = [len(self.dropped)]
        if frames and renders:
            last = max(frame.start for frame in frames)
            n_vsyncs, n_frames = (sum(renders[0].start < e.start <= last for e in events)
                                  for events in (self.named("Display::OnVsync"), frames))
            if n_vsyncs and n_frames:
                self.metrics["scenic_total_empty_vsync_intervals"] = [max(n_vsyncs - n_frames, 0)]

    def misses(self):
        renders = [e for e in self.named("Render start")
                   if e.has("frame_number", "Expected presentation time")]
        shown = [e for e in self.presented if e.has("frame_number", "presentation time")]
        vsyncs = [e for e in self.named("Display::OnVsync") if e.has("Timestamp")]
        if not (renders and shown and vsyncs):
            return
        mispredicted = delayed = 0
        for render in renders:
            number = render.args["frame_number"]
            frame = min((e for e in shown if e.args["frame_number"] >= number),
                        key=lambda e: e.args["frame_number"], default=None)
            if not frame:
                continue
            time = frame.args["presentation time"]
            stamps = [e.args["Timestamp"] for e in vsyncs if e.start >= render.start]
            if time > render.args["Expected presentation time"] + 2_000_000 and time in stamps:
                mispredicted += stamps.index(time)
                if all(e.args.get("frame_number") != number for e in self.dropped):
                    delayed += stamps.index(time)
        self.metrics["scenic_total_mispredicted_frames"] = [mispredicted]
        self.metrics["scenic_total_frames_delayed"] = [delayed]


def measure(records):
    return dict(Model(records).metrics)
