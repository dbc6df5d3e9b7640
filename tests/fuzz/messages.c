/*
 * Bytes on each of judderd's sockets, and on the helper's in both directions. A small letter sends
 * its operand with the right length before it, and a capital as it is.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "daemon/helper/protocol.h"
#include "daemon/helper/relay.h"
#include "daemon/session.h"
#include "ipc/sockets.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/peer.h"
#include "tests/fuzz/rig/scratch.h"

#define N_PEERS 8

static const char *const socket_names[] = { PRODUCER_SOCKET, CONTROL_SOCKET, UPLINK_SOCKET };

static struct world {
	struct daemon *daemon;
	struct rig_peer peers[N_PEERS];
	bool has_heard_helper;
	int helper_listener_fd, link_fds[2]; /* the helper's ends of judderd's links */
	struct relays relays;
	int relay_fd; /* judderd's end of the real helper's */
} world;

static int
descriptor_of_kind(uint8_t kind)
{
	switch (kind) {
	case 'n':
		return rig_names_new();
	case 'b':
		return rig_buffer_new();
	case 'u':
		return memfd_create("unsealed", MFD_CLOEXEC);
	case 'd':
		return open(world.daemon->runtime_dir, O_RDONLY | O_CLOEXEC);
	default:
		return -1;
	}
}

/* A byte that picks the client, and with it the socket; one for a descriptor; and the rest. */
static void
send_as_client(struct operand operand, bool adds_length)
{
	size_t index = take_byte(&operand) % N_PEERS;
	autoclose int fd = descriptor_of_kind(take_byte(&operand));

	rig_peer_connect(&world.peers[index], world.daemon,
			 socket_names[index % ARRAY_SIZE(socket_names)]);
	rig_peer_send_bytes(&world.peers[index], operand, adds_length, fd);
}

static void
send_message(struct operand operand)
{
	send_as_client(operand, true);
}

static void
send_unframed(struct operand operand)
{
	send_as_client(operand, false);
}

static void
hang_up(struct operand operand)
{
	rig_peer_hang_up(&world.peers[take_byte(&operand) % N_PEERS]);
	rig_settle();
}

/* A byte that picks the link, and the rest. With no more than that, the helper hangs up. */
static void
send_as_helper(struct operand operand, bool adds_length)
{
	int *fd = &world.link_fds[take_byte(&operand) % ARRAY_SIZE(world.link_fds)];
	uint64_t length = sizeof(length) + operand_size(operand);

	if (*fd < 0)
		*fd = accept4(world.helper_listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (operand_size(operand) == 0 ||
	    send(*fd, &length, adds_length ? sizeof(length) : 0, MSG_NOSIGNAL) < 0 ||
	    send(*fd, operand.at, operand_size(operand), MSG_NOSIGNAL) < 0)
		closep(fd);
	world.has_heard_helper = true;
	rig_settle();
}

static void
send_record(struct operand operand)
{
	send_as_helper(operand, true);
}

static void
send_unframed_record(struct operand operand)
{
	send_as_helper(operand, false);
}

/* The helper shares the daemon's event loop here. What it sends back must decode. */
static void
send_to_helper(struct operand operand)
{
	static char bytes[4 * HELPER_RECORD_MAX];
	struct helper_record record;
	ssize_t got, size;
	int fds[2];

	if (world.relay_fd < 0) {
		REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) ==
			0);
		world.relay_fd = fds[0];
		relays_add(&world.relays, fds[1]);
	}
	send(world.relay_fd, operand.at, operand_size(operand), MSG_NOSIGNAL);
	rig_settle();
	got = recv(world.relay_fd, bytes, sizeof(bytes), 0);
	for (ssize_t at = 0; at < got && got < (ssize_t)sizeof(bytes); at += size) {
		size = helper_record_decode(bytes + at, (size_t)(got - at), &record);
		REQUIRE(size > 0);
	}
	if (!world.relays.list || got == (ssize_t)sizeof(bytes))
		closep(&world.relay_fd);
}

static int
listen_as_helper(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	REQUIRE(socket_address_of(scratch_path(RIG_HELPER_SOCKET).text, &address) == 0);
	REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 4) == 0);
	return fd;
}

/* Whatever was said to it, the daemon still answers, and what it took still exports. */
static void
check_daemon(void)
{
	struct session *session = session_find(world.daemon, SESSION_DEFAULT_NAME);
	struct rig_peer peer = { 0 };

	rig_peer_connect(&peer, world.daemon, CONTROL_SOCKET);
	rig_peer_ask_for_everything(&peer);
	rig_peer_hang_up(&peer);
	if (world.has_heard_helper && session && !session->is_stream)
		rig_check_snapshot(session, 0);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig_configure("[daemon]\nmin_free_space = 0\n"
		      "[session default]\nbuffer = 64K\n"
		      "[trigger named]\nafter = 1s\n"
		      "[trigger hot]\nwhen = counter \"GPU temperature\" > 90 for 1s\n",
		      true);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct step_kind steps[] = {
		{ 'm', send_message },
		{ 'M', send_unframed },
		{ 'x', hang_up },
		{ 'h', send_record },
		{ 'H', send_unframed_record },
		{ 'Q', send_to_helper },
		{ 't', rig_pass_time },
		{ 0 },
	};

	scratch_begin();
	world = (struct world){ .helper_listener_fd = listen_as_helper(),
				.link_fds = { -1, -1 },
				.relay_fd = -1 };
	world.daemon = rig_start();
	world.relays.events = world.daemon->events;
	script_run(data, size, steps);
	check_daemon();
	for (size_t i = 0; i < N_PEERS; i++)
		rig_peer_hang_up(&world.peers[i]);
	relays_clear(&world.relays);
	rig_stop();
	closep(&world.relay_fd);
	closep(&world.link_fds[0]);
	closep(&world.link_fds[1]);
	closep(&world.helper_listener_fd);
	scratch_end();
	return 0;
}
