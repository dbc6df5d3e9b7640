#include "daemon/sources/level_guard.h"

#include <event2/event.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/open_levels.h"

#define CHECK_PERIOD_S 1

struct level_guard {
	struct source_host inner_host, *host;
	void *source;
	struct open_levels levels;
	struct event *check; /* pending only while there are levels */
	uint64_t ended_ns;
};

static void
on_sample(struct source_host *inner_host, const struct source_sample *sample)
{
	struct level_guard *guard = CONTAINER_OF(inner_host, struct level_guard, inner_host);
	bool had_levels = guard->levels.table != NULL;

	/* What a poll read before it got stuck arrives only when it returns. */
	if (sample->kind == SOURCE_LEVEL && sample->at_ns < guard->ended_ns)
		return;
	open_levels_follow(&guard->levels, sample);
	if (guard->levels.table && !had_levels)
		event_add(guard->check, &(struct timeval){ .tv_sec = CHECK_PERIOD_S });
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
	if (status.available)
		return;
	guard->ended_ns = now_ns;
	event_del(guard->check);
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
				.is_far = host->is_far,
				.daemon_pid = host->daemon_pid,
				.sample = on_sample,
				.span = host->span ? on_span : NULL },
		.host = host,
		.check = event_new(host->events, -1, EV_PERSIST, on_check, guard),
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

	guard->inner_host.period_ns = guard->host->period_ns;
	polled_source_wake(guard->source);
}

void
level_guard_collect(void *handle)
{
	polled_source_collect(((struct level_guard *)handle)->source);
}
