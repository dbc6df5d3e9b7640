/*
 * A whole trace in memory, paired and in time order: the form in which traces of every format are
 * measured and merged. This is how to read one; timeline_builder.h makes one.
 */
#pragma once

#include "base/array.h"
#include "base/cleanup.h"
#include "trace/event.h"

/* Times and lengths stay within this of 0, so that a sum or difference of four cannot overflow. */
#define TIMELINE_MAX_NS (INT64_MAX / 4)

enum timeline_kind {
	TIMELINE_SPAN,
	TIMELINE_OPEN_SPAN, /* a begin that has no end; its duration is 0 */
	TIMELINE_INSTANT,
	TIMELINE_COUNTER, /* holds from ts_ns on */
};

struct timeline_event {
	int64_t ts_ns;
	union {
		int64_t duration_ns; /* never negative; 0 for an instant */
		double value;        /* counters; NAN for a gap */
	};
	uint32_t track, label; /* indexes */
	uint32_t details;      /* for the functions below */
	uint32_t kind : 2;
	uint32_t scratch : 30; /* the builder's */
};

/* Events of one category and name share one, so whoever tells events apart does so once a label. */
struct timeline_label {
	const char *category; /* may be a comma-separated list */
	const char *name;     /* "" for counters, which their track names */
};

#define TIMELINE_NO_TRACK UINT32_MAX

/*
 * A JSON trace's async spans are on lanes, and so are the events of the threads that json_writer
 * makes up for lanes. The spans of one track may overlap without nesting.
 */
struct timeline_track {
	struct trace_track model; /* `id` is the index plus one, and so is `parent_id` */
	uint32_t process;         /* the index of its process's track, or TIMELINE_NO_TRACK */
};

struct timeline {
	/* By start, with ties in the order read. A pair has its begin's place. */
	ARRAY_OF(struct timeline_event) events;
	ARRAY_OF(struct timeline_label) labels;
	ARRAY_OF(struct timeline_track) tracks; /* parents first */
	ARRAY_OF(struct trace_clocks) clocks;   /* none, if the trace has none */
	struct trace_header header;
	int64_t start_ns, end_ns; /* the earliest start and the latest end; 0 with no events */
	struct timeline_store *store;
};

void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* Whether `category` is an item of the label's list. */
bool timeline_label_is_in(const struct timeline_label *label, const char *category);

/* An arg's name, looked up once. No event has the key 0, which an unknown name gives. */
uint32_t timeline_key(const struct timeline *timeline, const char *name);

/*
 * A pair has the args of both its ends, and the end's win. Strings last as long as the timeline,
 * and equal ones have one address.
 */
bool timeline_arg(const struct timeline *timeline, const struct timeline_event *event, uint32_t key,
		  struct trace_arg *out);

/* False unless the arg is an integer that fits. */
bool timeline_int_arg(const struct timeline *timeline, const struct timeline_event *event,
		      uint32_t key, int64_t *out);

/* NULL unless the arg is a string. */
const char *timeline_string_arg(const struct timeline *timeline, const struct timeline_event *event,
				uint32_t key);

/* The CPU time that its thread spent in a span; false if that is unknown or negative. */
bool timeline_thread_time(const struct timeline *timeline, const struct timeline_event *event,
			  int64_t *out_ns);
