/* Scenic, Fuchsia's compositor: its events, its pacing and the stages of its frames. */
#include <string.h>

#include "base/clock.h"
#include "metrics/foreign_private.h"

static const struct known_event {
	const char *name;
	uint32_t roles;
	const char *metric; /* of a stage, if that is not its name */
} known_events[] = {
	{ "RenderFrame", ROLE_BIT(SCENIC_STAGE) | ROLE_BIT(SCENIC_RENDER_FRAME), NULL },
	{ "Scenic Compositor", ROLE_BIT(SCENIC_STAGE) | ROLE_BIT(SCENIC_COMPOSITOR),
	  "Escher GPU time/Scenic Compositor" },
	{ "escher::CommandBuffer::Submit", ROLE_BIT(SCENIC_STAGE), "CommandBuffer::Submit" },
	{ "ApplyScheduledSessionUpdates", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "UpdateAndDeliverMetrics", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "EngineRenderer::RenderLayers", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "SSDO acceleration depth pre-pass", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "SSDO acceleration lookup table generation", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "Depth pre-pass", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "Layout transition before SSDO sampling", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "SSDO sampling", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "Layout transition before SSDO filtering", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "SSDO filter pass 1", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "SSDO filter pass 2", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "Lighting pass", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "Transition to presentation layout", ROLE_BIT(SCENIC_STAGE), NULL },
	{ "FramePresented", ROLE_BIT(SCENIC_PRESENTED), NULL },
	{ "FrameDropped", ROLE_BIT(SCENIC_DROPPED), NULL },
	{ "Render start", ROLE_BIT(SCENIC_RENDER_START), NULL },
	{ "Session::ScheduleUpdate", ROLE_BIT(SCENIC_SCHEDULE), NULL },
	{ "Session::ApplyScheduledUpdates", ROLE_BIT(SCENIC_APPLY), NULL },
	{ "DisplaySwapchain::DrawAndPresent() present", ROLE_BIT(SCENIC_PRESENT_CALL), NULL },
	{ "escher::CommandBuffer::Retire::callback", ROLE_BIT(SCENIC_RETIRE), NULL },
	{ "Display::OnVsync", ROLE_BIT(SCENIC_DISPLAY_VSYNC), NULL },
	{ "VSYNC", ROLE_BIT(SCENIC_DRIVER_VSYNC), NULL },
};

static const struct known_event *
find_known(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		if (strcmp(name, known_events[i].name) == 0)
			return &known_events[i];
	}
	return NULL;
}

uint32_t
scenic_roles(const struct timeline_label *label)
{
	const struct known_event *known =
		timeline_label_is_in(label, "gfx") ? find_known(label->name) : NULL;

	return known ? known->roles : 0;
}

static int
add_frames(const struct foreign *foreign, const bool *is_late)
{
	const event_list *presented = &foreign->events[SCENIC_PRESENTED];
	uint32_t key = timeline_key(foreign->timeline, ARG_FRAME_NUMBER);
	struct metric_set *set = &foreign->report->set;
	time_list ticks = { 0 };
	int64_t first_ns = 0, last_ns = 0;
	size_t count = 0;

	if (ARRAY_RESERVE(&ticks, presented->count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < presented->count; i++) {
		const struct timeline_event *event = presented->items[i];
		struct frame_row row = { i, event->ts_ns,
					 is_late[i] ? FRAME_DELAYED : FRAME_DRAWN };
		int64_t number;

		ticks.items[ticks.count++] = event->ts_ns;
		if (!foreign_covers(foreign, event->ts_ns))
			continue;
		if (timeline_int_arg(foreign->timeline, event, key, &number) && number >= 0)
			row.number = (uint64_t)number;
		foreign_add_frame_time(foreign, &ticks, i, metric_set_add_frame(set, row));
		if (count++ == 0)
			first_ns = event->ts_ns;
		last_ns = event->ts_ns;
	}
	foreign_add_rates(foreign, &ticks);
	free(ticks.items);

	/* Frames and not gaps, as in Fuchsia's own figures. */
	if (last_ns > first_ns)
		metric_add(set, "scenic_fps", METRIC_FPS,
			   (double)count * NS_PER_S / (double)(last_ns - first_ns));
	return 0;
}

static int
add_stages(const struct foreign *foreign)
{
	struct metric_set *set = &foreign->report->set;
	autofree struct metric **by_label =
		calloc(foreign->timeline->labels.count, sizeof(struct metric *));

	if (!by_label)
		return -ENOMEM;
	ARRAY_FOR_EACH (span, &foreign->events[SCENIC_STAGE]) {
		struct metric **metric = &by_label[(*span)->label];

		if (!foreign_covers(foreign, (*span)->ts_ns))
			continue;
		if (!*metric) {
			const struct known_event *known =
				find_known(foreign_event_name(foreign, *span));

			*metric = metric_get(set, known->metric ? known->metric : known->name,
					     METRIC_MS);
		}
		metric_append(set, *metric, ns_to_ms((*span)->duration_ns));
	}
	return 0;
}

/* From the end of a frame's CPU work to the start of its GPU work. */
static void
add_unaccounted(const struct foreign *foreign)
{
	const event_list *frames = &foreign->events[SCENIC_RENDER_FRAME];
	size_t n_passed = 0;

	ARRAY_FOR_EACH (gpu, &foreign->events[SCENIC_COMPOSITOR]) {
		size_t n_started = events_from(frames, (*gpu)->ts_ns + 1);
		const struct timeline_event *frame;

		if (n_started == n_passed)
			continue;
		n_passed = n_started;
		frame = frames->items[n_started - 1];
		if ((*gpu)->ts_ns > event_end(frame) && foreign_covers(foreign, frame->ts_ns))
			metric_add(&foreign->report->set, "scenic_unaccounted", METRIC_MS,
				   ns_to_ms((*gpu)->ts_ns - event_end(frame)));
	}
}

/* The events that are left out here give no metric by themselves. */
static bool
has_scenic_events(const struct foreign *foreign)
{
	const event_list *events = foreign->events;

	return events[SCENIC_STAGE].count > 0 || events[SCENIC_PRESENTED].count > 0 ||
	       events[SCENIC_DROPPED].count > 0 || events[SCENIC_SCHEDULE].count > 0;
}

int
scenic_measure(struct foreign *foreign)
{
	size_t n_presented = foreign->events[SCENIC_PRESENTED].count;
	autofree bool *is_late = NULL;

	if (!has_scenic_events(foreign))
		return 0;
	if (!foreign->report->source)
		foreign->report->source = "Scenic";

	is_late = calloc(n_presented + 1, sizeof(*is_late));
	if (!is_late || scenic_measure_totals(foreign, is_late) < 0)
		return -ENOMEM;
	if (n_presented >= 2 && add_frames(foreign, is_late) < 0)
		return -ENOMEM;
	/* An app that judder recorded may well have a span named like a stage. */
	if (n_presented < 2 && foreign->report->surfaces.count == 0)
		report_note(foreign->report,
			    "no frame rate for Scenic, since that takes two FramePresented events");
	if (add_stages(foreign) < 0)
		return -ENOMEM;
	add_unaccounted(foreign);
	return scenic_measure_latencies(foreign);
}
