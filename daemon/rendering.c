#include "daemon/rendering.h"

#include <event2/event.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/producers.h"
#include "daemon/source_hub.h"

/* A frame that takes longer than this is more likely one that an app at rest has left open. */
#define LONGEST_FRAME_NS (2 * NS_PER_S)
/* How far CLOCK_MONOTONIC_COARSE lags at the kernel's lowest tick rate. */
#define COARSE_LAG_NS (10 * NS_PER_MS)
/* The time between two drains of a busy producer. */
#define DRAIN_LAG_NS (100 * NS_PER_MS)

struct rendering {
	struct event *timer;
	bool is_watching; /* the timer is pending, or is being served */
	uint64_t rendered_ns, told_ns;
};

/* Looks again unless every producer has rested for long enough to announce its next frame. */
static void
pass_on(struct daemon *daemon, uint64_t looked_ns)
{
	struct rendering *rendering = daemon->rendering;
	struct timeval period = timeval_from_ns(SOURCE_RENDERING_LAG_NS);
	bool is_wanted = rendering->rendered_ns == rendering->told_ns ||
			 source_hub_note_rendering(daemon, rendering->rendered_ns);

	rendering->told_ns = rendering->rendered_ns;
	rendering->is_watching = is_wanted &&
				 looked_ns < rendering->rendered_ns + SHM_REST_NS + COARSE_LAG_NS &&
				 event_add(rendering->timer, &period) == 0;
}

static void
on_timer(evutil_socket_t fd, short what, void *daemon)
{
	uint64_t now_ns = monotonic_ns();

	producers_look_for_rendering(daemon);
	pass_on(daemon, now_ns);
}

/* For a library that leaves no stamp: its frames are counted as they are drained. */
static uint64_t
time_by_frames(const struct producer *producer, struct rendering_seen *seen, uint64_t now_ns)
{
	uint64_t n_frames = 0;

	FOR_EACH_SLOT (slot, producer->sessions)
		n_frames += producer->feeds[slot]->counts.frames;
	if (n_frames > seen->n_frames)
		seen->at_ns = now_ns;
	seen->n_frames = n_frames;
	return seen->at_ns ? MIN(seen->at_ns + DRAIN_LAG_NS, now_ns) : 0;
}

static uint64_t
time_by_stamp(const struct producer *producer, uint64_t stamp, struct rendering_seen *seen,
	      uint64_t now_ns)
{
	/* The stamp is the producer's word, so it counts once, and as no later than now. */
	if (stamp != seen->stamp) {
		seen->stamp = stamp;
		seen->at_ns = MIN(time_plus(stamp, producer->namespaces.clock_shift_ns), now_ns);
	}
	if (__atomic_load_n(&producer->names.shared->is_in_frame, __ATOMIC_RELAXED))
		return MIN(seen->at_ns + LONGEST_FRAME_NS, now_ns);
	return seen->at_ns;
}

void
rendering_look(const struct producer *producer, struct rendering_seen *seen)
{
	const struct shm_names *shared = producer->names.shared;
	struct daemon *daemon = producer->daemon;
	struct rendering *rendering = daemon->rendering;
	uint64_t stamp = __atomic_load_n(&shared->rendered_ns, __ATOMIC_ACQUIRE);
	uint64_t now_ns = monotonic_ns();
	uint64_t at_ns = stamp ? time_by_stamp(producer, stamp, seen, now_ns)
			       : time_by_frames(producer, seen, now_ns);

	if (at_ns <= rendering->rendered_ns)
		return;
	rendering->rendered_ns = at_ns;
	if (!rendering->is_watching)
		pass_on(daemon, now_ns);
}

int
rendering_start(struct daemon *daemon)
{
	struct rendering *rendering = daemon->rendering = calloc(1, sizeof(*rendering));

	if (rendering)
		rendering->timer = evtimer_new(daemon->events, on_timer, daemon);
	return rendering && rendering->timer ? 0 : -ENOMEM;
}

void
rendering_stop(struct daemon *daemon)
{
	struct rendering *rendering = STEAL(daemon->rendering);

	if (rendering && rendering->timer)
		event_free(rendering->timer);
	free(rendering);
}
