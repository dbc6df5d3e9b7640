#include "producers/libjudder/link.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/time_namespace.h"
#include "ipc/categories.h"
#include "ipc/channel.h"
#include "ipc/producer.pb-c.h"
#include "ipc/shm.h"
#include "ipc/sockets.h"
#include "producers/libjudder/descriptors.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"
#include "producers/libjudder/watcher.h"

#define MESSAGE_MAX_BYTES 65536
#define FIRST_WAIT_NS (50 * NS_PER_MS)
#define FLUSH_WAIT_NS (500 * NS_PER_MS)
#define UNREAD_THREADS_FEW 4
#define UNREAD_THREADS_BURST 128
#define BURST_NS (250 * NS_PER_MS)
#define RETRY_FIRST_NS (20 * NS_PER_MS)
#define RETRY_SOON_NS (100 * NS_PER_MS)
#define RETRY_LONGEST_NS NS_PER_S
#define RETRY_REJECTED_NS (30 * NS_PER_S)

uint32_t link_epoch = LINK_EPOCH_FIRST;

static struct sockaddr_un address;
static bool has_address, daemon_is_crowded, nobody_listens;
static char state_label[SHM_NAME_MAX + 1];
static uint32_t n_connections;
static _Atomic unsigned max_args = SHM_ARGS_MAX;
static uint64_t retry_at_ns, retry_interval_ns;

static struct {
	uint32_t number; /* 0: not connected */
	struct channel channel;
	struct fd_identity identity;
	Producer__ToProducer *settings;
	bool assumes_defaults;
	bool is_daemon_outside; /* our pid namespace */
	bool uses_cpu_counter;
	uint64_t flushes_asked, flushes_done, flush_given_up;
	/* Since the daemon was last seen to read: */
	unsigned n_threads_added;
	uint64_t unread_since_ns;
	int unread_bytes;
} connection;

static bool
category_is_on(const char *category)
{
	if (!connection.number || category_is_always_on(category))
		return connection.number != 0;
	if (!connection.settings)
		return connection.assumes_defaults && category_list_matches("*", category);
	for (size_t i = 0; i < connection.settings->settings->n_category_lists; i++)
		if (category_list_matches(connection.settings->settings->category_lists[i],
					  category))
			return true;
	return false;
}

static void
next_epoch(void)
{
	__atomic_store_n(&link_epoch, link_epoch == UINT32_MAX ? LINK_EPOCH_FIRST : link_epoch + 1,
			 __ATOMIC_RELAXED);
}

static void
schedule_retry(void)
{
	retry_interval_ns = MIN(MAX(2 * retry_interval_ns, RETRY_FIRST_NS), RETRY_LONGEST_NS);
	retry_at_ns = monotonic_ns() + retry_interval_ns;
}

static void
disconnect(void)
{
	if (!connection.number)
		return;
	if (!fd_is_still_ours(connection.channel.fd, connection.identity))
		connection.channel.fd = -1;
	channel_deinit(&connection.channel);
	if (connection.settings)
		producer__to_producer__free_unpacked(connection.settings, NULL);
	memset(&connection, 0, sizeof(connection));
	max_args = SHM_ARGS_MAX;
	names_set_switches(category_is_on);
	names_unshare();
	next_epoch();
	library_wake_all();
}

static bool
is_connected(void)
{
	if (connection.number && !fd_is_still_ours(connection.channel.fd, connection.identity)) {
		disconnect();
		/* It is asleep on a socket that we can no longer reach. */
		watcher_stop();
	}
	return connection.number != 0;
}

/* A failure needs no more than reporting: the watcher sees the daemon hang up. */
static int
send_message(Producer__ToDaemon *message, int fd)
{
	message->version = PROTOCOL_VERSION;
	return is_connected() ? channel_send(&connection.channel, &message->base, fd) : -ENOTCONN;
}

static ProtobufCBinaryData
bytes_of(char *text)
{
	return (ProtobufCBinaryData){ text_cut_length(text, SHM_NAME_MAX), (uint8_t *)text };
}

static int
say_hello(void)
{
	Producer__ToDaemon message = PRODUCER__TO_DAEMON__INIT;
	Producer__Hello hello = PRODUCER__HELLO__INIT;
	autoclose int names_fd = names_share();
	struct clock_offsets offsets = { 0 };

	if (names_fd < 0)
		return names_fd;
	hello.name = bytes_of(program_invocation_short_name);
	hello.pid = getpid();
	hello.has_monotonic_offset_ns = clock_offsets_read(0, &offsets);
	hello.monotonic_offset_ns = offsets.monotonic_ns;
	hello.has_state = true;
	hello.state = bytes_of(state_label);
	message.body_case = PRODUCER__TO_DAEMON__BODY_HELLO;
	message.hello = &hello;
	return send_message(&message, names_fd);
}

