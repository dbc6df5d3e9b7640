/* Counts the refreshes that showed no new frame of a surface. Start from zero. */
#pragma once

#include "metrics/frame.h"
#include "metrics/machine.h"

struct empty_vsyncs {
	int64_t count;
	bool is_known; /* some counted frame came after a vsync */

	bool has_frame, has_tick;
	int64_t first_begin_ns;
	const struct display_output *output; /* of the last tick */
	int64_t shown_at;                    /* the number of its refresh */
	int64_t refreshes;                   /* that had happened by then */
};

/* Takes every frame. The refreshes before its tick count only if `is_counted`. */
void empty_vsyncs_add(struct empty_vsyncs *empty, const struct machine *machine,
		      const struct frame *frame, bool is_counted);
