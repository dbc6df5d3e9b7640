/* Finds the spans that a frame's thread ran during it, and the swap that followed. */
#pragma once

#include "metrics/frame_engine.h"
#include "metrics/labels.h"
#include "trace/id_map.h"

struct render_threads {
	const struct labelled *trace;
	struct id_entry *threads;
	struct name_total *totals; /* by name */
	ARRAY_OF(uint32_t) names;  /* that the frame at hand has */
	uint32_t cut_key;

	bool has_used_lengths;     /* for spans with no thread time */
	uint64_t n_crowded_frames; /* left without passes, as too many share their spans */
};

/* Of zeroed memory. Then name the threads that draw, and then index them. */
int render_threads_init(struct render_threads *threads, const struct labelled *trace);
int render_threads_add(struct render_threads *threads, uint32_t process, int64_t tid);
int render_threads_index(struct render_threads *threads);
void render_threads_deinit(struct render_threads *threads);

/* Gives the engine the CPU passes and the swap of a frame, whose span is `event`. */
int render_threads_feed(struct render_threads *threads, const struct timeline_event *event,
			int64_t tid, uint64_t frame, int64_t next_begin_ns,
			struct frame_engine *engine);

/* Of a thread, in the process with this track. */
static inline uint64_t
render_thread_id(uint32_t process, int64_t tid)
{
	return (uint64_t)process << 32 | (uint32_t)tid;
}
