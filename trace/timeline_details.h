/* What only a conversion needs of a timeline, which has it if it was read with no list of args. */
#pragma once

#include "trace/timeline.h"

/*
 * As an integer arg of a span's end, this is the span's thread time. A timeline takes it as that,
 * and does not keep it among the args.
 */
#define TIMELINE_THREAD_TIME_ARG "judder_thread_ns"

enum timeline_side {
	TIMELINE_BEGIN, /* or the instant */
	TIMELINE_END,
};

/* One end of an event. Start from zero, fill it any number of times, and deinit it. */
struct timeline_details {
	ARRAY_OF(struct trace_arg) args;   /* in the order read; a JSON `X` has them on its begin */
	ARRAY_OF(struct trace_flow) flows; /* none on an end */
	/*
	 * The thread's CPU clock. If both ends have it, timeline_thread_time() is the difference.
	 * That may know the time although they do not, as from `tdur` or the arg above.
	 */
	bool has_thread_time;
	uint64_t thread_time_ns;
};

/* 0 or -ENOMEM. A counter has no details; its category is its label's. */
int timeline_get_details(const struct timeline *timeline, const struct timeline_event *event,
			 enum timeline_side side, struct timeline_details *details);

/* Appends the args of the event's end, if it has one. 0 or -ENOMEM. */
int timeline_add_end_args(const struct timeline *timeline, const struct timeline_event *event,
			  struct timeline_details *details);

void timeline_details_deinit(struct timeline_details *details);
