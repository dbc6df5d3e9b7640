#include "daemon/peer.h"

#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/brief_close.h"
#include "daemon/heap.h"
#include "daemon/live/live.h"
#include "daemon/session.h"
#include "ipc/producer.pb-c.h"
#include "ipc/sockets.h"

/* For fairness: each message may ask for a drain, and a flood asks again as soon as one is done. */
#define TURN_NS (2 * NS_PER_MS)
/* A few ms. What is left of a drain waits until the others have been served. */
#define TURN_BYTES (2 * MIB)
/* One that is cut off gets no more turns. */
#define LAST_TURN_BYTES (16 * MIB)
/* More than a socket can hold. */
#define MESSAGES_PER_COLLECTION 4096

static void
send_message(struct peer *peer, Producer__ToProducer *message)
{
	message->version = PROTOCOL_VERSION;
	connection_send(&peer->connection, &message->base);
}

/* One at a time, so that nothing piles up for a producer that is stopped. */
static void
send_settings_if_due(struct peer *peer)
{
	const struct daemon *daemon = peer->producer.daemon;
	Producer__ToProducer message = PRODUCER__TO_PRODUCER__INIT;
	Producer__Settings settings = PRODUCER__SETTINGS__INIT;
	char *lists[SESSIONS_MAX];

	if (!peer->has_greeted || peer->serial_applied != peer->serial_sent ||
	    peer->serial_sent == daemon->producers->settings_serial)
		return;
	settings.serial = peer->serial_sent = daemon->producers->settings_serial;
	settings.use_cpu_counter = daemon->cpu_counter_is_safe;
	settings.has_max_args = true;
	settings.max_args = RECORD_ARGS_MAX;
	settings.category_lists = lists;
	FOR_EACH_SLOT (slot, daemon->recording)
		lists[settings.n_category_lists++] = daemon->sessions[slot]->config.categories;
	message.body_case = PRODUCER__TO_PRODUCER__BODY_SETTINGS;
	message.settings = &settings;
	send_message(peer, &message);
}

void
peers_change_settings(struct producers *producers)
{
	struct peer *peer;

	producers->settings_serial++;
	DL_FOREACH (producers->peers, peer)
		send_settings_if_due(peer);
}

void
peer_free(struct peer *peer)
{
	struct producers *producers = peer->producer.daemon->producers;

	DL_DELETE(producers->peers, peer);
	producers->n_peers--;
	quota_release(&producers->quotas, &peer->quota);
	producer_deinit(&peer->producer);
	connection_deinit(&peer->connection);
	heap_trim_soon(peer->producer.daemon);
	free(peer);
}

void
peer_reject(struct peer *peer, struct problem *problem)
{
	const struct producer_identity *identity = &peer->producer.identity;
	Producer__ToProducer message = PRODUCER__TO_PRODUCER__INIT;
	struct daemon *daemon = peer->producer.daemon;

	if (log_limit_allows(&daemon->client_log_limit))
		log_warning("disconnected producer '%s' (pid %d, uid %u): %s", identity->name,
			    identity->pid, identity->uid, problem->text);
	daemon->producers->n_rejected++;
	message.body_case = PRODUCER__TO_PRODUCER__BODY_REJECTED;
	message.rejected = problem->text;
	send_message(peer, &message);
	producer_restart_drain(&peer->producer);
	producer_drain(&peer->producer, LAST_TURN_BYTES, problem);
	peer_free(peer);
}

static void
copy_bytes_as_text(char *out, size_t size, ProtobufCBinaryData bytes)
{
	size_t length = MIN(bytes.len, size - 1);

	if (length > 0)
		memcpy(out, bytes.data, length);
	out[length] = '\0';
	text_make_utf8(out, length);
}

static int
greet(struct peer *peer, const Producer__Hello *hello, struct problem *problem)
{
	CLEANUP(brief_closep) int fd = channel_take_fd(&peer->connection.channel);
	struct producer *producer = &peer->producer;
	int r;

	copy_bytes_as_text(producer->identity.name, sizeof(producer->identity.name), hello->name);
	copy_bytes_as_text(producer->state, sizeof(producer->state), hello->state);
	producer->namespaces = namespaces_of(producer->identity.pid, hello);
	producer->identity.pid = producer->namespaces.pid;
	r = name_table_map(&producer->names, fd, problem);
	if (r < 0)
		return r;
	FOR_EACH_SLOT (slot, producer->daemon->recording)
		producer_join_session(producer, producer->daemon->sessions[slot]);
	peer->has_greeted = true;
	send_settings_if_due(peer);
	return 0;
}

static int
add_thread(struct peer *peer, const Producer__AddThread *thread, struct problem *problem)
{
	CLEANUP(brief_closep) int fd = channel_take_fd(&peer->connection.channel);

	return producer_add_thread(&peer->producer, thread->id, thread->tid, fd, problem);
}

static uint64_t
turn_bytes(const struct peer *peer)
{
	return peer->is_being_collected ? UINT64_MAX : TURN_BYTES;
}

static int
drain_and_answer(struct peer *peer, struct problem *problem)
{
	Producer__ToProducer message = PRODUCER__TO_PRODUCER__INIT;
	int r = producer_drain(&peer->producer, turn_bytes(peer), problem);

	if (r < 0 || !peer->is_owed_flush || producer_is_draining(&peer->producer))
		return r;
	peer->is_owed_flush = false;
	message.version = PROTOCOL_VERSION;
	message.body_case = PRODUCER__TO_PRODUCER__BODY_FLUSHED;
	message.flushed = peer->flush_number;
	/* Not queued: a producer that does not read is not waiting for it either. */
	channel_send(&peer->connection.channel, &message.base, -1);
	return r;
}

