/* A frame with its verdict, as Perfetto's frame timelines show it. */
#pragma once

#include "trace/event.h"

enum frame_showing {
	SHOWN_ON_TIME,
	SHOWN_LATE,
	SHOWN_NEVER,
};

/* Whose deadline a missed frame overran. */
enum frame_fault {
	FAULT_UNKNOWN,
	FAULT_APP,
	FAULT_COMPOSITOR,
};

/* It does not end before it starts. */
struct frame_stretch {
	uint64_t start_ns, end_ns;
};

struct judged_frame {
	int32_t pid;
	uint64_t token; /* no other frame of this pid has it */
	const char *surface;
	bool is_estimate; /* it was timed at its submit */
	enum frame_showing showing;
	struct frame_stretch expected, actual;

	/* The rest is only for one that was missed. */
	enum frame_fault fault;
	uint64_t number, missed_refreshes, late_by_ns;
	const char *cause, *explanation;
	/* The cause is a span on a lane of the surface's, where spans must not overlap. */
	struct frame_stretch overrun;
	uint64_t process_track_id; /* 0 if it has none */
	uint64_t *lane_id;         /* the writer's; 0 at first, and kept for the surface */
};
