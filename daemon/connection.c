#include "daemon/connection.h"

#include <errno.h>
#include <event2/event.h>

#include "daemon/brief_close.h"

static void
on_writable(evutil_socket_t fd, short what, void *data)
{
	struct connection *connection = data;

	if (channel_flush(&connection->channel) == 0 && channel_has_backlog(&connection->channel))
		event_add(connection->writable, NULL);
}

int
connection_init(struct connection *connection, struct daemon *daemon, int fd,
		size_t max_message_size, void (*on_readable)(int, short, void *), void *data)
{
	channel_init(&connection->channel, fd, max_message_size);
	connection->readable =
		event_new(daemon->events, fd, EV_READ | EV_PERSIST, on_readable, data);
	connection->writable = event_new(daemon->events, fd, EV_WRITE, on_writable, connection);
	connection->read_later = evtimer_new(daemon->events, on_readable, data);
	if (!connection->readable || !connection->writable || !connection->read_later)
		return -ENOMEM;
	return event_add(connection->readable, NULL) == 0 ? 0 : -ENOMEM;
}

void
connection_deinit(struct connection *connection)
{
	if (connection->readable)
		event_free(connection->readable);
	if (connection->writable)
		event_free(connection->writable);
	if (connection->read_later)
		event_free(connection->read_later);
	connection->readable = connection->writable = connection->read_later = NULL;
	brief_closes_begin();
	channel_deinit(&connection->channel);
	brief_closes_end();
}

int
connection_receive(struct connection *connection, const ProtobufCMessageDescriptor *descriptor,
		   ProtobufCMessage **out)
{
	int r;

	brief_closes_begin();
	r = channel_receive(&connection->channel, descriptor, out);
	brief_closes_end();
	return r;
}

void
connection_send(struct connection *connection, const ProtobufCMessage *message)
{
	if (channel_queue(&connection->channel, message) == 0 &&
	    channel_has_backlog(&connection->channel))
		event_add(connection->writable, NULL);
}

void
connection_read_later(struct connection *connection)
{
	/* A timeout and not event_active(), which would run before any other socket is looked at.
	 */
	event_add(connection->read_later, &(struct timeval){ .tv_usec = 1 });
}
