/*
 * Apps' counters, as samples for the watches. Unlike a source, an app does not repeat a level, so
 * the latest of each is kept for a watch that is yet to come.
 */
#include <utlist.h>

#include "base/clock.h"
#include "daemon/live/live_private.h"
#include "daemon/sources/source.h"

struct app_level {
	uint64_t at_ns; /* CLOCK_MONOTONIC; 0 if the name has no level */
	double value;
};

struct app_levels {
	const struct producer *producer;
	struct app_level *by_name_id;
	uint32_t count;
	struct app_levels *prev, *next;
};

static struct source_sample
sample_of(const struct producer *producer, enum source_sample_kind kind, const char *name,
	  struct app_level level)
{
	return (struct source_sample){ .kind = kind,
				       .pid = producer->identity.pid,
				       .process = producer->identity.name,
				       .name = name,
				       .value = level.value,
				       .at_ns = level.at_ns };
}

static void
offer(const struct producer *producer, struct source_sample sample)
{
	counter_watches_take(producer->daemon->live,
			     (struct counter_origin){ .producer = producer }, &sample);
}

/* NULL if memory is short. */
static struct app_level *
level_of(struct producer *producer, uint16_t name_id)
{
	uint32_t count = producer->names.capacity;
	struct app_levels *levels = producer->levels;
	struct app_level *grown;

	if (!levels) {
		levels = producer->levels = calloc(1, sizeof(*levels));
		if (!levels)
			return NULL;
		levels->producer = producer;
		DL_APPEND(producer->daemon->live->app_levels, levels);
	}
	if (name_id >= levels->count) {
		grown = reallocarray(levels->by_name_id, count, sizeof(*grown));
		if (!grown)
			return NULL;
		memset(grown + levels->count, 0, (count - levels->count) * sizeof(*grown));
		levels->by_name_id = grown;
		levels->count = count;
	}
	return &levels->by_name_id[name_id];
}

static void
take_level(struct producer *producer, const struct record *record, uint16_t name_id)
{
	const struct timebase *timebase = &producer->daemon->timebase;
	struct app_level level = { timebase_to_monotonic(timebase, record->ts_ns), record->value };
	struct app_level *latest = name_id ? level_of(producer, name_id) : NULL;

	offer(producer, sample_of(producer, SOURCE_LEVEL, record->name, level));
	/* Threads are drained one after another, and not in the order of their events. */
	if (latest && latest->at_ns > level.at_ns)
		offer(producer, sample_of(producer, SOURCE_LEVEL, record->name, *latest));
	else if (latest)
		*latest = level;
}

static void
take_interval(const struct producer *producer, const struct record *record)
{
	const struct timebase *timebase = &producer->daemon->timebase;
	uint64_t end_ns = timebase_to_monotonic(timebase, record->ts_ns + record->duration_ns);
	struct source_sample sample = sample_of(producer, SOURCE_INTERVAL, record->name,
						(struct app_level){ end_ns, record->value });

	sample.since_ns = timebase_to_monotonic(timebase, record->ts_ns);
	offer(producer, sample);
}

void
app_counters_take(struct producer *producer, const struct record *record, uint16_t name_id)
{
	if (record->type == RECORD_LEVEL)
		take_level(producer, record, name_id);
	else if (live_watches(producer->daemon->live, CONDITION_COUNTER))
		take_interval(producer, record);
}

void
app_counters_repeat_levels(struct watch *watch, uint64_t now_ns)
{
	const struct app_levels *levels;

	DL_FOREACH (watch->daemon->live->app_levels, levels) {
		const struct producer *producer = levels->producer;

		for (uint32_t id = 1; id < levels->count; id++) {
			struct app_level level = levels->by_name_id[id];
			struct source_sample sample;

			if (!level.at_ns)
				continue;
			level.at_ns = MAX(level.at_ns, now_ns);
			sample = sample_of(producer, SOURCE_LEVEL,
					   name_text(&producer->names.names[id]), level);
			counter_watch_take(watch, (struct counter_origin){ .producer = producer },
					   &sample);
		}
	}
}

void
app_counters_end_unrecorded(struct producer *producer)
{
	struct app_levels *levels = producer->levels;

	for (uint32_t id = 1; levels && id < levels->count; id++) {
		const struct name *name = name_table_get(&producer->names, id);

		if (!levels->by_name_id[id].at_ns || (name->sessions & producer->sessions))
			continue;
		levels->by_name_id[id].at_ns = 0;
		offer(producer, sample_of(producer, SOURCE_GAP, name_text(name),
					  (struct app_level){ .at_ns = monotonic_ns() }));
	}
}

void
app_counters_forget(struct producer *producer)
{
	struct app_levels *levels = STEAL(producer->levels);
	struct live *live = producer->daemon->live;

	counter_watches_forget(live, (struct counter_origin){ .producer = producer });
	if (!levels)
		return;
	DL_DELETE(live->app_levels, levels);
	free(levels->by_name_id);
	free(levels);
}
