/*
 * Turns producers' clock ticks into CLOCK_BOOTTIME. The daemon reads all the clocks together each
 * time that it drains, and a tick is interpolated between the two readings around it. That needs
 * no frequency, no calibration at start, and follows NTP's corrections.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TIMEBASE_STRETCHES 256

enum tick_clock {
	TICKS_MONOTONIC,
	TICKS_COUNTER,
};

struct clock_reading {
	uint64_t ticks[2];       /* by tick_clock */
	uint64_t slept_ns;       /* BOOTTIME - MONOTONIC; in a time namespace it can wrap */
	uint64_t uncertainty_ns; /* of that */
};

/* Valid from `start` for `length` ticks. */
struct tick_scale {
	uint64_t start, length;
	uint64_t start_ns;
	double ns_per_tick;
};

struct timebase {
	struct clock_reading last;
	struct tick_scale stretches[TIMEBASE_STRETCHES][2];
	size_t n_stretches; /* ever; the newest TIMEBASE_STRETCHES are kept */
	bool may_extend;
	/* The latest suspend, on the monotonic clock, and the sum of those before it. */
	uint64_t suspended_at_ns, slept_before_ns;
};

struct clock_reading clock_reading_now(void);

void timebase_init(struct timebase *timebase, struct clock_reading reading);

/* Gives how long the machine has slept since the previous reading. */
uint64_t timebase_add(struct timebase *timebase, struct clock_reading reading);

/* A scale that holds `tick`. One later than the last reading is taken to be at that reading. */
struct tick_scale timebase_scale(const struct timebase *timebase, enum tick_clock clock,
				 uint64_t tick);

/* For times that an app or a source states, which may lie in the future. */
uint64_t timebase_from_monotonic(const struct timebase *timebase, uint64_t monotonic_ns);

/* The inverse, as far back as the suspend before the latest, and no later than the last reading. */
uint64_t timebase_to_monotonic(const struct timebase *timebase, uint64_t boottime_ns);

static inline bool
tick_scale_holds(const struct tick_scale *scale, uint64_t tick)
{
	return tick - scale->start <= scale->length;
}

static inline uint64_t
tick_scale_apply(const struct tick_scale *scale, uint64_t tick)
{
	double ns = (double)(int64_t)(tick - scale->start) * scale->ns_per_tick;

	return scale->start_ns + (uint64_t)(int64_t)ns;
}
