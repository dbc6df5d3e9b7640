#include "ipc/control_client.h"

#include <poll.h>

#include "base/clock.h"
#include "base/units.h"
#include "ipc/sockets.h"

#define REPLY_MAX_BYTES (64 * MIB)

int
control_connect(struct channel *channel, const char *directory)
{
	return control_connect_to(channel, directory, CONTROL_SOCKET);
}

int
control_connect_to(struct channel *channel, const char *directory, const char *socket_name)
{
	struct sockaddr_un address;
	int r = socket_address(directory, socket_name, &address);

	if (r == 0)
		r = socket_connect(&address);
	channel_init(channel, r < 0 ? -1 : r, REPLY_MAX_BYTES);
	return r < 0 ? r : 0;
}

int
control_send(struct channel *channel, Control__Request *request)
{
	int r;

	request->version = PROTOCOL_VERSION;
	r = channel_send(channel, &request->base, -1);
	/* A daemon that refuses a client says why and hangs up; the reason is still there to read.
	 */
	return r == -EPIPE ? 0 : r;
}

int
control_receive(struct channel *channel, int timeout_ms, Control__Reply **out)
{
	uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };
	ProtobufCMessage *message = NULL;
	int r;

	while ((r = channel_receive(channel, &control__reply__descriptor, &message)) == -EAGAIN)
		if (poll(&readable, 1, timeout_ms < 0 ? -1 : ms_until(deadline_ns)) == 0)
			return -ETIMEDOUT;
	if (r == 0)
		*out = (Control__Reply *)message;
	return r;
}

void
control_reply_free(Control__Reply *reply)
{
	control__reply__free_unpacked(reply, NULL);
}
