/* Named series of values, and their statistics. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/hash_table.h"

enum metric_unit {
	METRIC_MS,
	METRIC_COUNT,
	METRIC_FPS,
};

struct metric {
	enum metric_unit unit;
	ARRAY_OF(double) values; /* finite, in time order, and at least one */
	/* For a metric of frames, each value's index in its set's `frames`, rising. Else empty. */
	ARRAY_OF(uint32_t) frames;
	UT_hash_handle hh;
	char name[];
};

enum frame_outcome {
	FRAME_UNKNOWN, /* the trace does not say what became of it */
	FRAME_DRAWN,
	FRAME_DELAYED, /* drawn, but late */
	FRAME_DROPPED,
	FRAME_SUPERSEDED,
};

struct frame_row {
	uint64_t number;
	int64_t ts_ns; /* its start, on the trace's clock */
	enum frame_outcome outcome;
};

/* Start from zero. What cannot be added for lack of memory sets `is_incomplete`. */
struct metric_set {
	struct metric *metrics; /* in the order of their first values */
	ARRAY_OF(struct frame_row) frames;
	bool is_incomplete;
};

#define METRICS_FOR_EACH(metric, set) \
	for (const struct metric *(metric) = (set)->metrics; (metric); (metric) = (metric)->hh.next)

void metric_set_deinit(struct metric_set *set);

const struct metric *metric_find(const struct metric_set *set, const char *name);

/* If it is there. */
void metric_remove(struct metric_set *set, const char *name);

/* Makes the metric with its first value, so that one with no data is absent. */
void metric_add(struct metric_set *set, const char *name, enum metric_unit unit, double value);

/* Gives the new frame's index. */
uint32_t metric_set_add_frame(struct metric_set *set, struct frame_row frame);

/* A frame's value, in ms. A metric takes its frames in rising order, and each once. */
void metric_add_to_frame(struct metric_set *set, const char *name, uint32_t frame, double ms);

/* For millions of values: the lookup apart. NULL if memory is short; it must be given a value. */
struct metric *metric_get(struct metric_set *set, const char *name, enum metric_unit unit);
struct metric *metric_get_prefixed(struct metric_set *set, const char *prefix, const char *name);

static inline void
metric_append(struct metric_set *set, struct metric *metric, double value)
{
	set->is_incomplete |= !metric || ARRAY_APPEND(&metric->values, value) < 0;
}

/* A second value for one frame is left out. */
void metric_append_to_frame(struct metric_set *set, struct metric *metric, uint32_t frame,
			    double ms);

static inline double
ns_to_ms(int64_t ns)
{
	return (double)ns / 1e6;
}

/* "ms", "count" or "fps". */
const char *metric_unit_name(enum metric_unit unit);

/* "drawn", "delayed", "dropped", "superseded", or "" if unknown. */
const char *frame_outcome_name(enum frame_outcome outcome);
