/* From the window system's clocks and counters to CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* What to add to a time on `clock`. False if there is no such clock. */
bool clock_offset_to_monotonic(clockid_t clock, int64_t *offset_ns);

/*
 * A recent time on `clock` from a compositor or a driver, which is in our time namespace or the
 * host's, and does not say which. The answer is the one nearer to now.
 */
uint64_t recent_time_as_ours(clockid_t clock, uint64_t at_ns);

/* X11's "unadjusted system time" names no clock or unit. 0 unless a usual one makes it recent. */
uint64_t ust_to_monotonic(uint64_t ust, uint64_t now_ns);

/* The refresh period, from the times at which the count of refreshes (MSC) was read. */
struct refresh_meter {
	uint64_t first_ns, first_msc;
	uint64_t refresh_ns; /* 0 until it is known */
};

void refresh_meter_add(struct refresh_meter *meter, uint64_t at_ns, uint64_t msc);
