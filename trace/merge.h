/* Puts one or more timelines on one, for replay.h to write. See docs/reference/converting.md. */
#pragma once

#include "trace/notes.h"
#include "trace/timeline.h"

enum merge_placement {
	MERGE_SAME_CLOCK,
	MERGE_BY_WALL_CLOCK,  /* it is of another boot or machine */
	MERGE_FROM_MONOTONIC, /* it has no clock snapshot, and the machine had been suspended */
};

struct merge_source {
	struct timeline *timeline; /* read with all its args */
	struct trace_notes notes;

	/* The rest is filled in. */
	enum merge_placement placement;
	int64_t shift_ns;    /* what its times gain, `lift_ns` included */
	size_t boot;         /* the first source that is, or is taken to be, of the same boot */
	size_t flow_scope;   /* the first source that has a process in common with it */
	bool is_judders;     /* judderd recorded it */
	uint32_t *track_map; /* its tracks' indexes among the merged ones */
};

struct merge_track {
	struct trace_track model; /* `id` is the index plus one, and so is `parent_id` */
	uint32_t family; /* the first of the lanes that are drawn as one, or the track itself */
	int64_t seen_until_ns; /* the end of the last source that has it */
};

struct merge_ref {
	uint32_t source, event;
};

/* An event. If several sources have it, its two ends may come from different ones. */
struct merge_item {
	int64_t ts_ns;
	int64_t end_ns; /* INT64_MAX for an open span; for a counter, when its source next speaks */
	struct merge_ref begin, end;
	uint32_t track;
	bool is_stranded; /* an open span that a later source of its track knows nothing of */
	bool is_dropped;
	bool is_added_gap; /* it ends the counter's value that `begin` gave */
};

/* Start from zero, and append the sources. It owns their timelines. */
struct merge {
	ARRAY_OF(struct merge_source) sources;

	struct trace_header header;
	ARRAY_OF(struct trace_clocks) clocks;
	ARRAY_OF(struct merge_track) tracks; /* parents first */
	ARRAY_OF(struct merge_item) items;   /* by time, with ties by source and then as read */
	int64_t lift_ns;                     /* what all times gain, so that none is negative */
	size_t n_duplicates;
};

/* 0; -ERANGE if the sources lie too far apart for one timeline; or -ENOMEM. */
int merge_run(struct merge *merge);
void merge_deinit(struct merge *merge);

/* Whether judderd recorded the trace, or a part of it. */
bool timeline_is_judders(const struct timeline *timeline);

/* The time between two placed sources; negative if they overlap. */
int64_t merge_distance_ns(const struct merge_source *a, const struct merge_source *b);

static inline const struct timeline *
merge_timeline(const struct merge *merge, struct merge_ref ref)
{
	return merge->sources.items[ref.source].timeline;
}

static inline const struct timeline_event *
merge_event(const struct merge *merge, struct merge_ref ref)
{
	return &merge_timeline(merge, ref)->events.items[ref.event];
}
