/*
 * GLX drawables and EGL surfaces, each known by its display and its handle. A window has a
 * surface in the trace from its first drawing call on, and any other from its first swap. Any
 * thread; errno is kept.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "producers/display/feed.h"

struct drawable_id {
	enum graphics_api api;
	void *display;
	uintptr_t handle;
};

struct drawable {
	struct drawable *prev, *next;
	struct drawable_id id;
	struct native_window window;
	uintptr_t egl_window;     /* as EGL was given it, which on Wayland is not the wl_surface */
	atomic_uint n_references; /* the list's, its contexts' and those of swaps */
	atomic_bool has_ended;
	_Atomic(struct capture_surface *) surface;
	_Atomic uint64_t open_frame; /* or 0 */

	pthread_mutex_t lock; /* for the feed, and for making the surface */
	struct display_feed *feed;
	bool may_make_feed;
};

static inline bool
drawable_is(const struct drawable *drawable, struct drawable_id id)
{
	return drawable && drawable->id.handle == id.handle && drawable->id.display == id.display;
}

/* The app has just made it. Handle 0 is ignored. */
void drawable_add(struct drawable_id id, struct native_window window, uintptr_t egl_window);

/* A reference, to a new one if need be. NULL for handle 0, or if memory is short. */
struct drawable *drawable_get(struct drawable_id id);
void drawable_unref(struct drawable *drawable);

/* Makes it if there is none yet. */
struct capture_surface *drawable_surface(struct drawable *drawable);

void drawable_cancel_frame(struct drawable *drawable);

/* Around a recorded swap. */
void drawable_before_swap(struct drawable *drawable, struct capture_frame frame);
void drawable_after_swap(struct drawable *drawable, struct capture_frame frame, bool succeeded);

/*
 * Call these before the real destruction, after which another thread may get the same handle. One
 * that is current keeps its surface, though not its window, until it is released.
 */
void drawable_end(struct drawable_id id);
void drawables_end_on_display(const void *display); /* EGL's, or the window system's */
void drawables_end_on_window(enum window_kind kind, uintptr_t window); /* on Wayland, EGL's */

/* `may_wait` is false where this thread may hold a lock of ours. */
void drawables_abandon(bool may_wait);
