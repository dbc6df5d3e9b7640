/*
 * What the parts of foreign_measure() share. Events are matched over the whole trace, and only the
 * results are held against the window, so that its edges cut nothing in half.
 */
#pragma once

#include "metrics/foreign.h"

#define ARG_GL_CATEGORY "gl_category"
#define ARG_SESSION_NAME "session_debug_name"
#define ARG_SESSION_ID "session_id"
#define ARG_REQUESTED_TIME "requested time"
#define ARG_FRAME_NUMBER "frame_number"
#define ARG_EXPECTED_TIME "Expected presentation time"
#define ARG_PRESENTATION_TIME "presentation time"
#define ARG_VSYNC_TIME "Timestamp"

enum foreign_role {
	/* In the order of preference. */
	CHROMIUM_SERVICE_SWAP,
	CHROMIUM_DECODER_SWAP,
	CHROMIUM_SKIA_SWAP,

	CHROMIUM_DEVICE_SWAP,
	CHROMIUM_SERVICE_WORK,
	CHROMIUM_DEVICE_WORK,

	/* Spans only. */
	SCENIC_STAGE,
	SCENIC_RENDER_FRAME,
	SCENIC_COMPOSITOR,

	SCENIC_PRESENTED,
	SCENIC_DROPPED,
	SCENIC_RENDER_START,
	SCENIC_SCHEDULE,
	SCENIC_APPLY,
	SCENIC_PRESENT_CALL,
	SCENIC_RETIRE,
	SCENIC_DISPLAY_VSYNC,
	SCENIC_DRIVER_VSYNC,

	N_FOREIGN_ROLES
};

#define ROLE_BIT(role) (UINT32_C(1) << (role))

/* In the timeline's order, which is also that of their addresses. */
typedef ARRAY_OF(const struct timeline_event *) event_list;

typedef ARRAY_OF(int64_t) time_list;

struct foreign {
	const struct timeline *timeline;
	const struct report_options *options;
	struct report *report;
	event_list events[N_FOREIGN_ROLES];
};

static inline bool
foreign_covers(const struct foreign *foreign, int64_t ts_ns)
{
	return report_covers(foreign->report, foreign->options, ts_ns);
}

static inline const char *
foreign_event_name(const struct foreign *foreign, const struct timeline_event *event)
{
	return foreign->timeline->labels.items[event->label].name;
}

static inline int64_t
event_end(const struct timeline_event *event)
{
	return event->ts_ns + event->duration_ns;
}

/* The index of the first event that starts at or after `ts_ns`, or the count. */
size_t events_from(const event_list *events, int64_t ts_ns);

/* Gives a frame the gap that ends at its tick, if the window holds all of it. */
void foreign_add_frame_time(const struct foreign *foreign, const time_list *ticks, size_t tick,
			    uint32_t frame);

/* Once every gap has been added. */
void foreign_add_rates(const struct foreign *foreign, const time_list *ticks);

/* A bit for each role that the label's events may have. */
uint32_t chromium_roles(const struct timeline_label *label);
uint32_t scenic_roles(const struct timeline_label *label);

/* These return 0 or -ENOMEM. */
int chromium_measure(struct foreign *foreign, bool gives_ticks);
int scenic_measure(struct foreign *foreign);
int scenic_measure_latencies(const struct foreign *foreign);

/* Sets `is_late` for each SCENIC_PRESENTED event whose frame missed a vsync. */
int scenic_measure_totals(const struct foreign *foreign, bool *is_late);
