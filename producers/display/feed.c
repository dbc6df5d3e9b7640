#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "producers/display/feed_private.h"
#include "producers/display/library.h"

#define START_WAIT_NS (50 * NS_PER_MS)
#define FATES_WAIT_NS (100 * NS_PER_MS)
/* A frame that has had no fate for this long is in a hidden window, say, and will get none. */
#define FATE_OVERDUE_NS (500 * NS_PER_MS)
#define WAIT_STEP_NS NS_PER_MS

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
	*feed = (struct display_feed){ .type = type,
				       .surface = capture_surface_ref(surface),
				       .n_forks = n_forks };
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

	if (is_usable(feed)) {
		atomic_store_explicit(&feed->last_swap_ns, monotonic_ns(), memory_order_relaxed);
		feed->type->after_swap(feed, frame.number, succeeded);
	}
	errno = saved_errno;
}

/* The descriptors are the app's, and stay readable until it reads them, so poll() is no use. */
static void
wait_while(bool (*goes_on)(struct display_feed *), struct display_feed *feed, uint64_t deadline_ns)
{
	const struct timespec step = timespec_from_ns(WAIT_STEP_NS);
	int saved_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (goes_on(feed) && monotonic_ns() + WAIT_STEP_NS < deadline_ns)
		nanosleep(&step, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void
display_feed_await_start(struct display_feed *feed)
{
	if (is_usable(feed) && feed->type->is_starting)
		wait_while(feed->type->is_starting, feed, monotonic_ns() + START_WAIT_NS);
}

void
display_feed_await_fates(struct display_feed *feed)
{
	uint64_t deadline_ns = monotonic_ns() + FATES_WAIT_NS;

	if (is_usable(feed))
		wait_while(feed->type->expects_fates, feed,
			   MIN(deadline_ns, feed->last_swap_ns + FATE_OVERDUE_NS));
}

/* While a handler runs its signal is blocked, unless it was installed with SA_NODEFER. */
static bool
may_be_in_signal_handler(void)
{
	KEEP_ERRNO;
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 &&
		    (action.sa_flags & SA_NODEFER || sigismember(&blocked, number)))
			return true;
	return false;
}

void
display_feed_await_fates_at_exit(struct display_feed *feed)
{
	if (feed && !may_be_in_signal_handler())
		display_feed_await_fates(feed);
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
