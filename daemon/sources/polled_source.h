/*
 * Runs a source on a thread of its own, where it may block. What it gives its host there, and its
 * status, are passed to the event loop after each poll.
 */
#pragma once

#include "daemon/sources/source.h"

struct polled_source_type {
	const char *thread_name;
	size_t state_size; /* the state starts zeroed, and only one call at a time gets it */
	/* On the event loop. `host` has no event base, and is for use in poll(). */
	int (*open)(void *state, struct source_host *host);
	/* May be NULL. Gives an epoll set that open() made: each one-shot event in it is a wake. */
	int (*wake_set)(void *state);
	/*
	 * Returns the time until the next call, in ns, which a wake cuts short and the host's beat
	 * prolongs. The first follows open() at once.
	 */
	uint64_t (*poll)(void *state);
	void (*status)(void *state, struct source_status *status);
	void (*close)(void *state); /* also after open() failed */
};

/* These implement a struct source_type. */
int polled_source_start(const struct polled_source_type *type, struct source_host *host,
			void **handle);
void polled_source_status(void *handle, struct source_status *status);
void polled_source_stop(void *handle);
void polled_source_wake(void *handle);
void polled_source_collect(void *handle);

#define POLLED_SOURCE_CALLS                                                                     \
	.status = polled_source_status, .stop = polled_source_stop, .wake = polled_source_wake, \
	.collect = polled_source_collect

/* The next wait of a source without hardware: short at first, as a driver may still be loading. */
uint64_t polled_source_back_off(uint64_t previous_ns);
