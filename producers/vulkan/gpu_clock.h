/* Turns a queue's timestamps into CLOCK_MONOTONIC ns. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct gpu_clock {
	double ns_per_tick;
	uint32_t valid_bits;
	/* One moment on both clocks. The driver gave it, or else gpu_clock_fit() estimates it. */
	uint64_t ticks, at_ns;
	bool is_calibrated;
};

/* Right for a timestamp within half a wrap-around of the clock's moment. */
uint64_t gpu_clock_to_ns(const struct gpu_clock *clock, uint64_t ticks);

/*
 * Moves the clock's moment to the beginning of some work, such that the work lies between its
 * submit and the time when it was seen to be done. False if it cannot, as after a reset of the
 * counter.
 */
bool gpu_clock_fit(struct gpu_clock *clock, uint64_t begin_ticks, uint64_t end_ticks,
		   uint64_t submitted_ns, uint64_t seen_ns);
