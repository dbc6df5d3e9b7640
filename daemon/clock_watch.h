/* Keeps the timebase up to date, and marks suspends and clock changes in every session. */
#pragma once

#include "daemon/daemon.h"
#include "trace/event.h"

int clock_watch_start(struct daemon *daemon);
void clock_watch_stop(struct daemon *daemon);

/* Adds a reading to the timebase. It may write to the rings, so no feed may be uncommitted. */
void clock_watch_read(struct daemon *daemon);

/* Looks at the kernel's clocksource, at most once a second. True if its verdict has changed. */
bool clock_watch_check_counter(struct daemon *daemon);

struct trace_clocks clocks_now(void);
