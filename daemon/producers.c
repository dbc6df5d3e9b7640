#include "daemon/producers.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/usual_length.h"
#include "daemon/listener.h"
#include "daemon/own_work.h"
#include "daemon/peer.h"
#include "daemon/peer_poll.h"
#include "ipc/sockets.h"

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
	if (connection_init(&peer->connection, daemon, fd, PEER_MESSAGE_MAX_BYTES, peer_on_readable,
			    peer) < 0) {
		peer_free(peer);
		return;
	}
	if (quota_join(&producers->quotas, credentials, &peer->quota, &problem) < 0) {
		peer_reject(peer, &problem);
		return;
	}
	peer_poll_welcome(daemon);
	/* The app is waiting for its settings, and its greeting is usually here already. */
	peer_serve(peer);
	if (boottime_ns() - began_ns >= NOTABLE_LENGTH_NS)
		own_work_note(daemon, "letting an app join", began_ns, boottime_ns());
}

int
producers_start(struct daemon *daemon, struct problem *problem)
{
	struct producers *producers = daemon->producers = calloc(1, sizeof(*producers));

	if (!producers ||
	    !(producers->poll = evtimer_new(daemon->events, peer_poll_on_timer, daemon)))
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
		if (peer_serve(peer) >= 0 && peer_drain(peer) >= 0)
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
producers_add_session(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		if (peer->has_greeted)
			producer_join_session(&peer->producer, session);
	peers_change_settings(daemon->producers);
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
	peers_change_settings(daemon->producers);
}

void
producers_change_categories(struct daemon *daemon, struct session *session)
{
	struct peer *peer;

	DL_FOREACH (daemon->producers->peers, peer)
		producer_change_categories(&peer->producer, session);
	peers_change_settings(daemon->producers);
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
