/* A swapchain's presents whose time on screen is still to come, oldest first. */
#pragma once

#include "producers/capture/capture.h"

struct logged_present {
	uint64_t id; /* what the driver knows it by */
	uint64_t frame, at_ns;
};

struct present_log {
	uint32_t first, count;
	struct logged_present presents[FRAME_WINDOW];
};

static inline struct logged_present *
present_log_at(struct present_log *log, uint32_t place)
{
	return &log->presents[(log->first + place) % FRAME_WINDOW];
}

static inline struct logged_present
present_log_take(struct present_log *log)
{
	struct logged_present oldest = *present_log_at(log, 0);

	log->first++;
	log->count--;
	return oldest;
}

/* One that falls out would be too late to count. */
static inline void
present_log_add(struct present_log *log, struct logged_present present)
{
	if (log->count == FRAME_WINDOW)
		present_log_take(log);
	*present_log_at(log, log->count++) = present;
}
