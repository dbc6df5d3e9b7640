/* A channel on the event loop. */
#pragma once

#include "daemon/daemon.h"
#include "ipc/channel.h"

struct connection {
	struct channel channel;
	struct event *readable, *writable, *read_later;
};

/* Takes over `fd`, also if it fails; connection_deinit() is then still needed. */
int connection_init(struct connection *connection, struct daemon *daemon, int fd,
		    size_t max_message_size, void (*on_readable)(int, short, void *), void *data);
void connection_deinit(struct connection *connection);

/* As channel_receive(). A descriptor that comes with it is for brief_closep(). */
int connection_receive(struct connection *connection, const ProtobufCMessageDescriptor *descriptor,
		       ProtobufCMessage **out);

/* Sends a message now or later. If the peer is gone, reading will tell. */
void connection_send(struct connection *connection, const ProtobufCMessage *message);

/* Has on_readable called again from the loop, as if more had arrived. */
void connection_read_later(struct connection *connection);
