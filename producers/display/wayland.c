/*
 * Presentation feedback. Answers are collected at the next swap or, once the app has stopped
 * swapping, by a sweeper thread that then ends.
 *
 * One lock covers all feeds. It is taken before libwayland's, and never held while waiting.
 */
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "producers/display/clocks.h"
#include "producers/display/feed_private.h"
#include "producers/display/presentation-time-client.h"
#include "producers/display/wayland_queue.h"

/* With this many unanswered, frames go without, so a stuck compositor costs no more memory. */
#define MAX_REQUESTS 64
#define SWEEP_PERIOD_NS (100 * NS_PER_MS)
#define SWEEP_FOR_NS (2 * NS_PER_S)
/* An older answer may name an output that has been unplugged since. */
#define FRESH_NS (250 * NS_PER_MS)
/* Further than this from the frame's life, a time is not on the clock that was announced. */
#define CLOCK_TOLERANCE_NS NS_PER_S

enum feedback_event {
	FEEDBACK_SYNC_OUTPUT,
	FEEDBACK_PRESENTED,
	FEEDBACK_DISCARDED
};

struct request {
	struct wl_proxy *feedback; /* NULL once answered */
	uint64_t frame;            /* 0 if its swap failed */
	uint64_t swapped_ns;
	bool has_output, is_discarded;
	uint64_t presented_ns; /* on the compositor's clock */
	uint32_t refresh_ns, kind;
};

struct wayland_feed {
	struct display_feed base;
	struct wayland_feed *prev, *next;
	struct wayland_queue queue;
	void *surface;
	bool is_swapping;
	uint64_t last_presented_ns;
	bool commits_late;
	unsigned n_requests;
	struct request requests[MAX_REQUESTS]; /* oldest first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wayland_feed *open_feeds;
static bool has_sweeper;
static struct wayland_unread unread;

static void
start_afresh_in_child(void)
{
	open_feeds = NULL;
	has_sweeper = false;
	pthread_mutex_init(&lock, NULL);
}

static __attribute__((constructor)) void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static int
on_feedback_event(const void *data, void *proxy, uint32_t opcode, const struct wl_message *message,
		  union wl_argument *args)
{
	struct wayland_feed *feed = (struct wayland_feed *)data;
	struct request *request = feed->requests;

	while (request->feedback != proxy)
		request++;
	if (opcode == FEEDBACK_SYNC_OUTPUT) {
		/* There is one for each time that the app has bound the output. */
		if (!request->has_output && feed->is_swapping &&
		    monotonic_ns() - request->swapped_ns < FRESH_NS)
			wayland_queue_ask_for_name(&feed->queue, args[0].o);
		request->has_output = true;
		return 0;
	}
	request->is_discarded = opcode == FEEDBACK_DISCARDED;
	if (opcode == FEEDBACK_PRESENTED) {
		request->presented_ns =
			((uint64_t)args[0].u << 32 | args[1].u) * NS_PER_S + args[2].u;
		request->refresh_ns = args[3].u;
		request->kind = args[6].u;
	}
	wayland_queue_destroy_feedback(proxy);
	request->feedback = NULL;
	return 0;
}

static void
report_presented(struct wayland_feed *feed, const struct request *request)
{
	uint32_t flags = request->refresh_ns ? 0 : JUDDER_PRESENTED_VARIABLE_REFRESH;
	int64_t offset_ns;
	uint64_t at_ns;

	/* Both requests went with the older frame's commit, which a driver's thread made late. */
	if (request->presented_ns == feed->last_presented_ns) {
		feed->commits_late = true;
		return;
	}
	feed->last_presented_ns = request->presented_ns;
	if (!feed->queue.has_clock || !clock_offset_to_monotonic(feed->queue.clock, &offset_ns))
		return;
	at_ns = recent_time_as_ours(feed->queue.clock, request->presented_ns) + (uint64_t)offset_ns;
	if (at_ns + CLOCK_TOLERANCE_NS < request->swapped_ns ||
	    at_ns > monotonic_ns() + CLOCK_TOLERANCE_NS)
		return;
	if (feed->commits_late || !(request->kind & WP_PRESENTATION_FEEDBACK_KIND_HW_CLOCK))
		flags |= JUDDER_PRESENTED_ESTIMATED;
	feed_report_presented(&feed->base, DISPLAY_SOURCE_WAYLAND, request->frame, at_ns,
			      request->refresh_ns, flags);
}

/* False once the connection has failed. */
static bool
collect(struct wayland_feed *feed)
{
	bool is_working = wayland_queue_dispatch(&feed->queue);
	unsigned n_left = 0;

	for (unsigned i = 0; i < feed->n_requests; i++) {
		const struct request *request = &feed->requests[i];

		if (request->feedback)
			feed->requests[n_left++] = *request;
		else if (request->frame && request->is_discarded)
			feed_report_dropped(&feed->base, request->frame, request->swapped_ns);
		else if (request->frame)
			report_presented(feed, request);
	}
	feed->n_requests = n_left;
	if (feed->queue.has_new_output_name)
		capture_surface_set_output(feed->base.surface, feed->queue.output_name);
	feed->queue.has_new_output_name = false;
	return is_working;
}

