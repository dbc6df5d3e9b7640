/* A report's missed frames by cause and app state. */
#pragma once

#include "metrics/report.h"

struct miss_group {
	enum cause cause;
	const char *state; /* NULL if the app had set none */
	uint64_t n_frames;
	uint64_t refreshes; /* with one for each dropped frame */
	const struct missed_frame *worst;
};

typedef ARRAY_OF(struct miss_group) miss_groups;

/* What a miss cost, in refreshes. */
static inline uint64_t
missed_frame_cost(const struct missed_frame *missed)
{
	return MAX(missed->refreshes, 1);
}

/* By cost, then by frame time, and then the earlier in the report. */
bool missed_frame_is_worse(const struct missed_frame *a, const struct missed_frame *b);

/* Of two groups, by cause and then state. */
int miss_group_compare(const void *a, const void *b);

/* Those that cost the most refreshes come first. The caller frees `items`. 0 or -ENOMEM. */
int miss_groups_find(const struct report *report, miss_groups *groups);