static bool
is_peer_outside(int fd)
{
	struct ucred peer = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer.pid == 0;
}

static void
try_to_connect(void)
{
	int fd = has_address ? fd_out_of_the_way(socket_connect(&address)) : -1;

	daemon_is_crowded = fd == -EAGAIN;
	nobody_listens = fd == -ENOENT || fd == -ECONNREFUSED;
	schedule_retry();
	if (fd < 0)
		return;
	channel_init(&connection.channel, fd, MESSAGE_MAX_BYTES);
	connection.identity = fd_identity_of(fd);
	connection.is_daemon_outside = is_peer_outside(fd);
	connection.number = ++n_connections;
	if (say_hello() < 0) {
		disconnect();
		return;
	}
	next_epoch();
	names_set_switches(category_is_on);
}

static bool
may_read_cpu_counter(void)
{
#ifdef CPU_COUNTER_CLOCKSOURCE
	int mode = PR_TSC_ENABLE;

	prctl(PR_GET_TSC, &mode);
	return mode == PR_TSC_ENABLE;
#else
	/* The daemon may have one, as when it runs on the machine that emulates us. */
	return false;
#endif
}

static void
apply_settings(Producer__ToProducer *message)
{
	bool uses_cpu_counter = message->settings->use_cpu_counter && may_read_cpu_counter();
	Producer__ToDaemon answer = PRODUCER__TO_DAEMON__INIT;

	if (connection.settings)
		producer__to_producer__free_unpacked(connection.settings, NULL);
	connection.settings = message;
	max_args = MAX(message->settings->max_args, SHM_ARGS_MAX);
	if (uses_cpu_counter != connection.uses_cpu_counter) {
		connection.uses_cpu_counter = uses_cpu_counter;
		next_epoch();
	}
	names_set_switches(category_is_on);
	retry_interval_ns = 0;

	answer.body_case = PRODUCER__TO_DAEMON__BODY_APPLIED;
	answer.applied = message->settings->serial;
	send_message(&answer, -1);
}

static void
handle_message(Producer__ToProducer *message)
{
	if (message->version != PROTOCOL_VERSION ||
	    message->body_case == PRODUCER__TO_PRODUCER__BODY_REJECTED) {
		disconnect();
		retry_at_ns = monotonic_ns() + RETRY_REJECTED_NS;
	} else if (message->body_case == PRODUCER__TO_PRODUCER__BODY_SETTINGS) {
		apply_settings(message);
		return;
	} else if (message->body_case == PRODUCER__TO_PRODUCER__BODY_FLUSHED) {
		connection.flushes_done = message->flushed;
		library_wake_all();
	}
	producer__to_producer__free_unpacked(message, NULL);
}

int
link_service(void)
{
	if (!is_connected() && monotonic_ns() >= retry_at_ns)
		try_to_connect();
	while (connection.number) {
		ProtobufCMessage *message;
		int r = channel_receive(&connection.channel, &producer__to_producer__descriptor,
					&message);

		if (r == -EAGAIN)
			return connection.channel.fd;
		if (r == 0) {
			handle_message((Producer__ToProducer *)message);
		} else {
			disconnect();
			schedule_retry();
		}
	}
	return -1;
}

void
link_prepare(void)
{
	if (!has_address)
		has_address = socket_address(runtime_dir(), PRODUCER_SOCKET, &address) == 0;
	names_set_switches(category_is_on);
}

int
link_retry_ms(void)
{
	return has_address ? ms_until(retry_at_ns) : -1;
}

/* Not at once, as a watch would delay a short program's exit. */
const char *
link_missing_socket(void)
{
	return nobody_listens && retry_interval_ns == RETRY_LONGEST_NS ? address.sun_path : NULL;
}

void
link_retry_soon(void)
{
	retry_at_ns = monotonic_ns() + RETRY_SOON_NS;
}

void
link_await_settings(void)
{
	uint64_t deadline_ns = monotonic_ns() + FIRST_WAIT_NS;

	while (!connection.number && daemon_is_crowded && monotonic_ns() < deadline_ns) {
		poll(NULL, 0, 1);
		try_to_connect();
	}
	while (connection.number && !connection.settings) {
		struct pollfd readable = { .fd = connection.channel.fd, .events = POLLIN };

		if (monotonic_ns() >= deadline_ns) {
			/* A daemon this busy can still sort the events out later. */
			connection.assumes_defaults = true;
			names_set_switches(category_is_on);
			return;
		}
		poll(&readable, 1, ms_until(deadline_ns));
		link_service();
	}
}

