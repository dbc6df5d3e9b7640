/* What the parts of judderd share. All of it belongs to the event loop's thread. */
#pragma once

#include <stdbool.h>

#include "base/log.h"
#include "daemon/timebase.h"
#include "ipc/session_rules.h"

struct event_base;

struct daemon {
	struct event_base *events;
	const char *runtime_dir;
	const char *state_dir;       /* NULL in a private daemon */
	const struct config *config; /* a reload replaces it, so keep no pointer into it */
	uint64_t started_ns;
	bool is_serving; /* until then, whoever connects waits */

	struct timebase timebase;
	bool cpu_counter_is_safe;
	uint64_t beat_ns; /* 0 unless it is idle */

	/* A session's slot is its bit in a mask of sessions. */
	struct session *sessions[SESSIONS_MAX];
	uint32_t recording;           /* the sessions that take events */
	size_t n_asked_snapshots;     /* being written for controllers */
	size_t n_abandoned_snapshots; /* those of them whose caller has left the bus */
	uint64_t n_dropped_events;    /* by producers, whose buffers were full */
	size_t n_top_watchers;
	bool is_heap_trim_due;

	struct own_work_log *own_work;
	struct clock_watch *clock_watch;
	struct producers *producers;
	struct rendering *rendering;
	struct idle *idle;
	struct source_hub *sources;
	struct live *live;
	struct store *store;
	struct triggers *triggers;
	struct telemetry *telemetry;
	struct control *control;
	struct bus *bus;
	struct manager *manager;
	struct reload *reload;
	struct recovery *recovery;
	struct uplink_news *uplink_news;
	struct log_limit client_log_limit;
};

/* Visits the set bits of a mask, lowest first. */
#define FOR_EACH_SLOT(slot, mask)           \
	for (uint32_t left_ = (mask), slot; \
	     left_ && ((slot) = (uint32_t)__builtin_ctz(left_), true); left_ &= left_ - 1)

/* Why something failed, in words for the user. */
struct problem {
	char text[512];
};

/* Returns `error`. */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3, 4);
