/* The engine's owner for a surface in a timeline, whose machine answers the engine's questions. */
#pragma once

#include "metrics/surface_index.h"

struct recorded_owner {
	struct frame_owner owner;
	const struct labelled *trace;
	const struct machine *machine;
};

/* The caller adds what takes the frames. `continuous` adds to the trace's list, and may be NULL. */
void recorded_owner_init(struct recorded_owner *recorded, const struct surface_index *index,
			 const struct indexed_surface *surface, const char *continuous);
