#include "daemon/helper/server.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/helper/relay.h"
#include "daemon/program/event_loop.h"
#include "daemon/program/notify.h"
#include "daemon/program/stop_signals.h"

#define ROUND_NS (30 * NS_PER_S)

struct server {
	struct relays relays;
	int error;
};

static struct timeval
round_length(void)
{
	uint64_t limit_ns = watchdog_limit_ns();

	return timeval_from_ns(limit_ns ? MIN(limit_ns / 2, ROUND_NS) : ROUND_NS);
}

static void
on_round(evutil_socket_t unused, short what, void *data)
{
	struct server *server = data;

	if (server->relays.count > 0)
		notify_manager("WATCHDOG=1");
	else
		event_base_loopbreak(server->relays.events);
}

static void
on_connection(evutil_socket_t listener, short what, void *data)
{
	struct server *server = data;
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0) {
		relays_add(&server->relays, fd);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		/* The socket stays readable, and the loop would spin. */
		server->error = -errno;
		event_base_loopbreak(server->relays.events);
	}
}

static int
run_loop(struct event_base *events, int listener, bool is_activated)
{
	struct server server = { .relays.events = events };
	CLEANUP(event_freep)
	struct event *connection =
		event_new(events, listener, EV_READ | EV_PERSIST, on_connection, &server);
	CLEANUP(event_freep)
	struct event *round = event_new(events, -1, EV_PERSIST, on_round, &server);
	CLEANUP(stop_signals_deinit) struct stop_signals signals = { 0 };
	struct timeval length = round_length();

	if (!connection || !round || event_add(connection, NULL) < 0 ||
	    stop_signals_init(&signals, events, break_event_loop, events) < 0 ||
	    (is_activated && event_add(round, &length) < 0))
		return -ENOMEM;
	log_info("ready");
	notify_manager("READY=1");
	if (event_base_dispatch(events) < 0)
		server.error = -EIO;
	notify_manager("STOPPING=1");
	relays_clear(&server.relays);
	return server.error;
}

int
helper_serve(int listener, bool is_activated)
{
	CLEANUP(event_base_freep) struct event_base *events = new_event_loop();

	signal(SIGPIPE, SIG_IGN);
	if (evutil_make_socket_nonblocking(listener) < 0)
		return -errno;
	return events ? run_loop(events, listener, is_activated) : -ENOMEM;
}
