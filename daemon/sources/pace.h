/* Keeps a slow read from taking more than a twentieth of the time. Start from zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/macros.h"

#define PACE_REST_FACTOR 19
#define PACE_MAX_REST_NS (30 * NS_PER_S)

struct pace {
	uint64_t due_ns;
	uint64_t last_cost_ns;
	uint64_t cost_ns; /* the lesser of the last two, as one may have been preempted */
};

static inline bool
pace_is_due(const struct pace *pace, uint64_t now_ns)
{
	return now_ns >= pace->due_ns;
}

static inline void
pace_note_read(struct pace *pace, uint64_t start_ns, uint64_t end_ns)
{
	pace->cost_ns = MIN(pace->last_cost_ns, end_ns - start_ns);
	pace->last_cost_ns = end_ns - start_ns;
	pace->due_ns = end_ns + MIN(PACE_REST_FACTOR * pace->cost_ns, PACE_MAX_REST_NS);
}
