/*
 * A polled source whose levels end with a gap while its status says that it is unavailable. Its
 * own thread cannot end them once it is stuck in a driver. It may give only samples.
 */
#pragma once

#include "daemon/sources/polled_source.h"

/* These implement a struct source_type, in the place of polled_source.h's. */
int level_guard_start(const struct polled_source_type *type, struct source_host *host,
		      void **handle);
void level_guard_status(void *handle, struct source_status *status);
void level_guard_stop(void *handle);
void level_guard_wake(void *handle);
void level_guard_collect(void *handle);

#define LEVEL_GUARD_CALLS                                                                 \
	.status = level_guard_status, .stop = level_guard_stop, .wake = level_guard_wake, \
	.collect = level_guard_collect
