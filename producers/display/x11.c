/*
 * The render thread only logs its swaps. A listener thread for each window waits for Present's
 * events and reports them at once. It ends with the feed, with the recording, or with the thread
 * that started it, since a process lives as long as any of its threads.
 *
 * One lock covers all feeds, and is never held while waiting.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/io.h"
#include "base/macros.h"
#include "producers/display/oml.h"
#include "producers/display/x11_present.h"

/* A server has room for 256 clients by default. */
#define MAX_LISTENERS 16
/* After this many swaps and this long without an event, the driver does not use Present. */
#define SILENT_SWAPS 4
#define SILENT_NS (200 * NS_PER_MS)

struct x11_feed {
	struct display_feed base;
	struct swap_log log;
	uint64_t first_swap_ns;
	bool is_closed;

	char server[X11_NAME_BYTES];
	xcb_window_t window;
	bool can_listen, has_heard;
	bool has_oml;
	struct oml oml;

	/* While it has a listener: */
	struct x11_feed *prev, *next;
	bool has_listener, should_stop;
	atomic_bool is_reporting; /* a swap that has left the log */
	pthread_t starter;
	int fd;
	struct fd_identity identity;
	struct refresh_meter meter;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* xcb_connect() has libXau write a file's name to a static buffer. Only listeners take this. */
static pthread_mutex_t connect_lock = PTHREAD_MUTEX_INITIALIZER;
static struct x11_feed *listening;
static unsigned n_listeners;
static pthread_key_t starter_key;
static bool has_starter_key;

static void
stop_listener(struct x11_feed *feed)
{
	feed->should_stop = true;
	if (fd_is_still_ours(feed->fd, feed->identity))
		shutdown(feed->fd, SHUT_RDWR);
}

static void
on_starter_exit(void *unused)
{
	struct x11_feed *feed;

	pthread_mutex_lock(&lock);
	DL_FOREACH (listening, feed)
		if (pthread_equal(feed->starter, pthread_self()))
			stop_listener(feed);
	pthread_mutex_unlock(&lock);
}

static void
start_afresh_in_child(void)
{
	listening = NULL;
	n_listeners = 0;
	pthread_mutex_init(&lock, NULL);
	pthread_mutex_init(&connect_lock, NULL);
}

static void
watch_threads_and_forks(void)
{
	has_starter_key = pthread_key_create(&starter_key, on_starter_exit) == 0;
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static void
x11_feed_free(struct x11_feed *feed)
{
	capture_surface_unref(feed->base.surface);
	free(feed);
}

static void
report(struct x11_feed *feed, const xcb_present_complete_notify_event_t *event)
{
	uint64_t now_ns = monotonic_ns(), at_ns = ust_to_monotonic(event->ust, now_ns);
	struct logged_swap swap;
	bool is_exact;

	pthread_mutex_lock(&lock);
	feed->has_heard = true;
	swap = swap_log_take(&feed->log, event->serial, now_ns);
	pthread_mutex_unlock(&lock);
	if (!swap.frame)
		return;
	if (event->mode == XCB_PRESENT_COMPLETE_MODE_SKIP) {
		feed_report_dropped(&feed->base, swap.frame, now_ns);
		return;
	}
	if (at_ns)
		refresh_meter_add(&feed->meter, at_ns, event->msc);
	/* A copy may go to a compositor, which shows it later. */
	is_exact = event->mode == XCB_PRESENT_COMPLETE_MODE_FLIP && !swap.is_guess;
	/* What does not wait for a refresh is given the time of the last one. */
	if (at_ns < swap.at_ns) {
		at_ns = now_ns;
		is_exact = false;
	}
	feed_report_presented(&feed->base, DISPLAY_SOURCE_X11_PRESENT, swap.frame, at_ns,
			      feed->meter.refresh_ns, is_exact ? 0 : JUDDER_PRESENTED_ESTIMATED);
}

/* False if the connection failed by itself. */
static bool
listen_on(struct x11_feed *feed, xcb_connection_t *connection)
{
	xcb_present_complete_notify_event_t event;

	pthread_mutex_lock(&lock);
	feed->fd = x11_present_fd(connection);
	feed->identity = fd_identity_of(feed->fd);
	if (feed->should_stop)
		stop_listener(feed);
	pthread_mutex_unlock(&lock);

	while (x11_present_await(connection, &event)) {
		feed->is_reporting = true;
		report(feed, &event);
		feed->is_reporting = false;
		if (!capture_is_on() || !fd_is_still_ours(feed->fd, feed->identity))
			return true;
	}
	return false;
}

static void *
run_listener(void *data)
{
	struct x11_feed *feed = data;
	xcb_connection_t *connection;
	bool is_healthy, is_closed;

	pthread_setname_np(pthread_self(), "judder-x11");
	pthread_mutex_lock(&connect_lock);
	connection = x11_present_connect(feed->server, feed->window);
	pthread_mutex_unlock(&connect_lock);
	is_healthy = connection && listen_on(feed, connection);

	pthread_mutex_lock(&lock);
	/* An app that closes every descriptor may have used the number again. */
	if (connection && fd_is_still_ours(feed->fd, feed->identity))
		x11_present_disconnect(connection);
	feed->can_listen = is_healthy || feed->should_stop;
	feed->has_listener = false;
	DL_DELETE(listening, feed);
	n_listeners--;
	is_closed = feed->is_closed;
	pthread_mutex_unlock(&lock);
	if (is_closed)
		x11_feed_free(feed);
	return NULL;
}

static void
start_listener(struct x11_feed *feed)
{
	if (!feed->can_listen || feed->has_listener || n_listeners == MAX_LISTENERS)
		return;
	feed->should_stop = false;
	feed->fd = -1;
	feed->starter = pthread_self();
	feed->has_listener = has_starter_key &&
			     pthread_setspecific(starter_key, &starter_key) == 0 &&
			     feed_start_thread(run_listener, feed);
	feed->can_listen = feed->has_listener;
	if (feed->has_listener) {
		DL_APPEND(listening, feed);
		n_listeners++;
	}
}

static void
before_swap(struct display_feed *base, uint64_t frame)
{
	struct x11_feed *feed = (struct x11_feed *)base;
	uint64_t now_ns = monotonic_ns();

	pthread_mutex_lock(&lock);
	start_listener(feed);
	feed->first_swap_ns = feed->first_swap_ns ?: now_ns;
	if (feed->has_oml && !feed->has_heard && feed->log.n_swaps >= SILENT_SWAPS &&
	    now_ns - feed->first_swap_ns > SILENT_NS) {
		struct oml_sample sample;

		pthread_mutex_unlock(&lock);
		feed->has_oml = oml_query(&feed->oml, &sample);
		pthread_mutex_lock(&lock);
		oml_report(&feed->oml, &sample, base, &feed->log);
	}
	swap_log_add(&feed->log, frame, now_ns);
	pthread_mutex_unlock(&lock);
}

static void
after_swap(struct display_feed *base, uint64_t frame, bool succeeded)
{
	if (succeeded)
		return;
	pthread_mutex_lock(&lock);
	swap_log_take_back(&((struct x11_feed *)base)->log);
	pthread_mutex_unlock(&lock);
}

static bool
is_starting(struct display_feed *base)
{
	struct x11_feed *feed = (struct x11_feed *)base;
	bool is_connecting;

	pthread_mutex_lock(&lock);
	is_connecting = feed->has_listener && feed->fd < 0;
	pthread_mutex_unlock(&lock);
	return is_connecting;
}

static bool
expects_fates(struct display_feed *base)
{
	struct x11_feed *feed = (struct x11_feed *)base;
	bool is_waiting;

	pthread_mutex_lock(&lock);
	is_waiting = feed->has_listener && feed->has_heard &&
		     (swap_log_awaits_newest(&feed->log) || feed->is_reporting);
	pthread_mutex_unlock(&lock);
	return is_waiting;
}

static void
close_feed(struct display_feed *base, bool is_abandoned)
{
	struct x11_feed *feed = (struct x11_feed *)base;
	bool has_listener;

	if (!feed_lock_to_close(&lock, is_abandoned))
		return;
	feed->is_closed = true;
	has_listener = feed->has_listener;
	if (has_listener)
		stop_listener(feed);
	pthread_mutex_unlock(&lock);
	if (!has_listener)
		x11_feed_free(feed);
}

struct display_feed *
x11_feed_new(struct capture_surface *surface, const struct native_window *window)
{
	static const struct feed_type type = { before_swap, after_swap, close_feed, is_starting,
					       expects_fates };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct x11_feed *feed = calloc(1, sizeof(*feed));

	if (!feed || !x11_name_server(window, feed->server)) {
		free(feed);
		return NULL;
	}
	pthread_once(&once, watch_threads_and_forks);
	feed_init(&feed->base, &type, surface);
	feed->window = (xcb_window_t)window->window;
	feed->can_listen = true;
	feed->has_oml = window->kind == WINDOW_GLX && window->display;
	feed->oml = (struct oml){ .display = window->display, .drawable = window->glx_drawable };
	pthread_mutex_lock(&lock);
	start_listener(feed);
	pthread_mutex_unlock(&lock);
	return &feed->base;
}
