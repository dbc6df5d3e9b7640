#include "daemon/peer_poll.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/usual_length.h"
#include "daemon/clock_watch.h"
#include "daemon/live/live.h"
#include "daemon/own_work.h"
#include "daemon/peer.h"
#include "daemon/producers.h"
#include "daemon/sources/beat.h"

/* A buffer that fills faster than these asks to be drained. */
#define POLL_BUSY_NS (100 * NS_PER_MS)
#define POLL_IDLE_NS NS_PER_S
/* Among more producers, each has left the caches by its next drain, so they take turns. */
#define PRODUCERS_PER_TURN 32
#define TURNS_MAX 8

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

void
peer_on_readable(evutil_socket_t fd, short what, void *data)
{
	struct peer *peer = data;
	struct daemon *daemon = peer->producer.daemon;
	struct drain_start start = start_drain();

	peer_serve(peer);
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
		peers_change_settings(daemon->producers);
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

	if (!daemon->beat_ns || producers->poll_interval_ns < POLL_IDLE_NS ||
	    live_take_objection_to_beat(daemon))
		schedule_poll(producers, MIN(2 * producers->poll_interval_ns, POLL_IDLE_NS));
	else if (producers->peers)
		beat_timer_add(producers->poll, daemon->beat_ns, 0);
}

void
peer_poll_on_timer(evutil_socket_t fd, short what, void *data)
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
		peer_look_for_rendering(peer);
		r = peer_drain(peer);
		if (r >= 0)
			was_busy |= peer->had_events = r > 0;
		if (r >= 0 && producer_is_unsettled(&peer->producer))
			peer_serve(peer);
	}
	end_drain(daemon, start, &producers->usual_poll_ns);
	was_busy |= live_is_busy(daemon);
	if (was_busy)
		schedule_poll(producers, POLL_BUSY_NS);
	else
		slow_down_poll(daemon);
}

void
peer_poll_welcome(struct daemon *daemon)
{
	struct producers *producers = daemon->producers;

	read_clocks(daemon);
	if (!evtimer_pending(producers->poll, NULL))
		schedule_poll(producers, POLL_BUSY_NS);
	else if (daemon->beat_ns)
		poll_as_when_busy(producers);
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
			peer_look_for_rendering(peer);
}
