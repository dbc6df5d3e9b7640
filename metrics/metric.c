#include "metrics/metric.h"

#include "base/cleanup.h"

static void
metric_free(struct metric *metric)
{
	free(metric->values.items);
	free(metric->frames.items);
	free(metric);
}

void
metric_set_deinit(struct metric_set *set)
{
	struct metric *metric = set->metrics, *next;

	HASH_CLEAR(hh, set->metrics);
	for (; metric; metric = next) {
		next = metric->hh.next;
		metric_free(metric);
	}
	free(set->frames.items);
	*set = (struct metric_set){ 0 };
}

static struct metric *
find(const struct metric_set *set, const char *name)
{
	struct metric *metric;

	HASH_FIND_STR(set->metrics, name, metric);
	return metric;
}

const struct metric *
metric_find(const struct metric_set *set, const char *name)
{
	return find(set, name);
}

void
metric_remove(struct metric_set *set, const char *name)
{
	struct metric *metric = find(set, name);

	if (!metric)
		return;
	HASH_DEL(set->metrics, metric);
	metric_free(metric);
}

struct metric *
metric_get(struct metric_set *set, const char *name, enum metric_unit unit)
{
	struct metric *metric = find(set, name);
	size_t length;

	if (metric)
		return metric;
	length = strlen(name);
	metric = calloc(1, sizeof(*metric) + length + 1);
	if (metric) {
		metric->unit = unit;
		memcpy(metric->name, name, length + 1);
		HASH_ADD_KEYPTR(hh, set->metrics, metric->name, length, metric);
		if (metric->hh.tbl)
			return metric;
	}
	free(metric);
	set->is_incomplete = true;
	return NULL;
}

struct metric *
metric_get_prefixed(struct metric_set *set, const char *prefix, const char *name)
{
	autofree char *joined = malloc(strlen(prefix) + strlen(name) + 1);

	if (!joined)
		return NULL;
	stpcpy(stpcpy(joined, prefix), name);
	return metric_get(set, joined, METRIC_MS);
}

void
metric_add(struct metric_set *set, const char *name, enum metric_unit unit, double value)
{
	metric_append(set, metric_get(set, name, unit), value);
}

uint32_t
metric_set_add_frame(struct metric_set *set, struct frame_row frame)
{
	set->is_incomplete |= ARRAY_APPEND(&set->frames, frame) < 0;
	return (uint32_t)set->frames.count - 1;
}

void
metric_append_to_frame(struct metric_set *set, struct metric *metric, uint32_t frame, double ms)
{
	if (metric && metric->frames.count > 0 &&
	    metric->frames.items[metric->frames.count - 1] == frame)
		return;
	metric_append(set, metric, ms);
	set->is_incomplete |= !metric || ARRAY_APPEND(&metric->frames, frame) < 0;
}

void
metric_add_to_frame(struct metric_set *set, const char *name, uint32_t frame, double ms)
{
	metric_append_to_frame(set, metric_get(set, name, METRIC_MS), frame, ms);
}

const char *
metric_unit_name(enum metric_unit unit)
{
	static const char *const names[] = {
		[METRIC_MS] = "ms",
		[METRIC_COUNT] = "count",
		[METRIC_FPS] = "fps",
	};

	return names[unit];
}

const char *
frame_outcome_name(enum frame_outcome outcome)
{
	static const char *const names[] = {
		[FRAME_UNKNOWN] = "",
		[FRAME_DRAWN] = "drawn",
		[FRAME_DELAYED] = "delayed",
		[FRAME_DROPPED] = "dropped",
		[FRAME_SUPERSEDED] = "superseded",
	};

	return names[outcome];
}