uint32_t
link_connection(void)
{
	return connection.number;
}

unsigned
link_max_args(void)
{
	return max_args;
}

bool
link_uses_cpu_counter(void)
{
	return connection.uses_cpu_counter;
}

static int
count_unread_bytes(void)
{
	int bytes = 0;

	ioctl(connection.channel.fd, SIOCOUTQ, &bytes);
	return bytes;
}

/*
 * Descriptors that wait in a socket count against a limit that all of the user's programs share,
 * and at which their own, such as Wayland's buffers, can no longer be sent. So a daemon that is not
 * reading is sent few.
 */
bool
link_can_add_thread(void)
{
	int unread_bytes;

	if (!is_connected())
		return false;
	unread_bytes = count_unread_bytes();
	if (unread_bytes == 0 || unread_bytes < connection.unread_bytes) {
		connection.n_threads_added = 0;
		connection.unread_bytes = unread_bytes;
	}
	if (connection.n_threads_added == 0)
		connection.unread_since_ns = monotonic_ns();
	if (connection.n_threads_added < UNREAD_THREADS_FEW)
		return true;
	return connection.settings && connection.n_threads_added < UNREAD_THREADS_BURST &&
	       monotonic_ns() - connection.unread_since_ns < BURST_NS;
}

int
link_add_thread(uint32_t id, int memfd)
{
	Producer__ToDaemon message = PRODUCER__TO_DAEMON__INIT;
	Producer__AddThread thread = PRODUCER__ADD_THREAD__INIT;
	int r;

	thread.id = id;
	thread.tid = gettid();
	/* Only where it is needed: a seccomp filter may end an app for so unusual a call. */
	if (connection.is_daemon_outside)
		fcntl(memfd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, thread.tid });
	message.body_case = PRODUCER__TO_DAEMON__BODY_ADD_THREAD;
	message.add_thread = &thread;
	r = send_message(&message, memfd);
	if (r == 0) {
		connection.n_threads_added++;
		connection.unread_bytes = count_unread_bytes();
	}
	return r;
}

void
link_ask_for_drain(uint32_t id)
{
	Producer__ToDaemon message = PRODUCER__TO_DAEMON__INIT;

	message.body_case = PRODUCER__TO_DAEMON__BODY_DRAIN;
	message.drain = id;
	send_message(&message, -1);
}

/* No thread has the id 0. One message is enough, and more would fill a stopped daemon's socket. */
void
link_ask_for_attention(void)
{
	/* The stamp is stored before the socket is looked at. See "Rendering" in ipc/shm.h. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (is_connected() && count_unread_bytes() == 0)
		link_ask_for_drain(0);
}

int
link_flush(void)
{
	Producer__ToDaemon message = PRODUCER__TO_DAEMON__INIT;
	uint64_t deadline_ns = monotonic_ns() + FLUSH_WAIT_NS;
	uint32_t number = connection.number;
	int r;

	/* An app that flushes every frame must not crawl behind a stopped daemon. */
	if (connection.flushes_done < connection.flush_given_up)
		return -ETIMEDOUT;
	message.body_case = PRODUCER__TO_DAEMON__BODY_FLUSH;
	message.flush = connection.flushes_asked + 1;
	r = send_message(&message, -1);
	if (r < 0)
		return r == -EAGAIN ? -ETIMEDOUT : -ENOTCONN;
	connection.flushes_asked++;

	for (bool in_time = true; connection.number == number;
	     in_time = library_wait(deadline_ns)) {
		/* The watcher may have left with its thread while we waited. */
		if (!in_time)
			link_service();
		if (connection.number != number)
			break;
		if (connection.flushes_done >= message.flush)
			return 0;
		if (!in_time) {
			connection.flush_given_up = message.flush;
			return -ETIMEDOUT;
		}
	}
	return -ENOTCONN;
}

void
link_set_state(const char *label)
{
	text_copy(state_label, sizeof(state_label), label);
}

void
link_forget(bool is_torn)
{
	if (is_torn) {
		channel_init(&connection.channel, connection.channel.fd, 0);
		connection.settings = NULL;
		connection.number = 1;
	}
	disconnect();
	has_address = false;
	retry_at_ns = retry_interval_ns = 0;
}
