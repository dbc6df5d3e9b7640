/* What a timeline's labels mean to judder's own metrics. */
#pragma once

#include "trace/timeline.h"

enum role {
	ROLE_NONE, /* an app's own event */
	ROLE_SWAP,
	ROLE_DRIVER_CALL, /* an acquire or a submit */
	ROLE_LOSS,
	/* These are on lanes. An app that uses their names on a thread does not mean them. */
	ROLE_FRAME,
	ROLE_LATCHED,
	ROLE_PRESENTED,
	ROLE_DROPPED,
	ROLE_GPU_WORK,
	ROLE_VSYNC,
	ROLE_KERNEL, /* a GPU job or a fence wait, in the process that it is credited to */
	ROLE_SUSPEND,
	ROLE_SNAPSHOT,
	ROLE_INCIDENT,
	ROLE_JUDDER_WORK,
	ROLE_STATE,
};

struct label_meaning {
	enum role role;
	uint32_t name; /* the index of one label that stands for all with this name */
};

struct labelled {
	const struct timeline *timeline;
	struct label_meaning *meanings; /* by label */
};

int labelled_init(struct labelled *trace, const struct timeline *timeline);
void labelled_deinit(struct labelled *trace);

static inline enum role
role_of(const struct labelled *trace, const struct timeline_event *event)
{
	enum role role = trace->meanings[event->label].role;

	if (LIKELY(role < ROLE_FRAME) ||
	    trace->timeline->tracks.items[event->track].model.kind == TRACE_TRACK_LANE)
		return role;
	return ROLE_NONE;
}

static inline uint32_t
name_of(const struct labelled *trace, const struct timeline_event *event)
{
	return trace->meanings[event->label].name;
}

static inline const char *
name_text(const struct labelled *trace, uint32_t name)
{
	return trace->timeline->labels.items[name].name;
}

/* Whether the event has this arg, and it is true. */
bool has_flag(const struct timeline *timeline, const struct timeline_event *event, uint32_t key);

/* The arg if it is a time, length or count within the timeline's range, or else `fallback`. */
int64_t amount_arg(const struct timeline *timeline, const struct timeline_event *event,
		   uint32_t key, int64_t fallback);
