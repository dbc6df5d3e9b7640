/* Finds the cause of one miss. docs/reference/causes.md states these rules. */
#pragma once

#include "metrics/baseline.h"

struct miss_case {
	const struct frame *frame;
	const struct frame_stages *stages;
	const struct baseline *baseline; /* up to date */
	int64_t refresh_ns;
	int64_t due_ns; /* when it should have had its tick, or unknown */

	/* The frame before it, and the slowest of those since the last tick. Neither is NULL. */
	const struct frame_stages *previous, *slowest_unshown;
	/* If the frame before it was missed too; else the length is unknown. */
	enum cause previous_cause;
	int64_t previous_late_by_ns;
	uint64_t frames_since_miss; /* 0 if there has been none */
};

/* A cause with the time that speaks for it. CAUSE_GPU stands for all three of the GPU's. */
struct claim {
	enum cause cause;
	enum lack lack;
	int64_t ns;
	const struct frame_stages
		*stages; /* whose time it is; NULL if the miss before carries on */
};

struct claim cause_rules_judge(const struct miss_case *miss);