/* Whether there may be more to do later. */
static bool
sweep_feed(struct wayland_feed *feed)
{
	uint64_t quiet_ns = monotonic_ns() - feed->base.last_swap_ns;

	if (!feed->is_swapping && feed->n_requests && quiet_ns > SWEEP_PERIOD_NS / 2 &&
	    wayland_queue_is_connected(&feed->queue))
		collect(feed);
	return feed->is_swapping || quiet_ns < SWEEP_FOR_NS;
}

static void *
sweep(void *unused)
{
	const struct timespec period = timespec_from_ns(SWEEP_PERIOD_NS);
	struct wayland_feed *feed;

	pthread_setname_np(pthread_self(), "judder-wayland");
	for (bool goes_on = true; goes_on;) {
		nanosleep(&period, NULL);
		goes_on = false;
		pthread_mutex_lock(&lock);
		DL_FOREACH (open_feeds, feed)
			goes_on |= feed->base.will_be_freed && sweep_feed(feed);
		has_sweeper = goes_on;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void
before_swap(struct display_feed *base, uint64_t frame)
{
	struct wayland_feed *feed = (struct wayland_feed *)base;
	struct wl_proxy *feedback = NULL;

	pthread_mutex_lock(&lock);
	feed->is_swapping = true;
	if (collect(feed) && feed->n_requests < MAX_REQUESTS)
		feedback = wayland_queue_ask_for_feedback(&feed->queue, feed->surface,
							  on_feedback_event, feed);
	if (feedback)
		feed->requests[feed->n_requests++] = (struct request){
			.feedback = feedback, .frame = frame, .swapped_ns = monotonic_ns()
		};
	pthread_mutex_unlock(&lock);
}

static void
after_swap(struct display_feed *base, uint64_t frame, bool succeeded)
{
	struct wayland_feed *feed = (struct wayland_feed *)base;

	pthread_mutex_lock(&lock);
	feed->is_swapping = false;
	if (feed->n_requests) {
		struct request *newest = &feed->requests[feed->n_requests - 1];

		if (newest->frame == frame) {
			newest->swapped_ns = base->last_swap_ns;
			/* A request cannot be taken back: it will go with the next commit. */
			newest->frame = succeeded ? frame : 0;
		}
		if (feed->base.will_be_freed && !has_sweeper)
			has_sweeper = feed_start_thread(sweep, NULL);
	}
	pthread_mutex_unlock(&lock);
}

static bool
is_starting(struct display_feed *base)
{
	struct wayland_queue *queue = &((struct wayland_feed *)base)->queue;
	bool is_waiting;

	pthread_mutex_lock(&lock);
	is_waiting = wayland_queue_peek(queue, &unread) && queue->listing && !queue->presentation;
	pthread_mutex_unlock(&lock);
	return is_waiting;
}

static bool
expects_fates(struct display_feed *base)
{
	struct wayland_feed *feed = (struct wayland_feed *)base;
	bool is_waiting = false;

	pthread_mutex_lock(&lock);
	/* At exit another thread may be in a swap, but that no longer keeps the outputs alive. */
	feed->is_swapping = false;
	if (feed->n_requests && wayland_queue_peek(&feed->queue, &unread)) {
		for (unsigned i = 0; i < feed->n_requests; i++)
			wayland_queue_dispatch_unread(&unread, &feed->requests[i].feedback,
						      &wp_presentation_feedback_interface,
						      on_feedback_event, feed);
		is_waiting = collect(feed) && feed->n_requests;
	}
	pthread_mutex_unlock(&lock);
	return is_waiting;
}

static void
close_feed(struct display_feed *base, bool is_abandoned)
{
	struct wayland_feed *feed = (struct wayland_feed *)base;

	if (!feed_lock_to_close(&lock, is_abandoned))
		return;
	DL_DELETE(open_feeds, feed);
	/* Exit may come from a signal handler, while its thread holds libwayland's lock. */
	if (!is_abandoned && wayland_queue_is_connected(&feed->queue)) {
		collect(feed);
		for (unsigned i = 0; i < feed->n_requests; i++)
			wayland_queue_destroy_feedback(feed->requests[i].feedback);
		wayland_queue_close(&feed->queue);
	}
	pthread_mutex_unlock(&lock);
	capture_surface_unref(base->surface);
	free(feed);
}

struct display_feed *
wayland_feed_new(struct capture_surface *surface, const struct native_window *window)
{
	static const struct feed_type type = { before_swap, after_swap, close_feed, is_starting,
					       expects_fates };
	struct wayland_feed *feed;

	if (!window->display || !window->window)
		return NULL;
	feed = calloc(1, sizeof(*feed));
	if (!feed || !wayland_queue_open(&feed->queue, window->display)) {
		free(feed);
		return NULL;
	}
	feed_init(&feed->base, &type, surface);
	feed->surface = (void *)window->window;
	pthread_mutex_lock(&lock);
	DL_APPEND(open_feeds, feed);
	pthread_mutex_unlock(&lock);
	return &feed->base;
}
