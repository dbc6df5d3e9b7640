#include <errno.h>

#include "base/thread.h"
#include "producers/display/feed_private.h"
#include "producers/display/library.h"

static unsigned n_forks;

static void
count_fork(void)
{
	n_forks++;
}

static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

/* A feed that came through a fork has lost its threads, and its connections are the parent's. */
static bool
is_usable(const struct display_feed *feed)
{
	return feed && feed->n_forks == n_forks;
}

void
feed_init(struct display_feed *feed, const struct feed_type *type, struct capture_surface *surface)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	*feed = (struct display_feed){ type, capture_surface_ref(surface), n_forks, false };
}

void
feed_report_presented(const struct display_feed *feed, enum display_source source, uint64_t frame,
		      uint64_t at_ns, uint64_t refresh_ns, uint32_t flags)
{
	capture_surface_set_display_source(feed->surface, source);
	capture_frame_presented((struct capture_frame){ feed->surface, frame }, at_ns, refresh_ns,
				flags);
}

void
feed_report_dropped(const struct display_feed *feed, uint64_t frame, uint64_t at_ns)
{
	capture_frame_dropped_at((struct capture_frame){ feed->surface, frame }, at_ns);
}

bool
feed_lock_to_close(pthread_mutex_t *lock, bool is_abandoned)
{
	return (is_abandoned ? pthread_mutex_trylock(lock) : pthread_mutex_lock(lock)) == 0;
}

bool
feed_start_thread(void *(*run)(void *), void *data)
{
	pthread_t thread;

	if (thread_start(&thread, run, data) < 0)
		return false;
	pthread_detach(thread);
	return true;
}

static struct display_feed *
feed_for(struct capture_surface *surface, const struct native_window *window)
{
	switch (window->kind) {
#ifdef WITH_WAYLAND
	case WINDOW_WAYLAND:
		return wayland_feed_new(surface, window);
#endif
#ifdef WITH_XCB
	case WINDOW_XLIB:
	case WINDOW_XCB:
	case WINDOW_GLX:
		return x11_feed_new(surface, window);
#endif
#ifdef WITH_KMS
	case WINDOW_GBM:
		return kms_feed_new(surface, window);
#endif
	default:
		return NULL;
	}
}

struct display_feed *
display_feed_new(struct capture_surface *surface, const struct native_window *window)
{
	int saved_errno = errno;
	struct display_feed *feed = surface && window ? feed_for(surface, window) : NULL;

	if (feed)
		library_keep_loaded(&n_forks);
	errno = saved_errno;
	return feed;
}

void
display_feed_promise_to_free(struct display_feed *feed)
{
	if (feed)
		feed->will_be_freed = true;
}

void
display_feed_before_swap(struct display_feed *feed, struct capture_frame frame)
{
	int saved_errno = errno;

	if (is_usable(feed) && feed->type->before_swap)
		feed->type->before_swap(feed, frame.number);
	errno = saved_errno;
}

void
display_feed_after_swap(struct display_feed *feed, struct capture_frame frame, bool succeeded)
{
	int saved_errno = errno;

	if (is_usable(feed))
		feed->type->after_swap(feed, frame.number, succeeded);
	errno = saved_errno;
}

static void
close_feed(struct display_feed *feed, bool is_abandoned)
{
	int saved_errno = errno;

	if (is_usable(feed))
		feed->type->close(feed, is_abandoned);
	errno = saved_errno;
}

void
display_feed_free(struct display_feed *feed)
{
	close_feed(feed, false);
}

void
display_feed_abandon(struct display_feed *feed)
{
	if (feed)
		feed->will_be_freed = false;
	close_feed(feed, true);
}
