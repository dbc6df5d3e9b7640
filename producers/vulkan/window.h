/* A VkSurfaceKHR. It is one surface in the trace, through all the swapchains that it has. */
#pragma once

#include <stdatomic.h>

#include "producers/display/feed.h"
#include "producers/vulkan/instance.h"

struct window {
	struct window *prev, *next;
	VkSurfaceKHR handle;
	struct native_window native;
	atomic_uint n_references;

	pthread_mutex_t lock; /* for the rest, and for its swapchains' display times */
	struct capture_surface *surface;
	unsigned n_swapchains;

	/* The search for a source of display times. */
	unsigned rank, n_tries;
	uint64_t tried_since_ns;
	bool has_tried_feed, is_abandoned;
	struct display_feed *feed;
};

/* A new reference. NULL if memory is short. */
struct window *window_get(struct instance *instance, VkSurfaceKHR handle);
void window_unref(struct window *window);

/* Made at the first recorded frame. */
struct capture_surface *window_surface(struct window *window, const struct instance *instance);

/* Those that the app did not destroy. */
void windows_free(struct instance *instance);
