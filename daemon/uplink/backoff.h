/* How long to wait after a failure, so that a fleet does not come back all at once. */
#pragma once

#include "base/clock.h"

/* A server that asks for a longer wait is asked again after this. */
#define BACKOFF_RETRY_AFTER_MAX_NS NS_PER_HOUR

struct backoff {
	uint64_t min_ns, max_ns;
	unsigned failures; /* in a row; set it to 0 after a success */
};

/*
 * Counts a failure. The limit doubles from min_ns up to max_ns, and the wait is between half of
 * it and all. It is at least `retry_after_ns`, with up to a quarter more.
 */
uint64_t backoff_next_ns(struct backoff *backoff, uint64_t retry_after_ns);

/* From 0 up to `limit_ns`, and different on devices that were started together. */
uint64_t jitter_ns(uint64_t limit_ns);
