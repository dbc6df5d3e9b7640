/* Tells the `judder run` that started this process what is recorded. Never waits; keeps errno. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/frame_sources.h"

/* What has been told of one surface. It starts from zero, and its calls must not overlap. */
struct announced {
	atomic_bool is_complete; /* announce_frame() would do nothing */
	bool is_current;
	unsigned n_frames;
};

/* At a recorded submit. */
void announce_frame(struct announced *told, const char *name, struct frame_sources sources);

void announce_new_sources(struct announced *told, const char *name, struct frame_sources sources);

/* At every swap, from any thread. It is cheap while `is_recorded` stays the same. */
void announce_swap(enum graphics_api api, bool is_recorded);
