/*
 * libevent 2.1 tells of a new connection only by asking for its bufferevent, and of its end not at
 * all. So we keep a reference to that, and see the end by its having lost its callbacks.
 */
#include "daemon/uplink/connection_guard.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define UNREAD_MAX_BYTES 16384
#define REFUSAL(status) "HTTP/1.1 " status "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

struct connection {
	struct connection_guard *guard;
	struct bufferevent *stream;
	struct event *deadline;
	const char *refusal; /* what it is told then, or NULL */
	struct connection *prev, *next;
};

struct connection_guard {
	uint64_t timeout_ns, *n_refused;
	struct connection *connections;
};

static bool
has_ended(const struct connection *connection)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

static void
connection_free(struct connection *connection)
{
	DL_DELETE(connection->guard->connections, connection);
	event_free(connection->deadline);
	bufferevent_decref(connection->stream);
	free(connection);
}

static void
on_deadline(evutil_socket_t unused, short what, void *data)
{
	struct connection *connection = data;
	int fd = bufferevent_getfd(connection->stream);

	if (!has_ended(connection)) {
		++*connection->guard->n_refused;
		if (connection->refusal) {
			/* Closing on unread bytes would reset the connection, reply and all. */
			recv(fd, NULL, UNREAD_MAX_BYTES, MSG_TRUNC | MSG_DONTWAIT);
			send(fd, connection->refusal, strlen(connection->refusal), MSG_DONTWAIT);
		}
		bufferevent_trigger_event(connection->stream, BEV_EVENT_READING | BEV_EVENT_EOF, 0);
	}
	connection_free(connection);
}

static void
set_deadline(struct connection *connection, uint64_t wait_ns, const char *refusal)
{
	struct timeval wait = timeval_from_ns(wait_ns);

	connection->refusal = refusal;
	if (wait_ns == 0 || evtimer_add(connection->deadline, &wait) < 0)
		event_active(connection->deadline, EV_TIMEOUT, 0);
}

static size_t
count_open(struct connection_guard *guard)
{
	struct connection *connection, *next;
	size_t count = 0;

	DL_FOREACH_SAFE (guard->connections, connection, next) {
		if (has_ended(connection))
			connection_free(connection);
		else
			count++;
	}
	return count;
}

static struct bufferevent *
on_connection(struct event_base *events, void *data)
{
	autofree struct connection *connection = calloc(1, sizeof(*connection));
	struct connection_guard *guard = data;

	if (!connection || !(connection->deadline = evtimer_new(events, on_deadline, connection)))
		return NULL;
	connection->guard = guard;
	connection->stream = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
	if (!connection->stream) {
		event_free(connection->deadline);
		return NULL;
	}
	bufferevent_incref(connection->stream);
	bufferevent_setwatermark(connection->stream, EV_READ, 0, UNREAD_MAX_BYTES);
	if (count_open(guard) < CONNECTIONS_MAX)
		set_deadline(connection, guard->timeout_ns, REFUSAL("408 Request Timeout"));
	else
		set_deadline(connection, 0, REFUSAL("503 Service Unavailable"));
	DL_APPEND(guard->connections, connection);
	return STEAL(connection)->stream;
}

void
connection_guard_note_request(struct connection_guard *guard, struct evhttp_request *request,
			      uint64_t wait_ns)
{
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
	struct connection *connection;

	DL_SEARCH_SCALAR(guard->connections, connection, stream, stream);
	if (connection)
		set_deadline(connection, wait_ns + guard->timeout_ns, NULL);
}

struct connection_guard *
connection_guard_new(struct evhttp *http, uint64_t timeout_ns, uint64_t *n_refused)
{
	struct connection_guard *guard = calloc(1, sizeof(*guard));

	if (!guard)
		return NULL;
	guard->timeout_ns = timeout_ns;
	guard->n_refused = n_refused;
	evhttp_set_bevcb(http, on_connection, guard);
	return guard;
}

void
connection_guard_free(struct connection_guard *guard)
{
	struct connection *connection, *next;

	if (!guard)
		return;
	DL_FOREACH_SAFE (guard->connections, connection, next)
		connection_free(connection);
	free(guard);
}
