/*
 * Makes a timeline out of events in any order. Whatever returns an int gives -ENOMEM on failure,
 * and then the builder can only be freed. Texts must be valid UTF-8 without a NUL.
 */
#pragma once

#include "trace/notes.h"
#include "trace/timeline.h"

struct timeline_builder;

/*
 * `arg_names` ends with NULL, and lists the args to keep. Without a list, all that a conversion
 * needs is kept.
 */
int timeline_builder_new(const char *const *arg_names, struct trace_notes notes,
			 struct timeline_builder **out);
void timeline_builder_free(struct timeline_builder *builder);
DEFINE_CLEANUP(struct timeline_builder *, timeline_builder_free)

/* Sorts and pairs, and notes what it left out. After it, the builder can only be freed. */
int timeline_builder_finish(struct timeline_builder *builder, struct timeline **out);

/* A sink that adds to `builder`, which outlives it. Finishing it does not finish the builder. */
int timeline_sink_new(struct timeline_builder *builder, struct trace_sink **out);

/* The timeline so far. Its tracks, clocks and header may be changed, with texts from below. */
struct timeline *timeline_builder_peek(struct timeline_builder *builder);

/* Gives equal texts one number. Returns 1 if the text is new, or 0. */
int timeline_builder_text(struct timeline_builder *builder, const char *text, size_t length,
			  uint32_t *out);

/* The number of a text that was given before, or UINT32_MAX. */
uint32_t timeline_builder_find_text(const struct timeline_builder *builder, const char *text,
				    size_t length);

/* A text by its number, which lasts as long as the timeline. */
const char *timeline_builder_text_at(const struct timeline_builder *builder, uint32_t number);

/* Replaces *text, unless it is NULL, with a copy that lasts as long as the timeline. */
int timeline_builder_keep(struct timeline_builder *builder, const char **text);

/* The label of two texts' numbers. */
int timeline_builder_label(struct timeline_builder *builder, uint32_t category, uint32_t name,
			   uint32_t *out);

/* Gives a new track's index. `parent_id` is its parent's plus one, and `id` is ignored. */
int timeline_builder_track(struct timeline_builder *builder, const struct trace_track *model,
			   uint32_t *out);

/* An arg name's key, or 0 if such args are not kept. */
int timeline_builder_key(struct timeline_builder *builder, const char *name, size_t length,
			 uint32_t *out);

/* Adds an arg to the next event. `bits` is its value, or the number of a string's text. */
int timeline_builder_arg(struct timeline_builder *builder, uint32_t key, enum trace_arg_type type,
			 uint64_t bits);

/* Adds a flow to the next event, if all is kept. */
int timeline_builder_flow(struct timeline_builder *builder, struct trace_flow flow);

enum timeline_draft_type {
	DRAFT_BEGIN,
	DRAFT_END, /* of the latest begin, by time, that is still open in its group */
	DRAFT_SPAN,
	DRAFT_INSTANT,
	DRAFT_COUNTER,
};

struct timeline_draft {
	enum timeline_draft_type type;
	uint32_t track;
	/* Begins and ends: 0 pairs them by track. Other groups are numbered from 1, without gaps.
	 */
	uint32_t group;
	uint32_t label; /* ignored for an end */
	int64_t ts_ns;
	union {
		int64_t duration_ns; /* spans; not negative */
		double value;        /* counters */
	};
	bool has_thread_clock, has_thread_length;
	uint32_t thread; /* any number that tells apart the threads of a group */
	int64_t thread_clock_ns;
	int64_t thread_length_ns; /* spans */
};

int timeline_builder_add(struct timeline_builder *builder, const struct timeline_draft *draft);

enum timeline_flow_role {
	FLOW_START,
	FLOW_STEP,
	FLOW_END,
};

/* A place that a flow passes, in a format that leaves open which event is there. */
struct timeline_flow_point {
	int64_t ts_ns;
	uint32_t track, id;
	enum timeline_flow_role role;
	bool binds_to_next; /* to the track's next event, not to the innermost at that time */
};

/* Only if all is kept, and not together with timeline_builder_flow(). Flows are numbered from 1. */
int timeline_builder_flow_point(struct timeline_builder *builder,
				const struct timeline_flow_point *point);
