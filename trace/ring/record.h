/*
 * What a ring holds: a producer's events as they came, before spans are paired and tracks are
 * made. Times are CLOCK_BOOTTIME ns. Strings are valid UTF-8; one that is NULL is absent.
 */
#pragma once

#include <string.h>

#include "base/frame_events.h"
#include "trace/event.h"

#define RECORD_ARGS_MAX 12
#define SPAN_DEPTH_MAX 256

/* The numbers are stored in ring files. */
enum record_type {
	/* These are on the current thread's track, where times strictly increase. */
	RECORD_BEGIN = 1,
	RECORD_END = 2,     /* of a span that began in this chunk */
	RECORD_FAR_END = 3, /* of one that did not; it repeats the name, and has the duration */
	RECORD_INSTANT = 4,

	RECORD_ASYNC_BEGIN = 5, /* paired by category, name and id */
	RECORD_ASYNC_END = 6,   /* with a duration, its time is that of its begin */
	RECORD_LANE_INSTANT = 7,
	RECORD_LANE_SPAN = 8,
	RECORD_LEVEL = 9, /* a value that is not finite is a gap */
	RECORD_INTERVAL = 10,
	RECORD_STATE = 11,

	/* The rest are notes, and are not counted as events. */
	RECORD_STILL_OPEN = 12, /* a span of the thread that began at ts_ns has lasted this long */
	RECORD_DROPPED = 13,    /* the thread's buffer dropped `id` events in this time */
	RECORD_CLOCKS = 14,     /* two args: this moment on the monotonic and the wall clock */
	RECORD_SUSPEND = 15,
	RECORD_RENAMED = 16,           /* only carries the thread, which has a new name */
	RECORD_DRAINED = 17,           /* no thread has anything older still to come */
	RECORD_DROPPED_ELSEWHERE = 18, /* as RECORD_DROPPED, by threads that had no buffer */
};

#define RECORD_TYPE_LAST RECORD_DROPPED_ELSEWHERE

static inline bool
record_is_event(enum record_type type)
{
	return type < RECORD_STILL_OPEN;
}

static inline bool
record_is_on_thread(enum record_type type)
{
	return type <= RECORD_INSTANT || type == RECORD_STILL_OPEN || type == RECORD_DROPPED ||
	       type == RECORD_RENAMED;
}

struct record {
	enum record_type type;
	uint64_t ts_ns;
	uint64_t duration_ns;
	uint64_t id;
	uint64_t thread_time_ns; /* 0: none */
	double value;
	const char *category;
	const char *name;
	const char *lane; /* absent: the record's name */
	const char *unit;

	/* A source's record may be about a process; otherwise its track is machine-wide. */
	int32_t subject_pid;
	const char *subject_name;

	const struct trace_arg *args;
	size_t n_args;
	const struct trace_flow *flows;
	size_t n_flows;
};

static inline bool
record_is_submitted_frame(const struct record *record)
{
	if (record->type != RECORD_ASYNC_END || strcmp(record->category, "frame") != 0)
		return false;
	for (size_t i = 0; i < record->n_args; i++)
		if (strcmp(record->args[i].key, "cancelled") == 0)
			return false;
	return strcmp(record->name, "frame") == 0;
}

static inline bool
record_is_stage(const struct record *record)
{
	return record->type == RECORD_LANE_SPAN &&
	       strcmp(record->category, CATEGORY_FRAME_GPU) == 0;
}

struct record_thread {
	int32_t tid;
	const char *name;
};

/* What starts every chunk, so that it can be read without any other. */
struct chunk_head {
	uint64_t producer_id; /* unique in its ring */
	uint64_t ordinal;     /* among the producer's chunks, from 1 */
	int32_t pid;          /* 0 for one of the daemon's sources */
	uint32_t uid;
	const char *name;
	const char *state;
	/* The producer's counts before this chunk, for a reader that has only the file. */
	uint64_t n_stored, n_dropped, n_unmatched;
};
