#include "daemon/sources/level_guard.h"

#include <event2/event.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#define CHECK_PERIOD_S 1

struct level_key {
	int32_t pid;
	char name[256];
};

struct open_level {
	UT_hash_handle hh;
	struct level_key key;
	char process[64], unit[16];
};

struct level_guard {
	struct source_host inner_host, *host;
	void *source;
	struct open_level *levels;
	struct event *check; /* pending only while there are levels */
	uint64_t ended_ns;
};

/* Returns the length of the part that is set. */
static size_t
make_key(struct level_key *key, const struct source_sample *sample)
{
	key->pid = sample->pid;
	text_copy(key->name, sizeof(key->name), sample->name);
	return offsetof(struct level_key, name) + strlen(key->name);
}

static void
add_level(struct level_guard *guard, const struct source_sample *sample)
{
	struct open_level *level = calloc(1, sizeof(*level));
	size_t length;

	if (!level)
		return;
	length = make_key(&level->key, sample);
	text_copy(level->process, sizeof(level->process), sample->process);
	text_copy(level->unit, sizeof(level->unit), sample->unit);
	if (!guard->levels)
		event_add(guard->check, &(struct timeval){ .tv_sec = CHECK_PERIOD_S });
	HASH_ADD(hh, guard->levels, key, length, level);
	if (!level->hh.tbl)
		free(level);
}

static void
remove_level(struct level_guard *guard, struct open_level *level)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
	HASH_DEL(guard->levels, level);
	free(level);
	if (!guard->levels)
		event_del(guard->check);
}

static void
follow_level(struct level_guard *guard, const struct source_sample *sample)
{
	struct open_level *level;
	struct level_key key;
	size_t length = make_key(&key, sample);

	HASH_FIND(hh, guard->levels, &key, length, level);
	if (!level && sample->kind == SOURCE_LEVEL)
		add_level(guard, sample);
	else if (level && sample->kind == SOURCE_GAP)
		remove_level(guard, level);
}

static void
on_sample(struct source_host *inner_host, const struct source_sample *sample)
{
	struct level_guard *guard = CONTAINER_OF(inner_host, struct level_guard, inner_host);

	/* What a poll read before it got stuck arrives only when it returns. */
	if (sample->kind == SOURCE_LEVEL && sample->at_ns < guard->ended_ns)
		return;
	if (sample->kind != SOURCE_INTERVAL)
		follow_level(guard, sample);
	guard->host->sample(guard->host, sample);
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
	/* The host may collect while it takes a sample, and so change the table. */
	while (guard->levels) {
		struct open_level level = *guard->levels;

		remove_level(guard, guard->levels);
		guard->host->sample(guard->host, &(struct source_sample){ .kind = SOURCE_GAP,
									  .pid = level.key.pid,
									  .process = level.process,
									  .name = level.key.name,
									  .unit = level.unit,
									  .at_ns = now_ns });
	}
}

void
level_guard_stop(void *handle)
{
	struct level_guard *guard = handle;
	struct open_level *level, *next;

	if (guard->source)
		polled_source_stop(guard->source);
	HASH_ITER (hh, guard->levels, level, next)
		remove_level(guard, level);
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
				.sample = on_sample },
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
