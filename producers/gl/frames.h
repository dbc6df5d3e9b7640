/* Turns drawing calls and swaps into frames. errno is kept. */
#pragma once

#include "producers/gl/contexts.h"

/* Before a call that draws with the current context. False if after_drawing() may be left out. */
bool before_drawing(void);
void after_drawing(void);

struct swap {
	enum graphics_api api;
	struct drawable *drawable; /* NULL for handle 0 */
	bool is_current;           /* it is the current context's draw surface */
	struct gpu_timer *timer;
	struct capture_frame frame; /* 0 if it is not recorded */
	uint64_t flow;
};

struct swap swap_enter(struct drawable_id id);
void swap_leave(const struct swap *swap, bool succeeded);

/*
 * Makes the real `call` as a swap, in a span of that name. `succeeded` is evaluated after it. The
 * span holds all that follows the call, or a wait for a core there would look like a rest.
 */
#define SWAP(name, id, call, succeeded)                                                \
	do {                                                                           \
		const struct swap swap_ = swap_enter(id);                              \
		JUDDER_SCOPE(CATEGORY_FRAME_SWAP, name,                                \
			     swap_.flow ? JUDDER_FLOW(swap_.flow) : judder_no_arg_()); \
		call;                                                                  \
		swap_leave(&swap_, succeeded);                                         \
	} while (0)
