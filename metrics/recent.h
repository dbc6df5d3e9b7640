/* The median of the last few values. Start from zero. */
#pragma once

#include <stdint.h>

#define RECENT_COUNT 15

struct recent {
	int64_t by_age[RECENT_COUNT], sorted[RECENT_COUNT];
	unsigned count, next;
};

/* An unknown value is left out. */
void recent_add(struct recent *recent, int64_t ns);

/* Unknown while there is no value. */
int64_t recent_median(const struct recent *recent);
