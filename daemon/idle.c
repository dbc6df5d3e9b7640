#include "daemon/idle.h"

#include "base/cleanup.h"
#include "daemon/producers.h"
#include "daemon/source_hub.h"
#include "daemon/sources/beat.h"
#include "daemon/sources/gpu_rest.h"

/* Outlasts the time between two readings of the slower sensors, and a trigger's usual `after`. */
#define LINGER_NS (3 * NS_PER_S)

struct idle {
	struct event *timer;
	uint64_t active_ns, gpu_busy_ns;
};

/* 0 if somebody wants every sample. */
static uint64_t
allowed_beat_ns(const struct daemon *daemon)
{
	uint64_t beat_ns = daemon->recording ? UINT64_MAX : IDLE_PERIOD_DEFAULT_NS;

	FOR_EACH_SLOT (slot, daemon->recording)
		beat_ns = MIN(beat_ns, daemon->sessions[slot]->config.idle_period_ns);
	return daemon->n_top_watchers > 0 ? 0 : beat_ns;
}

/* Steady work must not pass for idleness between two samples. */
static uint64_t
linger_ns(const struct daemon *daemon)
{
	uint64_t ns = LINGER_NS;

	FOR_EACH_SLOT (slot, daemon->recording)
		ns = MAX(ns, 2 * daemon->sessions[slot]->config.sample_period_ns);
	return ns;
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;
	struct idle *idle = daemon->idle;
	uint64_t beat_ns = allowed_beat_ns(daemon), now_ns = monotonic_ns(), idle_from_ns;

	idle->gpu_busy_ns = gpu_last_busy_of_any_ns();
	idle_from_ns = MAX(idle->active_ns, idle->gpu_busy_ns) + linger_ns(daemon);
	if (beat_ns && now_ns < idle_from_ns) {
		beat_timer_add(idle->timer, 0, idle_from_ns - now_ns);
		beat_ns = 0;
	}
	if (beat_ns == daemon->beat_ns)
		return;
	daemon->beat_ns = beat_ns;
	source_hub_follow_beat(daemon);
	producers_follow_beat(daemon);
}

void
idle_note_activity(struct daemon *daemon, uint64_t at_ns)
{
	if (!daemon->idle)
		return;
	daemon->idle->active_ns = MAX(daemon->idle->active_ns, at_ns);
	if (daemon->beat_ns)
		event_active(daemon->idle->timer, EV_TIMEOUT, 0);
}

/* The news counts from now, as that of a slow sensor is a beat old. */
void
idle_look_at_gpus(struct daemon *daemon)
{
	if (daemon->beat_ns && gpu_last_busy_of_any_ns() > daemon->idle->gpu_busy_ns)
		idle_note_activity(daemon, monotonic_ns());
}

void
idle_reconsider(struct daemon *daemon)
{
	if (!daemon->idle)
		return;
	daemon->idle->active_ns = monotonic_ns();
	event_active(daemon->idle->timer, EV_TIMEOUT, 0);
}

int
idle_start(struct daemon *daemon)
{
	struct idle *idle = daemon->idle = calloc(1, sizeof(*idle));

	if (!idle || !(idle->timer = evtimer_new(daemon->events, on_timer, daemon)))
		return -ENOMEM;
	idle_reconsider(daemon);
	return 0;
}

void
idle_stop(struct daemon *daemon)
{
	struct idle *idle = STEAL(daemon->idle);

	if (idle && idle->timer)
		event_free(idle->timer);
	free(idle);
}
