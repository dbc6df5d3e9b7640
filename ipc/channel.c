#include "ipc/channel.h"

#include <endian.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define LENGTH_BYTES sizeof(uint32_t)
#define READ_BYTES 512

union fd_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

void
channel_init(struct channel *channel, int fd, size_t max_message_size)
{
	*channel = (struct channel){ .fd = fd, .max_message_size = max_message_size };
}

void
channel_deinit(struct channel *channel)
{
	closep(&channel->fd);
	while (channel->n_fds > 0)
		closep(&channel->fds[--channel->n_fds]);
	free(channel->in.data);
	free(channel->out.data);
	channel_init(channel, -1, 0);
}

static int
make_room(struct channel_bytes *bytes, size_t size)
{
	uint8_t *grown;

	if (bytes->start > 0) {
		memmove(bytes->data, bytes->data + bytes->start, bytes->end - bytes->start);
		bytes->end -= bytes->start;
		bytes->start = 0;
	}
	if (bytes->capacity - bytes->end >= size)
		return 0;
	grown = realloc(bytes->data, bytes->end + size);
	if (!grown)
		return -ENOMEM;
	bytes->data = grown;
	bytes->capacity = bytes->end + size;
	return 0;
}

static int
append_message(struct channel_bytes *out, const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	uint32_t length = htole32((uint32_t)size);
	int r = make_room(out, LENGTH_BYTES + size);

	if (r < 0)
		return r;
	memcpy(out->data + out->end, &length, LENGTH_BYTES);
	protobuf_c_message_pack(message, out->data + out->end + LENGTH_BYTES);
	out->end += LENGTH_BYTES + size;
	return 0;
}

static int
send_backlog(struct channel *channel, int fd)
{
	struct channel_bytes *out = &channel->out;
	struct iovec vector = { out->data + out->start, out->end - out->start };
	struct msghdr header = { .msg_iov = &vector, .msg_iovlen = 1 };
	union fd_control control = { 0 };
	ssize_t sent;

	if (fd >= 0) {
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	}
	sent = sendmsg(channel->fd, &header, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (sent < 0)
		return -errno;
	out->start += (size_t)sent;
	return 0;
}

bool
channel_has_backlog(const struct channel *channel)
{
	return channel->out.start < channel->out.end;
}

int
channel_flush(struct channel *channel)
{
	int r = channel_has_backlog(channel) ? send_backlog(channel, -1) : 0;

	return r == -EAGAIN ? 0 : r;
}

int
channel_send(struct channel *channel, const ProtobufCMessage *message, int fd)
{
	int r = channel_flush(channel);

	if (r < 0)
		return r;
	if (channel_has_backlog(channel))
		return -EAGAIN;
	r = append_message(&channel->out, message);
	if (r == 0)
		r = send_backlog(channel, fd);
	if (r < 0)
		channel->out.start = channel->out.end;
	return r;
}

int
channel_queue(struct channel *channel, const ProtobufCMessage *message)
{
	int r = append_message(&channel->out, message);

	return r < 0 ? r : channel_flush(channel);
}

static int
keep_fds(struct channel *channel, struct msghdr *header)
{
	struct cmsghdr *control = CMSG_FIRSTHDR(header);
	int r = header->msg_flags & MSG_CTRUNC ? -ETOOMANYREFS : 0;

	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
		return r;
	/* Padding leaves room for a second descriptor. */
	for (size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
		int fd;

		memcpy(&fd, CMSG_DATA(control) + at, sizeof(fd));
		if (channel->n_fds < CHANNEL_MAX_FDS) {
			channel->fds[channel->n_fds++] = fd;
		} else {
			close(fd);
			r = -ETOOMANYREFS;
		}
	}
	return r;
}

static int
read_more(struct channel *channel, size_t wanted)
{
	struct channel_bytes *in = &channel->in;
	union fd_control control;
	struct iovec vector = { .iov_len = MAX(wanted, READ_BYTES) };
	struct msghdr header = { .msg_iov = &vector,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control) };
	int r = make_room(in, vector.iov_len);
	ssize_t got;

	if (r < 0)
		return r;
	vector.iov_base = in->data + in->end;
	got = recvmsg(channel->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (got <= 0)
		return got == 0 ? -ECONNRESET : -errno;
	in->end += (size_t)got;
	return keep_fds(channel, &header);
}

int
channel_receive(struct channel *channel, const ProtobufCMessageDescriptor *descriptor,
		ProtobufCMessage **out)
{
	struct channel_bytes *in = &channel->in;
	ProtobufCMessage *message;
	uint32_t length = 0;

	for (;;) {
		size_t held = in->end - in->start;
		int r;

		if (held >= LENGTH_BYTES) {
			memcpy(&length, in->data + in->start, LENGTH_BYTES);
			length = le32toh(length);
			if (length > channel->max_message_size)
				return -EMSGSIZE;
			if (held >= LENGTH_BYTES + length)
				break;
		}
		r = read_more(channel, LENGTH_BYTES + length - held);
		if (r < 0)
			return r;
	}

	/* Unpacking can take 44 times a message's size, which max_message_size therefore bounds. */
	message = protobuf_c_message_unpack(descriptor, NULL, length,
					    in->data + in->start + LENGTH_BYTES);
	in->start += LENGTH_BYTES + length;
	if (!message)
		return -EBADMSG;
	*out = message;
	return 0;
}

bool
channel_has_spare_fds(const struct channel *channel)
{
	return channel->n_fds > (size_t)(channel->in.start < channel->in.end);
}

int
channel_take_fd(struct channel *channel)
{
	int fd = channel->fds[0];

	if (channel->n_fds == 0)
		return -1;
	memmove(channel->fds, channel->fds + 1, --channel->n_fds * sizeof(int));
	return fd;
}
