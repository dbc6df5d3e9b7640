/* Sorts a timeline's frame events by surface, and turns them into the engine's facts. */
#pragma once

#include "base/frame_sources.h"
#include "metrics/machine.h"
#include "metrics/render_threads.h"

struct frame_event {
	uint64_t frame;
	uint32_t index; /* in the timeline */
};

struct surface_key {
	const char *name;
	int64_t id;
	uint64_t process;
};

struct indexed_surface {
	struct surface_key key;
	int32_t pid;
	bool is_presented, has_ignored_events;
	ARRAY_OF(struct frame_event) events;
	uint64_t newest;
	bool needs_sorting;
	const struct timeline_event *open_frame; /* its newest frame, if that has no end */
	const struct timeline_event *last_closed_frame;
	int64_t first_ns, last_submit_ns;
	/* The one that the app made in its place, as on a resize. */
	struct indexed_surface *successor;
	bool is_successor;
	UT_hash_handle hh;
};

struct surface_index {
	const struct labelled *trace;
	const struct machine *machine;
	struct {
		uint32_t surface, surface_id, frame, tid, output, target, cpu, cancelled, cut;
		uint32_t refresh, variable_refresh, estimated, too_late;
		uint32_t lead, api, gpu_source, display_source;
		uint32_t run_queue, driver_wait, prior_cpu, prior_run_queue;
	} keys;
	struct indexed_surface *surfaces; /* in the order of their first events */
	struct indexed_surface *last;
	struct render_threads threads;
	uint64_t n_without_args, n_too_late;
	uint64_t n_estimated; /* of the surfaces that have been fed */
};

/* Of zeroed memory. */
int surface_index_init(struct surface_index *index, const struct labelled *trace,
		       const struct machine *machine);
void surface_index_deinit(struct surface_index *index);

/* As its newest frame states them. The API is unknown for an app's own surface. */
struct frame_sources surface_index_sources(const struct surface_index *index,
					   const struct indexed_surface *surface);

int surface_index_feed(struct surface_index *index, struct indexed_surface *surface,
		       struct frame_engine *engine);
