#include "daemon/producers.h"

#include <event2/event.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/usual_length.h"
#include "daemon/brief_close.h"
#include "daemon/clock_watch.h"
#include "daemon/connection.h"
#include "daemon/heap.h"
#include "daemon/listener.h"
#include "daemon/live/live.h"
#include "daemon/own_work.h"
#include "daemon/producer.h"
#include "daemon/quota.h"
#include "daemon/rendering.h"
#include "daemon/sources/beat.h"
#include "ipc/producer.pb-c.h"
#include "ipc/sockets.h"

#define MESSAGE_MAX_BYTES 1024
/* For fairness: each message may ask for a drain, and a flood asks again as soon as one is done. */
#define TURN_NS (2 * NS_PER_MS)
/* A few ms. What is left of a drain waits until the others have been served. */
#define TURN_BYTES (2 * MIB)
/* One that is cut off gets no more turns. */
#define LAST_TURN_BYTES (16 * MIB)
/* More than a socket can hold. */
#define MESSAGES_PER_COLLECTION 4096
/* A buffer that fills faster than these asks to be drained. */
#define POLL_BUSY_NS (100 * NS_PER_MS)
#define POLL_IDLE_NS NS_PER_S
/* Among more producers, each has left the caches by its next drain, so they take turns. */
#define PRODUCERS_PER_TURN 32
#define TURNS_MAX 8

struct peer {
	struct producer producer;
	struct connection connection;
	struct quota_share quota;
	struct rendering_seen rendering;
	bool has_greeted;
	/* A collection ends with one drain of everything, which meets the requests before it. */
	bool is_being_collected, is_owed_flush;
	uint64_t flush_number;
	uint64_t serial_sent, serial_applied;
	uint64_t heard_ns; /* its latest message */
	unsigned turn;
	bool had_events; /* at its latest poll */
	struct peer *prev, *next;
};

struct producers {
	struct listener *listener;
	struct peer *peers;
	struct quotas quotas;
	uint64_t settings_serial, n_rejected;
	struct event *poll;
	uint64_t poll_interval_ns, usual_poll_ns, usual_read_ns;
	bool expects_more;
	unsigned n_peers, n_connections, n_polls;
};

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

static void
settings_changed(struct producers *producers)
{
	struct peer *peer;

	producers->settings_serial++;
	DL_FOREACH (producers->peers, peer)
		send_settings_if_due(peer);
}

static void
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

/* What its sound buffers hold is kept. */
static void
reject(struct peer *peer, struct problem *problem)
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
				   MESSAGE_MAX_BYTES);
	if (error == -EBADMSG)
		return problem_set(problem, error, "it sent a malformed message");
	if (error == -ETOOMANYREFS)
		return problem_set(problem, error, "it sent more descriptors than could be taken");
	return problem_set(problem, error, "its socket failed: %s", strerror(-error));
}

static void
look_for_rendering(struct peer *peer)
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
		look_for_rendering(peer);
	}
	return 1;
}

/* These three may free the peer, and then return a negative number. */

static int
drain(struct peer *peer)
{
	struct problem problem;
	int r = drain_and_answer(peer, &problem);

	if (r < 0 || charge(peer, &problem) < 0) {
		reject(peer, &problem);
		return -1;
	}
	if (producer_is_draining(&peer->producer))
		connection_read_later(&peer->connection);
	return r;
}

static int
see_off(struct peer *peer)
{
	if (drain(peer) < 0)
		return -1;
	/* Its next read will find the hang-up again. */
	if (producer_is_draining(&peer->producer))
		return 1;
	live_note_hang_up(&peer->producer);
	peer_free(peer);
	return -1;
}

static int
serve(struct peer *peer)
{
	uint64_t started_ns = boottime_ns();
	struct problem problem;
	int r;

	if (producer_is_draining(&peer->producer) && drain(peer) < 0)
		return -1;
	r = read_messages(peer, started_ns, &problem);
	if (r == -ECONNRESET)
		return see_off(peer);
	if (r == 0)
		r = producer_settle(&peer->producer, started_ns, turn_bytes(peer), &problem);
	if (r < 0)
		reject(peer, &problem);
	else if (r > 0 || producer_is_draining(&peer->producer))
		connection_read_later(&peer->connection);
	return r;
}

