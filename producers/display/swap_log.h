/*
 * Finds the frame that a driver's swap number means. Mesa counts from 1 for each window or
 * swapchain, so its count began either with this log or with the surface's first frame. If neither
 * fits we guess the newest swap. That is too new while the driver has a queue, and corrects itself
 * when the queue is first empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/frame_events.h"

struct logged_swap {
	uint64_t frame; /* 0 once it has been taken */
	uint64_t at_ns;
	bool is_guess;
};

struct swap_log {
	uint64_t last_frame;
	uint32_t n_swaps;
	uint32_t n_unlogged, place_of_gap; /* swaps while nothing was recorded */
	uint32_t offset;                   /* the driver's number less our place */
	struct logged_swap swaps[FRAME_WINDOW];
};

void swap_log_add(struct swap_log *log, uint64_t frame, uint64_t now_ns);

/* The last swap failed, and so has no number. */
void swap_log_take_back(struct swap_log *log);

bool swap_log_awaits_newest(struct swap_log *log);

/* For a swap that is seen to be complete at `now_ns`. Its frame is 0 if it is none of ours. */
struct logged_swap swap_log_take(struct swap_log *log, uint32_t number, uint64_t now_ns);
