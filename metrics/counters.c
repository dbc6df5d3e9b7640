#include "metrics/counters.h"

#include <inttypes.h>
#include <math.h>

struct counter {
	const struct timeline_event *last; /* sample */
	bool has_held;
	double min, max, avg, weight_ns;
	counter_samples samples;
};

struct period {
	const struct machine *machine;
	int64_t from_ns, to_ns;
	bool keeps_samples, is_incomplete;
};

static void
include(struct counter *counter, double value, double weight_ns)
{
	double share;

	if (!counter->has_held)
		counter->min = counter->max = counter->avg = value;
	counter->has_held = true;
	counter->min = MIN(counter->min, value);
	counter->max = MAX(counter->max, value);
	if (weight_ns == 0)
		return;
	/* A running mean, since a sum of products could overflow. */
	counter->weight_ns += weight_ns;
	share = weight_ns / counter->weight_ns;
	counter->avg = counter->avg * (1 - share) + value * share;
	counter->avg = MIN(MAX(counter->avg, counter->min), counter->max);
}

/* Of the last value. Unless `is_end`, only if that is a change. */
static void
keep_sample(struct counter *counter, struct period *period, int64_t ts_ns, bool is_end)
{
	counter_samples *samples = &counter->samples;
	struct counter_sample sample = { ts_ns, counter->last->value };

	if (period->keeps_samples && (is_end || samples->count == 0 ||
				      samples->items[samples->count - 1].value != sample.value))
		period->is_incomplete |= ARRAY_APPEND(samples, sample) < 0;
}

/* A sample that is replaced at once never held: it is a delta's first, which has no interval. */
static void
hold_until(struct counter *counter, struct period *period, int64_t until_ns)
{
	int64_t from_ns = MAX(counter->last->ts_ns, period->from_ns);
	int64_t to_ns = MIN(until_ns, period->to_ns);

	if (from_ns >= to_ns)
		return;
	keep_sample(counter, period, from_ns, false);
	if (to_ns == period->to_ns)
		keep_sample(counter, period, to_ns, true);
	if (isfinite(counter->last->value))
		include(counter, counter->last->value,
			(double)(to_ns - from_ns -
				 machine_slept_ns(period->machine, from_ns, to_ns)));
}

static int
add_row(struct report *report, const struct timeline *timeline, const struct timeline_track *track,
	struct counter *counter)
{
	const char *process = track->process == TIMELINE_NO_TRACK
				      ? ""
				      : timeline->tracks.items[track->process].model.name;
	struct counter_report *row;

	if (ARRAY_APPEND(&report->counters, (struct counter_report){ .pid = track->model.pid,
								     .min = counter->min,
								     .max = counter->max,
								     .avg = counter->avg }) < 0)
		return -ENOMEM;
	row = &report->counters.items[report->counters.count - 1];
	row->samples = counter->samples;
	counter->samples = (counter_samples){ 0 };
	row->name = strdup(track->model.name);
	row->unit = strdup(track->model.unit);
	row->process = strdup(process);
	return row->name && row->unit && row->process ? 0 : -ENOMEM;
}

/* The order must not depend on that of the tracks, which a conversion changes. */
static int
by_name(const void *a, const void *b)
{
	const struct counter_report *first = a, *second = b;

	return strcmp(first->name, second->name)
		       ?: COMPARE(first->pid, second->pid)
				  ?: COMPARE(first->avg, second->avg)
					     ?: COMPARE(first->max, second->max);
}

/* Renames those that share a name, first by their processes and then by number. 1 if any did. */
static int
rename_namesakes(struct report *report, bool by_process)
{
	struct counter_report *rows = report->counters.items;
	int has_renamed = 0;

	ARRAY_SORT(&report->counters, by_name);
	for (size_t first = 0, end = 0; first < report->counters.count; first = end) {
		while (end < report->counters.count &&
		       strcmp(rows[end].name, rows[first].name) == 0)
			end++;
		for (struct counter_report *row = rows + first; end - first > 1 && row < rows + end;
		     row++) {
			char *name;
			int r = by_process ? asprintf(&name, "%s (%s%spid %" PRId32 ")", row->name,
						      row->process, row->process[0] ? ", " : "",
						      row->pid)
					   : asprintf(&name, "%s #%td", row->name,
						      row - (rows + first) + 1);

			if (r < 0)
				return -ENOMEM;
			free(row->name);
			row->name = name;
			has_renamed = 1;
		}
	}
	return has_renamed;
}

int
counters_measure(const struct timeline *timeline, const struct machine *machine,
		 const struct report_options *options, struct report *report)
{
	autofree struct counter *counters = calloc(timeline->tracks.count + 1, sizeof(*counters));
	int64_t from_ns = report->start_ns + MIN(options->from_ns, TIMELINE_MAX_NS);
	struct period period = { machine, from_ns, from_ns + report->duration_ns,
				 options->keeps_samples, false };
	int r;

	if (!counters)
		return -ENOMEM;
	ARRAY_FOR_EACH (event, &timeline->events) {
		struct counter *counter = &counters[event->track];

		if (event->kind != TIMELINE_COUNTER)
			continue;
		if (counter->last)
			hold_until(counter, &period, event->ts_ns);
		counter->last = event;
	}
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		struct counter *counter = &counters[i];

		if (!counter->last)
			continue;
		hold_until(counter, &period, timeline->end_ns);
		/* A level that ends the trace has no time left, but was measured all the same. */
		if (isfinite(counter->last->value) &&
		    report_covers(report, options, counter->last->ts_ns)) {
			include(counter, counter->last->value, 0);
			keep_sample(counter, &period, counter->last->ts_ns, false);
		}
		if (counter->has_held)
			period.is_incomplete |=
				add_row(report, timeline, &timeline->tracks.items[i], counter) < 0;
		free(counter->samples.items);
	}
	if (period.is_incomplete)
		return -ENOMEM;
	for (r = rename_namesakes(report, true); r > 0;)
		r = rename_namesakes(report, false);
	return r;
}