static void
schedule_poll(struct producers *producers, uint64_t interval_ns)
{
	struct timeval interval = timeval_from_ns(interval_ns);

	producers->poll_interval_ns = interval_ns;
	if (producers->peers)
		event_add(producers->poll, &interval);
	else
		event_del(producers->poll);
}

static void
poll_as_when_busy(struct producers *producers)
{
	if (producers->poll_interval_ns > POLL_BUSY_NS)
		schedule_poll(producers, POLL_BUSY_NS);
}

struct drain_start {
	uint64_t at_ns, cpu_ns;
};

static struct drain_start
start_drain(void)
{
	return (struct drain_start){ boottime_ns(), clock_ns(CLOCK_THREAD_CPUTIME_ID) };
}

/* By CPU time, since a drain that waits for a core takes nothing from an app. */
static void
end_drain(struct daemon *daemon, struct drain_start start, uint64_t *usual_ns)
{
	if (length_is_unusual(usual_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start.cpu_ns))
		own_work_note(daemon, "draining apps' buffers", start.at_ns, boottime_ns());
}

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	struct peer *peer = data;
	struct daemon *daemon = peer->producer.daemon;
	struct drain_start start = start_drain();

	serve(peer);
	end_drain(daemon, start, &daemon->producers->usual_read_ns);
	/* A message announces the first frame after a rest, which a trigger must see as soon as
	 * any. */
	if (daemon->beat_ns || live_wants_frames(daemon))
		poll_as_when_busy(daemon->producers);
}

static void
read_clocks(struct daemon *daemon)
{
	clock_watch_read(daemon);
	if (clock_watch_check_counter(daemon))
		settings_changed(daemon->producers);
}

/* 1 if the polls are slow already, or if a trigger or a stream may be waiting for any event. */
static unsigned
count_turns(const struct daemon *daemon)
{
	if (daemon->producers->poll_interval_ns > POLL_BUSY_NS || live_wants_any_event(daemon))
		return 1;
	FOR_EACH_SLOT (slot, daemon->recording)
		if (daemon->sessions[slot]->is_stream)
			return 1;
	return MIN(1 + daemon->producers->n_peers / PRODUCERS_PER_TURN, TURNS_MAX);
}

/* A first frame comes with a message, and so do a trigger and a buffer that is filling. */
static bool
can_wait(const struct peer *peer, uint64_t now_ns)
{
	return !peer->rendering.at_ns && now_ns > peer->heard_ns + POLL_IDLE_NS;
}

/* While judderd is idle, a poll that is at its slowest goes on to the beat. */
static void
slow_down_poll(struct daemon *daemon)
{
	struct producers *producers = daemon->producers;

	if (!daemon->beat_ns || producers->poll_interval_ns < POLL_IDLE_NS)
		schedule_poll(producers, MIN(2 * producers->poll_interval_ns, POLL_IDLE_NS));
	else if (producers->peers)
		beat_timer_add(producers->poll, daemon->beat_ns, 0);
}

static void
on_poll(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;
	struct producers *producers = daemon->producers;
	struct peer *peer, *next;
	bool was_busy = producers->expects_more;
	struct drain_start start = start_drain();
	unsigned n_turns = count_turns(daemon);

	producers->expects_more = false;
	producers->n_polls++;
	read_clocks(daemon);
	DL_FOREACH_SAFE (producers->peers, peer, next) {
		int r;

		if ((peer->turn + producers->n_polls) % n_turns && can_wait(peer, start.at_ns)) {
			was_busy |= peer->had_events;
			continue;
		}
		look_for_rendering(peer);
		r = drain(peer);
		if (r >= 0)
			was_busy |= peer->had_events = r > 0;
		if (r >= 0 && producer_is_unsettled(&peer->producer))
			serve(peer);
	}
	end_drain(daemon, start, &producers->usual_poll_ns);
	was_busy |= live_is_busy(daemon);
	if (was_busy)
		schedule_poll(producers, POLL_BUSY_NS);
	else
		slow_down_poll(daemon);
}

