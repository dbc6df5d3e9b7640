/* What the feeds of the window systems have in common. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "producers/display/feed.h"

struct feed_type {
	void (*before_swap)(struct display_feed *feed, uint64_t frame);
	void (*after_swap)(struct display_feed *feed, uint64_t frame, bool succeeded);
	void (*close)(struct display_feed *feed, bool is_abandoned);

	/* These do what they can without waiting, and say whether there is more to wait for. */
	bool (*is_starting)(struct display_feed *feed);
	bool (*expects_fates)(struct display_feed *feed);
};

/* The first member of each kind of feed. */
struct display_feed {
	const struct feed_type *type;
	struct capture_surface *surface; /* a reference, which the feed drops */
	unsigned n_forks;
	_Atomic uint64_t last_swap_ns;
	atomic_bool will_be_freed; /* before the app disconnects */
};

void feed_init(struct display_feed *feed, const struct feed_type *type,
	       struct capture_surface *surface);

void feed_report_presented(const struct display_feed *feed, enum display_source source,
			   uint64_t frame, uint64_t at_ns, uint64_t refresh_ns, uint32_t flags);
void feed_report_dropped(const struct display_feed *feed, uint64_t frame, uint64_t at_ns);

/* May fail at exit, which a signal handler can call while its own thread has the lock. */
bool feed_lock_to_close(pthread_mutex_t *lock, bool is_abandoned);

/* A detached thread; false if there is none. Our code stays loaded once a feed has been made. */
bool feed_start_thread(void *(*run)(void *), void *data);

struct display_feed *wayland_feed_new(struct capture_surface *surface,
				      const struct native_window *window);
struct display_feed *x11_feed_new(struct capture_surface *surface,
				  const struct native_window *window);
struct display_feed *kms_feed_new(struct capture_surface *surface,
				  const struct native_window *window);
