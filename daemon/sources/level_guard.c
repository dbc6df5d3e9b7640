#include "daemon/sources/level_guard.h"

#include <event2/event.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/beat.h"
#include "daemon/sources/open_levels.h"

#define CHECK_PERIOD_NS NS_PER_S

struct level_guard {
	struct source_host inner_host, *host;
	void *source;
	struct open_levels levels;
	struct event *check; /* pending only while there are levels */
	uint64_t scheduled_ns, ended_ns;
};

static void
schedule_check(struct level_guard *guard)
{
	uint64_t beat_ns = guard->host->beat_ns;

	guard->scheduled_ns = monotonic_ns();
	beat_timer_add(guard->check, beat_ns, beat_ns ? 0 : CHECK_PERIOD_NS);
}

static void
on_sample(struct source_host *inner_host, const struct source_sample *sample)
{
	struct level_guard *guard = CONTAINER_OF(inner_host, struct level_guard, inner_host);
	bool had_levels = guard->levels.table != NULL;

	/* What a poll read before it got stuck arrives only when it returns. */
	if (sample->kind == SOURCE_LEVEL && sample->at_ns < guard->ended_ns)
		return;
	open_levels_follow(&guard->levels, sample);
	/* While samples keep coming, the check is put off, and so costs no wake-up. */
	if (guard->levels.table &&
	    (!had_levels || sample->at_ns > guard->scheduled_ns + CHECK_PERIOD_NS / 2))
		schedule_check(guard);
	else if (!guard->levels.table && had_levels)
		event_del(guard->check);
	guard->host->sample(guard->host, sample);
}

static void
on_span(struct source_host *inner_host, const struct source_span *span)
{
	struct source_host *host = CONTAINER_OF(inner_host, struct level_guard, inner_host)->host;

	host->span(host, span);
}

static void
on_check(evutil_socket_t unused, short what, void *handle)
{
	struct level_guard *guard = handle;
	uint64_t now_ns = monotonic_ns();
	struct source_status status;

	polled_source_status(guard->source, &status);
	if (status.available) {
		schedule_check(guard);
		return;
	}
	guard->ended_ns = now_ns;
	open_levels_end(&guard->levels, guard->host, now_ns);
}

void
level_guard_stop(void *handle)
{
	struct level_guard *guard = handle;

	if (guard->source)
		polled_source_stop(guard->source);
	open_levels_clear(&guard->levels);
	if (guard->check)
		event_free(guard->check);
	free(guard);
}

int
level_guard_start(const struct polled_source_type *type, struct source_host *host, void **handle)
{
	struct level_guard *guard = malloc(sizeof(*guard));
	int r;

	if (!guard)
		return -ENOMEM;
	*guard = (struct level_guard){
		.inner_host = { .events = host->events,
				.period_ns = host->period_ns,
				.beat_ns = host->beat_ns,
				.is_far = host->is_far,
				.daemon_pid = host->daemon_pid,
				.sample = on_sample,
				.span = host->span ? on_span : NULL },
		.host = host,
		.check = evtimer_new(host->events, on_check, guard),
	};
	r = guard->check ? polled_source_start(type, &guard->inner_host, &guard->source) : -ENOMEM;
	if (r < 0)
		level_guard_stop(guard);
	else
		*handle = guard;
	return r;
}

void
level_guard_status(void *handle, struct source_status *status)
{
	polled_source_status(((struct level_guard *)handle)->source, status);
}

void
level_guard_wake(void *handle)
{
	struct level_guard *guard = handle;

	if (guard->levels.table && guard->inner_host.beat_ns != guard->host->beat_ns)
		schedule_check(guard);
	guard->inner_host.period_ns = guard->host->period_ns;
	guard->inner_host.beat_ns = guard->host->beat_ns;
	polled_source_wake(guard->source);
}

void
level_guard_collect(void *handle)
{
	polled_source_collect(((struct level_guard *)handle)->source);
}