static int
handle_message(struct peer *peer, const Producer__ToDaemon *message, struct problem *problem)
{
	if (message->version != PROTOCOL_VERSION)
		return problem_set(problem, -EPROTO, "it speaks protocol version %u, and not %d",
				   message->version, PROTOCOL_VERSION);
	if (peer->has_greeted == (message->body_case == PRODUCER__TO_DAEMON__BODY_HELLO))
		return problem_set(problem, -EPROTO, "it must say hello first, and once");

	switch (message->body_case) {
	case PRODUCER__TO_DAEMON__BODY_HELLO:
		return greet(peer, message->hello, problem);
	case PRODUCER__TO_DAEMON__BODY_ADD_THREAD:
		return add_thread(peer, message->add_thread, problem);
	case PRODUCER__TO_DAEMON__BODY_DRAIN:
		if (peer->is_being_collected)
			return 0;
		return producer_drain_thread(&peer->producer, message->drain, TURN_BYTES, problem);
	case PRODUCER__TO_DAEMON__BODY_FLUSH:
		peer->is_owed_flush = true;
		peer->flush_number = message->flush;
		return peer->is_being_collected ? 0 : drain_and_answer(peer, problem);
	case PRODUCER__TO_DAEMON__BODY_APPLIED:
		/* Until the settings have left, no honest producer can have applied them. */
		if (!channel_has_backlog(&peer->connection.channel))
			peer->serial_applied = message->applied;
		send_settings_if_due(peer);
		return 0;
	default:
		return problem_set(problem, -EPROTO, "it sent a message of an unknown kind");
	}
}

static int
charge(struct peer *peer, struct problem *problem)
{
	return quota_charge(&peer->quota, producer_usage(&peer->producer), problem);
}

static int
describe_channel_error(int error, struct problem *problem)
{
	if (error == -EMSGSIZE)
		return problem_set(problem, error, "it sent a message of over %d bytes",
				   PEER_MESSAGE_MAX_BYTES);
	if (error == -EBADMSG)
		return problem_set(problem, error, "it sent a malformed message");
	if (error == -ETOOMANYREFS)
		return problem_set(problem, error, "it sent more descriptors than could be taken");
	return problem_set(problem, error, "its socket failed: %s", strerror(-error));
}

void
peer_look_for_rendering(struct peer *peer)
{
	if (peer->has_greeted)
		rendering_look(&peer->producer, &peer->rendering);
}

static bool
turn_is_over(const struct peer *peer, unsigned n_messages, uint64_t started_ns)
{
	if (peer->is_being_collected)
		return n_messages == MESSAGES_PER_COLLECTION;
	return producer_is_draining(&peer->producer) ||
	       (n_messages > 0 && boottime_ns() - started_ns >= TURN_NS);
}

/* Gives 0 when the socket is quiet, 1 if there may be more, -ECONNRESET, or a problem. */
static int
read_messages(struct peer *peer, uint64_t started_ns, struct problem *problem)
{
	for (unsigned n_messages = 0; !turn_is_over(peer, n_messages, started_ns); n_messages++) {
		ProtobufCMessage *message;
		int r = connection_receive(&peer->connection, &producer__to_daemon__descriptor,
					   &message);

		if (r == -EAGAIN && channel_has_spare_fds(&peer->connection.channel))
			r = -ETOOMANYREFS;
		if (r < 0)
			return r == -EAGAIN ? 0 : describe_channel_error(r, problem);
		peer->heard_ns = started_ns;
		r = handle_message(peer, (Producer__ToDaemon *)message, problem);
		protobuf_c_message_free_unpacked(message, NULL);
		if (r >= 0)
			r = charge(peer, problem);
		if (r < 0)
			return r;
		/* The socket is read before the stamp is loaded. See "Rendering" in ipc/shm.h. */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		peer_look_for_rendering(peer);
	}
	return 1;
}

int
peer_drain(struct peer *peer)
{
	struct problem problem;
	int r = drain_and_answer(peer, &problem);

	if (r < 0 || charge(peer, &problem) < 0) {
		peer_reject(peer, &problem);
		return -1;
	}
	if (producer_is_draining(&peer->producer))
		connection_read_later(&peer->connection);
	return r;
}

static int
see_off(struct peer *peer)
{
	if (peer_drain(peer) < 0)
		return -1;
	/* Its next read will find the hang-up again. */
	if (producer_is_draining(&peer->producer))
		return 1;
	live_note_hang_up(&peer->producer);
	peer_free(peer);
	return -1;
}

int
peer_serve(struct peer *peer)
{
	uint64_t started_ns = boottime_ns();
	struct problem problem;
	int r;

	if (producer_is_draining(&peer->producer) && peer_drain(peer) < 0)
		return -1;
	r = read_messages(peer, started_ns, &problem);
	if (r == -ECONNRESET)
		return see_off(peer);
	if (r == 0)
		r = producer_settle(&peer->producer, started_ns, turn_bytes(peer), &problem);
	if (r < 0)
		peer_reject(peer, &problem);
	else if (r > 0 || producer_is_draining(&peer->producer))
		connection_read_later(&peer->connection);
	return r;
}
