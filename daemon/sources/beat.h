/*
 * While judderd is idle, all that it does by the clock shares a beat, also in its helper. The
 * sources' threads poll at its multiples. The event loop wakes once, a moment later, for all of its
 * timers and for what the sources have measured.
 */
#pragma once

#include <event2/event.h>

#include "base/clock.h"
#include "daemon/sources/source.h"

#define BEAT_LAG_NS (200 * NS_PER_MS)
#define BEAT_SHORTEST_NS NS_PER_S
#define BEAT_LONGEST_NS NS_PER_HOUR

/* 0 stands for none. */
static inline bool
beat_is_valid(uint64_t beat_ns)
{
	return beat_ns == 0 || (beat_ns >= BEAT_SHORTEST_NS && beat_ns <= BEAT_LONGEST_NS);
}

/* For the loop's first turn on the beat after `delay_ns`; with no beat, for that delay. */
static inline int
beat_timer_add(struct event *timer, uint64_t beat_ns, uint64_t delay_ns)
{
	uint64_t now_ns;
	struct timeval delay;

	/* Otherwise the delay counts from the turn's start, and the timers would drift apart. */
	event_base_update_cache_time(event_get_base(timer));
	now_ns = monotonic_ns();
	/* A timer that has fired a little early must not be set for the same turn. */
	if (beat_ns)
		delay_ns = source_next_tick(now_ns + delay_ns - BEAT_LAG_NS / 2, beat_ns) +
			   BEAT_LAG_NS - now_ns;
	delay = timeval_from_ns(delay_ns);
	return event_add(timer, &delay);
}
