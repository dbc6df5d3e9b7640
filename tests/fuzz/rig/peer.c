#include "tests/fuzz/rig/peer.h"

#include <endian.h>
#include <event2/event.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "ipc/control_client.h"
#include "ipc/producer.pb-c.h"
#include "ipc/sockets.h"
#include "ipc/telemetry_text.h"
#include "tests/fuzz/fuzz.h"

static void
close_trace(struct rig_peer *peer)
{
	int fd;

	if (!peer->trace)
		return;
	fd = event_get_fd(peer->trace);
	event_free(STEAL(peer->trace));
	close(fd);
}

void
rig_peer_hang_up(struct rig_peer *peer)
{
	close_trace(peer);
	if (!peer->readable)
		return;
	event_free(STEAL(peer->readable));
	channel_deinit(&peer->channel);
}

static void
on_trace(evutil_socket_t fd, short what, void *peer)
{
	char bytes[4096];

	if (read(fd, bytes, sizeof(bytes)) == 0)
		close_trace(peer);
}

static void
check_telemetry(const Control__Telemetry *telemetry)
{
	autofree char *text = NULL;
	size_t size;
	autofclose FILE *out = open_memstream(&text, &size);

	REQUIRE(out && telemetry_write_text(out, telemetry, TELEMETRY_OPENMETRICS) == 0);
}

static void
take_reply(struct rig_peer *peer, const Control__Reply *reply)
{
	int fd = channel_take_fd(&peer->channel);

	REQUIRE(reply->version == PROTOCOL_VERSION && (!reply->error || reply->error[0]));
	*(reply->error ? &peer->n_errors : &peer->n_answers) += 1;
	if (reply->telemetry)
		check_telemetry(reply->telemetry);
	if (fd < 0)
		return;
	close_trace(peer);
	peer->trace =
		event_new(event_get_base(peer->readable), fd, EV_READ | EV_PERSIST, on_trace, peer);
	REQUIRE(peer->trace && event_add(peer->trace, NULL) == 0);
}

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	struct rig_peer *peer = data;
	ProtobufCMessage *message;
	int r;

	while ((r = channel_receive(&peer->channel, peer->reply_type, &message)) == 0) {
		if (peer->reply_type == &control__reply__descriptor)
			take_reply(peer, (Control__Reply *)message);
		protobuf_c_message_free_unpacked(message, NULL);
	}
	REQUIRE(r == -EAGAIN || r == -ECONNRESET);
	if (r == -ECONNRESET)
		rig_peer_hang_up(peer);
}

void
rig_peer_connect(struct rig_peer *peer, struct daemon *daemon, const char *socket_name)
{
	if (peer->readable)
		return;
	REQUIRE(control_connect_to(&peer->channel, daemon->runtime_dir, socket_name) == 0);
	peer->reply_type = strcmp(socket_name, PRODUCER_SOCKET) == 0
				   ? &producer__to_producer__descriptor
				   : &control__reply__descriptor;
	peer->readable = event_new(daemon->events, peer->channel.fd, EV_READ | EV_PERSIST,
				   on_readable, peer);
	REQUIRE(peer->readable && event_add(peer->readable, NULL) == 0);
}

void
rig_peer_send(struct rig_peer *peer, const ProtobufCMessage *message, int fd)
{
	if (peer->readable)
		channel_send(&peer->channel, message, fd);
	rig_settle();
}

void
rig_peer_send_bytes(struct rig_peer *peer, struct operand bytes, bool adds_length, int fd)
{
	uint32_t length = htole32((uint32_t)operand_size(bytes));
	struct iovec parts[] = { { &length, adds_length ? sizeof(length) : 0 },
				 { (void *)bytes.at, operand_size(bytes) } };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = { 0 } };
	struct msghdr header = { .msg_iov = parts,
				 .msg_iovlen = ARRAY_SIZE(parts),
				 .msg_control = &control,
				 .msg_controllen = fd >= 0 ? sizeof(control) : 0 };

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	sendmsg(peer->channel.fd, &header, MSG_NOSIGNAL);
	rig_settle();
}

void
rig_peer_ask_for_everything(struct rig_peer *peer)
{
	Control__GetStatus status = CONTROL__GET_STATUS__INIT;
	Control__GetTop top = CONTROL__GET_TOP__INIT;
	Control__GetTelemetry telemetry = CONTROL__GET_TELEMETRY__INIT;
	Control__ListIncidents incidents = CONTROL__LIST_INCIDENTS__INIT;
	Control__Request requests[] = {
		{ .command_case = CONTROL__REQUEST__COMMAND_STATUS, .status = &status },
		{ .command_case = CONTROL__REQUEST__COMMAND_TOP, .top = &top },
		{ .command_case = CONTROL__REQUEST__COMMAND_TELEMETRY, .telemetry = &telemetry },
		{ .command_case = CONTROL__REQUEST__COMMAND_INCIDENTS, .incidents = &incidents },
	};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		unsigned n_before = peer->n_answers;

		requests[i].base.descriptor = &control__request__descriptor;
		requests[i].version = PROTOCOL_VERSION;
		peer->n_errors = 0;
		rig_peer_send(peer, &requests[i].base, -1);
		while (peer->n_answers == n_before) {
			REQUIRE(peer->readable && peer->n_errors == 0);
			event_base_loop(event_get_base(peer->readable), EVLOOP_ONCE);
		}
	}
}

static int
memfd_with(const void *header, size_t header_size, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	REQUIRE(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
	REQUIRE(write(fd, header, header_size) == (ssize_t)header_size);
	REQUIRE(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0);
	return fd;
}

int
rig_names_new(void)
{
	const uint32_t header[] = { SHM_NAMES_MAGIC, SHM_VERSION };

	return memfd_with(header, sizeof(header), sizeof(struct shm_names));
}

int
rig_buffer_new(void)
{
	const uint32_t header[] = { SHM_BUFFER_MAGIC, SHM_VERSION, RIG_BUFFER_WORDS };

	return memfd_with(header, sizeof(header), RIG_BUFFER_BYTES);
}
