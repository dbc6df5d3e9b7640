#include "metrics/foreign.h"

#include "metrics/foreign_private.h"
#include "metrics/pacing.h"

#define SPAN_ROLES \
	(ROLE_BIT(SCENIC_STAGE) | ROLE_BIT(SCENIC_RENDER_FRAME) | ROLE_BIT(SCENIC_COMPOSITOR))

const char *const foreign_arg_names[] = {
	ARG_GL_CATEGORY,       ARG_SESSION_NAME, ARG_SESSION_ID,
	ARG_REQUESTED_TIME,    ARG_FRAME_NUMBER, ARG_EXPECTED_TIME,
	ARG_PRESENTATION_TIME, ARG_VSYNC_TIME,   NULL,
};

size_t
events_from(const event_list *events, int64_t ts_ns)
{
	return ARRAY_COUNT_BEFORE(events, event, (*event)->ts_ns < ts_ns);
}

void
foreign_add_frame_time(const struct foreign *foreign, const time_list *ticks, size_t tick,
		       uint32_t frame)
{
	if (tick == 0 || tick >= ticks->count)
		return;
	if (foreign_covers(foreign, ticks->items[tick - 1]) &&
	    foreign_covers(foreign, ticks->items[tick]))
		metric_add_to_frame(&foreign->report->set, "frame_time", frame,
				    ns_to_ms(ticks->items[tick] - ticks->items[tick - 1]));
}

void
foreign_add_rates(const struct foreign *foreign, const time_list *ticks)
{
	struct report *report = foreign->report;
	size_t first = 0, end = ticks->count;

	while (first < end && !foreign_covers(foreign, ticks->items[first]))
		first++;
	while (first < end && !foreign_covers(foreign, ticks->items[end - 1]))
		end--;
	if (end - first < 2) {
		report_note(report, "no frame rate, since that takes two frames or more");
		return;
	}
	pacing_add_rates(&report->set);
	if (!pacing_add_rate_per_second(&report->set, ticks->items + first, end - first))
		report_note(report, "no fps_per_second, since the frames span more than %d seconds",
			    FPS_MAX_WINDOWS);
}

static int
sort_into_roles(struct foreign *foreign, const uint32_t *label_roles)
{
	ARRAY_FOR_EACH (event, &foreign->timeline->events) {
		uint32_t roles = label_roles[event->label];

		if (event->kind == TIMELINE_INSTANT)
			roles &= ~SPAN_ROLES;
		else if (event->kind != TIMELINE_SPAN)
			continue;
		for (; roles; roles &= roles - 1) {
			event_list *list = &foreign->events[__builtin_ctz(roles)];

			if (ARRAY_APPEND(list, event) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int
measure(struct foreign *foreign)
{
	const struct timeline *timeline = foreign->timeline;
	autofree uint32_t *label_roles = calloc(timeline->labels.count + 1, sizeof(*label_roles));
	uint32_t all_roles = 0;
	int r;

	if (!label_roles)
		return -ENOMEM;
	for (size_t i = 0; i < timeline->labels.count; i++) {
		const struct timeline_label *label = &timeline->labels.items[i];

		label_roles[i] = chromium_roles(label) | scenic_roles(label);
		all_roles |= label_roles[i];
	}
	if (!all_roles)
		return 0;

	r = sort_into_roles(foreign, label_roles);
	if (r < 0)
		return r;
	r = scenic_measure(foreign);
	if (r < 0)
		return r;
	return chromium_measure(foreign, foreign->events[SCENIC_PRESENTED].count < 2);
}

void
foreign_measure(const struct timeline *timeline, const struct report_options *options,
		struct report *report)
{
	struct foreign foreign = { .timeline = timeline, .options = options, .report = report };

	if (measure(&foreign) < 0)
		report->is_incomplete = true;
	for (size_t role = 0; role < N_FOREIGN_ROLES; role++)
		free(foreign.events[role].items);
}
