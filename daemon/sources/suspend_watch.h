/*
 * Tells which intervals may span a suspend of the machine. CLOCK_MONOTONIC stops during one, so
 * such an interval looks ordinary, but a trace would draw its value over the whole suspend.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Start from zero. */
struct suspend_watch {
	uint64_t checked_ns;
	int64_t slept_at_most_ns;
	uint64_t from_ns, until_ns; /* the checks on either side of the last suspend */
};

static inline void
suspend_watch_check(struct suspend_watch *watch)
{
	/* Bounds on the time slept, so that being preempted here is not taken for a suspend. */
	uint64_t before_ns = monotonic_ns();
	uint64_t boot_ns = boottime_ns();
	uint64_t after_ns = monotonic_ns();

	if (watch->checked_ns && (int64_t)(boot_ns - after_ns) > watch->slept_at_most_ns) {
		watch->from_ns = watch->checked_ns;
		watch->until_ns = after_ns;
	}
	watch->checked_ns = before_ns;
	watch->slept_at_most_ns = (int64_t)(boot_ns - before_ns);
}

/* For an interval that ended before the last check. */
static inline bool
suspend_watch_may_span(const struct suspend_watch *watch, uint64_t since_ns, uint64_t at_ns)
{
	return since_ns < watch->until_ns && at_ns > watch->from_ns;
}
