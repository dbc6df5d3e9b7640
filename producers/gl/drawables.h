/*
 * Turns the swaps of GLX drawables and EGL surfaces into frames. A drawable is known by its
 * display and its handle. Any thread; errno is kept. Nothing happens before the first swap.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct swap {
	const void *display;
	uintptr_t handle;
	uint64_t frame;
	bool is_nested; /* made by another swap, where one API is built on the other */
};

/*
 * Around the real swap: the first submits the drawable's frame, the second begins its next. Call
 * that inside the swap's span, or a wait for a core between the two would look like a rest.
 */
struct swap swap_enter(const void *display, uintptr_t handle);
void swap_leave(const struct swap *swap, bool succeeded);

/* Call these before the real destruction, after which another thread may get the same handle. */
void drawable_forget(const void *display, uintptr_t handle);
void drawables_forget_display(const void *display);
