/*
 * Private to trace/timeline*.c: pairs begins with ends. Until then both are events of the kind
 * TIMELINE_OPEN_SPAN. An end has `scratch` set, and `duration_ns` is the index of their stack.
 */
#pragma once

#include "trace/notes.h"
#include "trace/timeline.h"

/* Until pairing ends, the `scratch` of a span that came whole. No record has this index. */
#define PAIRING_WHOLE_SPAN ((UINT32_C(1) << 30) - 1)

/* Start from zero, and free `stacks.items`. */
struct pairing {
	/* Tracks have the even stacks, and groups the odd ones. This is each one's latest time. */
	ARRAY_OF(int64_t) stacks;
	bool has_unordered_stack;
	size_t n_joined; /* spans that were paired at once */
};

/* The last event is a begin or an end, which pair within `group` or, if that is 0, their track. */
int pairing_take_edge(struct pairing *pairing, struct timeline *timeline, uint32_t group);

/* Leaves the events paired and in order. */
int pairing_finish(struct pairing *pairing, struct timeline *timeline, struct trace_notes notes);
