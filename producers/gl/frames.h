/* Turns drawing calls and swaps into frames. errno is kept. */
#pragma once

#include "producers/gl/contexts.h"

struct drawing {
	uint64_t wait_begin_ns; /* 0 unless the call may wait for a back buffer */
	bool needs_timer_after;
};

/* Around a call that draws with the current context. */
struct drawing before_drawing(void);

static inline void
after_drawing(struct drawing drawing)
{
	if (UNLIKELY(drawing.needs_timer_after))
		gpu_timer_after_draw(current_gpu_timer());
	capture_wait_end(&drawing.wait_begin_ns);
}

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