static void
on_connection(struct daemon *daemon, int fd, const struct ucred *credentials)
{
	struct producers *producers = daemon->producers;
	struct peer *peer = calloc(1, sizeof(*peer));
	uint64_t began_ns = boottime_ns();
	struct problem problem;

	if (!peer) {
		close(fd);
		return;
	}
	peer->producer.daemon = daemon;
	peer->turn = producers->n_connections++;
	peer->producer.drained_ns = boottime_ns();
	peer->producer.identity =
		(struct producer_identity){ credentials->pid, credentials->uid, "?" };
	DL_APPEND(producers->peers, peer);
	producers->n_peers++;
	if (connection_init(&peer->connection, daemon, fd, MESSAGE_MAX_BYTES, on_readable, peer) <
	    0) {
		peer_free(peer);
		return;
	}
	if (quota_join(&producers->quotas, credentials, &peer->quota, &problem) < 0) {
		reject(peer, &problem);
		return;
	}
	read_clocks(daemon);
	if (!evtimer_pending(producers->poll, NULL))
		schedule_poll(producers, POLL_BUSY_NS);
	else if (daemon->beat_ns)
		poll_as_when_busy(producers);
	/* The app is waiting for its settings, and its greeting is usually here already. */
	serve(peer);
	if (boottime_ns() - began_ns >= NOTABLE_LENGTH_NS)
		own_work_note(daemon, "letting an app join", began_ns, boottime_ns());
}

int
producers_start(struct daemon *daemon, struct problem *problem)
{
	struct producers *producers = daemon->producers = calloc(1, sizeof(*producers));

	if (!producers || !(producers->poll = evtimer_new(daemon->events, on_poll, daemon)))
		return problem_set(problem, -ENOMEM, "out of memory");
	producers->settings_serial = 1;
	quotas_init(&producers->quotas);
	return listener_new(daemon, PRODUCER_SOCKET, 0666, (gid_t)-1, on_connection,
			    &producers->listener, problem);
}

void
producers_stop(struct daemon *daemon)
{
	struct producers *producers = daemon->producers;
	struct peer *peer, *next;

	if (!producers)
		return;
	listener_free(producers->listener);
	DL_FOREACH_SAFE (producers->peers, peer, next)
		peer_free(peer);
	if (producers->poll)
		event_free(producers->poll);
	free(STEAL(daemon->producers));
}

void
producers_collect(struct daemon *daemon)
{
	struct peer *peer, *next;

	listener_accept_waiting(daemon->producers->listener);
	DL_FOREACH_SAFE (daemon->producers->peers, peer, next) {
		peer->is_being_collected = true;
		if (serve(peer) >= 0 && drain(peer) >= 0)
			peer->is_being_collected = false;
	}
}

void
producers_prepare_snapshot(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	producers_collect(daemon);
	DL_FOREACH (daemon->producers->peers, peer)
		producer_prepare_snapshot(&peer->producer, session);
}

void
producers_expect_more(struct daemon *daemon)
{
	daemon->producers->expects_more = true;
	poll_as_when_busy(daemon->producers);
}

void
producers_follow_beat(struct daemon *daemon)
{
	if (!daemon->beat_ns)
		poll_as_when_busy(daemon->producers);
}

void
producers_look_for_rendering(struct daemon *daemon)
{
	uint64_t now_ns = boottime_ns();
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		if (!can_wait(peer, now_ns))
			look_for_rendering(peer);
}

void
producers_add_session(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		if (peer->has_greeted)
			producer_join_session(&peer->producer, session);
	settings_changed(daemon->producers);
}

void
producers_remove_session(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer) {
		if (session->is_stream)
			producer_prepare_snapshot(&peer->producer, session);
		producer_leave_session(&peer->producer, session);
	}
	settings_changed(daemon->producers);
}

void
producers_change_categories(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		producer_change_categories(&peer->producer, session);
	settings_changed(daemon->producers);
}

bool
producers_have_switched(const struct daemon *daemon)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		if (peer->has_greeted && peer->serial_applied != daemon->producers->settings_serial)
			return false;
	return true;
}

size_t
producers_count(const struct daemon *daemon)
{
	struct peer *peer;
	size_t count = 0;

	DL_FOREACH (daemon->producers->peers, peer)
		count += peer->has_greeted;
	return count;
}

uint64_t
producers_count_rejected(const struct daemon *daemon)
{
	return daemon->producers->n_rejected;
}
