/*
 * Private to trace/timeline*.c: how the details of events are packed, since they take most of a
 * timeline's memory. An event's `details`, and for a pair's end its `scratch`, is the index of a
 * record in `words`, or 0 for none. A record is
 *
 *	a head: the number of args, above the RECORD_ flags
 *	the args: each a word with the key above the STORED_ type, then one with the value
 *	two words with the thread's CPU clock and one with the thread, if RECORD_HAS_CLOCK
 *	two words with the span's thread time, if RECORD_HAS_LENGTH
 */
#pragma once

#include <string.h>

#include "trace/text_table.h"
#include "trace/timeline_builder.h"

#define ARG_WORDS 2
#define STORE_MAX_WORDS (UINT32_C(1) << 30) /* what `scratch` can index */

enum {
	RECORD_HAS_CLOCK = 1,
	RECORD_HAS_LENGTH = 2,
	RECORD_HAS_FLOWS = 4,
	RECORD_FLAG_BITS = 3,
};

/* The type of an arg is a trace_arg_type, with this if its value is an index into `wide_values`. */
enum {
	STORED_WIDE = 8,
	STORED_TYPE_BITS = 4,
};

struct stored_flow {
	uint64_t id;
	uint32_t record;
	bool ends;
};

struct timeline_store {
	ARRAY_OF(uint32_t) words;
	ARRAY_OF(uint64_t) wide_values;
	ARRAY_OF(struct stored_flow) flows; /* by record */
	struct text_table texts;
	struct text_table keys; /* a key is its number here, plus one */
	uint64_t used_keys;     /* a bit for each key that an event has, modulo 64 */
};

static inline uint64_t
words_get(const uint32_t *words)
{
	uint64_t value;

	memcpy(&value, words, sizeof(value));
	return value;
}

static inline uint32_t *
words_put(uint32_t *words, uint64_t value)
{
	memcpy(words, &value, sizeof(value));
	return words + 2;
}

/* Stably, and in little more than one pass if they are nearly in order. 0 or -ENOMEM. */
int timeline_sort(struct timeline_event *events, size_t count);

struct placed_point {
	struct timeline_flow_point point;
	size_t serial;
	uint32_t next_record; /* events with a lower one were read before it */
	/* For timeline_bind_flows(). */
	bool is_drawn;
	size_t event, next_waiting;
};

/* For a timeline that is otherwise finished. Counts the points that no arrow touches. */
int timeline_bind_flows(struct timeline *timeline, struct placed_point *points, size_t n_points,
			uint64_t *out_n_unused);
