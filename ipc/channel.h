/*
 * Protobuf messages on a non-blocking Unix stream socket. Each has a 4-byte little-endian length
 * before it, and may come with one descriptor. No call blocks or raises SIGPIPE.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#define CHANNEL_MAX_FDS 4

struct channel_bytes {
	uint8_t *data;
	size_t start, end, capacity;
};

struct channel {
	int fd;
	size_t max_message_size; /* that it accepts */
	struct channel_bytes in, out;
	int fds[CHANNEL_MAX_FDS]; /* received and not yet taken */
	size_t n_fds;
};

/* Takes over `fd`. */
void channel_init(struct channel *channel, int fd, size_t max_message_size);
void channel_deinit(struct channel *channel);

/*
 * Sends a message, with `fd` unless that is -1. Returns -EAGAIN, having sent nothing, if the socket
 * is full or channel_has_backlog(). The rest of a message that only partly fits becomes backlog.
 */
int channel_send(struct channel *channel, const ProtobufCMessage *message, int fd);

/* The same without a descriptor, but a message that does not fit becomes backlog too. */
int channel_queue(struct channel *channel, const ProtobufCMessage *message);

bool channel_has_backlog(const struct channel *channel);

/* Sends backlog; call it when the socket is writable. */
int channel_flush(struct channel *channel);

/*
 * Gives the next message, for protobuf_c_message_free_unpacked(message, NULL). Call it until it
 * returns -EAGAIN: a message may be waiting here while the socket is quiet. Other errors are
 * -ECONNRESET when the peer has hung up, -EMSGSIZE, -EBADMSG, and -ETOOMANYREFS for descriptors.
 */
int channel_receive(struct channel *channel, const ProtobufCMessageDescriptor *descriptor,
		    ProtobufCMessage **out);

/* The oldest descriptor that came with the messages received so far, or -1. */
int channel_take_fd(struct channel *channel);

/* Once no whole message is left: whether it holds more than the one that a part may come with. */
bool channel_has_spare_fds(const struct channel *channel);
