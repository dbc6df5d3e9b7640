/* Each surface's counts for the period since a watcher last asked. */
#pragma once

#include "daemon/live/listener.h"
#include "ipc/control.pb-c.h"

/* Twice as many as are judged at a time. Past it, those that have ended go unreported. */
#define TOP_SURFACES_MAX 512

/* Start from zero. */
struct top_surfaces {
	Control__TopSurface *messages[TOP_SURFACES_MAX]; /* each is part of a larger struct */
	size_t count;
	uint64_t last_id;
};

void top_surfaces_take_frame(struct top_surfaces *surfaces, const struct heard_surface *where,
			     const struct heard_frame *heard);
void top_surfaces_take_sight(struct top_surfaces *surfaces, const struct heard_surface *where,
			     const struct surface_sight *sight);
void top_surfaces_end(const struct heard_surface *where);

/* Lends them to the message, until the next call. */
void top_surfaces_describe(struct top_surfaces *surfaces, Control__Top *top);
void top_surfaces_start_period(struct top_surfaces *surfaces);
void top_surfaces_clear(struct top_surfaces *surfaces);
