#include "metrics/runs.h"

#include <math.h>

#include "metrics/pacing.h"
#include "metrics/statistics.h"

/* Runs whose lengths are closer than this are scaled without a remark. */
#define SAME_LENGTH 0.05

struct run {
	const struct report *report;
	struct series frame_times; /* of none, if the run has no frames */
	double n_frames;
	double stall_bunching;
};

const char *
statistic_name(enum statistic statistic)
{
	static const char *const names[N_STATISTICS] = { "avg", "median", "p95",    "p99",
							 "min", "max",    "stddev", "count" };

	return names[statistic];
}

static bool
is_named(const char *name, const char *other)
{
	return strcmp(name, other) == 0;
}

static bool
counts_drawn_frames(const char *name)
{
	return is_named(name, "frames_drawn") || is_named(name, "scenic_total_frames_drawn");
}

static double
count_frames(const struct metric_set *set)
{
	static const char *const totals[] = { "frames_drawn", "frames_dropped", "frames_superseded",
					      "scenic_total_frames_drawn",
					      "scenic_total_frames_dropped" };
	double sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		const struct metric *metric = metric_find(set, totals[i]);

		sum += metric ? MAX(metric->values.items[0], 0) : 0;
	}
	return sum;
}

/* For counts whose events the report does not list: they come with the long frames. */
static double
bunching_of_stalls(const struct series *times)
{
	double events[STRETCHES] = { 0 }, usual;

	if (times->count == 0)
		return 1;
	memcpy(times->scratch, times->values, times->count * sizeof(double));
	usual = select_value(times->scratch, times->count, times->count / 2);
	for (size_t i = 0; usual > 0 && i < times->count; i++)
		events[(uint64_t)i * STRETCHES / times->count] +=
			MAX(round(times->values[i] / usual) - 1, 0);
	return bunching_of(events);
}

/* What a missed frame adds to the total of that name. */
static double
share_in_total(const struct missed_frame *missed, const char *name)
{
	if (is_named(name, "frames_dropped"))
		return missed->is_dropped;
	if (is_named(name, "frames_delayed"))
		return !missed->is_dropped;
	return is_named(name, "missed_refreshes") ? (double)missed->refreshes : 0;
}

static double
bunching_of_total(const struct run *run, const char *name, double count)
{
	const struct report *report = run->report;
	double events[STRETCHES] = { 0 }, total = 0;

	ARRAY_FOR_EACH (missed, &report->missed) {
		double since = (double)missed->ts_ns - (double)report->missed.items[0].ts_ns;
		double stretch = since / (double)MAX(report->duration_ns, 1) * STRETCHES;
		double share = missed->surface == 0 ? share_in_total(missed, name) : 0;

		events[(size_t)MIN(MAX(stretch, 0), STRETCHES - 1)] += share;
		total += share;
	}
	return total > 0 ? bunching_of(events) : MIN(run->stall_bunching, MAX(count, 1));
}

/* A rate is as uncertain, in proportion, as the frame time behind it. */
static struct estimate
estimate_rate(const struct series *times, const char *name, double rate, struct profile *profile)
{
	size_t one_in = is_named(name, "fps_low_1")     ? 100
			: is_named(name, "fps_low_0_1") ? 1000
							: 0;
	struct estimate time;

	if (times->count == 0)
		return estimate_without_interval(rate);
	if (one_in) {
		time = estimate_quantile(times, pacing_low_index(times->count, one_in));
		*profile = profile_of_quantile(times, pacing_low_index(times->count, one_in));
	} else {
		time = estimate_mean(times);
		*profile = profile_of_mean(times);
	}
	for (size_t i = 0; i < PROFILE_PARTS; i++) {
		if (profile->parts[i] > 0)
			profile->parts[i] = rate * (time.value / profile->parts[i]);
		else
			profile->n_values = 0;
	}
	if (time.value <= 0 || !isfinite(time.high))
		return estimate_without_interval(rate);
	return (struct estimate){ rate, rate * (time.value / time.high),
				  time.low > 0 ? rate * (time.value / time.low) : INFINITY };
}

static struct run_metric
estimate_total(const struct run *run, const struct metric *metric)
{
	double value = metric->values.items[0];
	struct run_metric out = { 0 };
	struct estimate *estimate = &out.statistics[STATISTIC_AVG];

	if (metric->unit == METRIC_FPS || counts_drawn_frames(metric->name)) {
		*estimate = estimate_rate(&run->frame_times, metric->name, value,
					  &out.profiles[STATISTIC_AVG]);
	} else {
		*estimate = estimate_count(value, bunching_of_total(run, metric->name, value));
		out.n_frames = run->n_frames;
	}
	return out;
}

static struct estimate
estimate_statistic(const struct series *series, enum statistic statistic, struct profile *profiles)
{
	static const unsigned percents[N_STATISTICS] = {
		[STATISTIC_MEDIAN] = 50,
		[STATISTIC_P95] = 95,
		[STATISTIC_P99] = 99,
		[STATISTIC_MAX] = 100,
	};
	size_t index =
		(size_t)MIN((uint64_t)series->count * percents[statistic] / 100, series->count - 1);

	if (statistic == STATISTIC_AVG) {
		profiles[statistic] = profile_of_mean(series);
		return estimate_mean(series);
	}
	if (statistic == STATISTIC_STDDEV)
		return estimate_stddev(series);
	if (statistic == STATISTIC_COUNT)
		return estimate_count((double)series->count, 1);
	profiles[statistic] = profile_of_quantile(series, index);
	return estimate_quantile(series, index);
}

static bool
is_total(const struct metric *metric)
{
	return metric->unit != METRIC_MS && !is_named(metric->name, "fps_per_second") &&
	       metric->values.count == 1;
}

static struct runs_metric *
find(const struct runs *runs, const char *name, size_t length)
{
	struct runs_metric *found;

	HASH_FIND(hh, runs->metrics, name, length, found);
	return found;
}

const struct runs_metric *
runs_find(const struct runs *runs, const char *name, size_t length)
{
	return find(runs, name, length);
}

static int
keep(struct runs *runs, const struct metric *metric, const struct run_metric *estimates)
{
	size_t length = strlen(metric->name);
	struct runs_metric *kept = find(runs, metric->name, length);

	if (kept) {
		/* Only an edited report can differ so. It counts as a run without the metric. */
		if (kept->unit != metric->unit || kept->is_total != is_total(metric))
			return 0;
		return ARRAY_APPEND(&kept->runs, *estimates);
	}
	kept = calloc(1, sizeof(*kept) + length + 1);
	if (!kept)
		return -ENOMEM;
	kept->unit = metric->unit;
	kept->is_total = is_total(metric);
	memcpy(kept->name, metric->name, length + 1);
	HASH_ADD_KEYPTR(hh, runs->metrics, kept->name, length, kept);
	if (kept->hh.tbl)
		return ARRAY_APPEND(&kept->runs, *estimates);
	free(kept);
	return -ENOMEM;
}

static size_t
longest_metric(const struct report *report)
{
	const struct metric *metric = NULL;
	size_t longest = 1;

	while ((metric = report_next_metric(report, metric)))
		longest = MAX(longest, metric->values.count);
	return longest;
}

int
runs_add(struct runs *runs, const struct report *report)
{
	autofree double *scratch = reallocarray(NULL, longest_metric(report), sizeof(double));
	const struct metric *metric = metric_find(report_main_set(report), "frame_time");
	struct run run = { .report = report, .n_frames = count_frames(report_main_set(report)) };
	int r = 0;

	if (!scratch)
		return -ENOMEM;
	if (metric)
		run.frame_times =
			(struct series){ metric->values.items, metric->values.count, scratch };
	run.stall_bunching = bunching_of_stalls(&run.frame_times);

	for (metric = NULL; r == 0 && (metric = report_next_metric(report, metric));) {
		struct series series = { metric->values.items, metric->values.count, scratch };
		struct run_metric estimates = { 0 };

		if (is_total(metric))
			estimates = estimate_total(&run, metric);
		for (enum statistic i = 0; !is_total(metric) && i < N_STATISTICS; i++)
			if (runs->wanted & 1U << i)
				estimates.statistics[i] =
					estimate_statistic(&series, i, estimates.profiles);
		r = keep(runs, metric, &estimates);
	}
	return r;
}

void
runs_deinit(struct runs *runs)
{
	struct runs_metric *metric = runs->metrics, *next;

	HASH_CLEAR(hh, runs->metrics);
	for (; metric; metric = next) {
		next = metric->hh.next;
		free(metric->runs.items);
		free(metric);
	}
}

static struct run_estimates
gather(const struct runs_metric *metric, enum statistic statistic, double n_frames,
       struct estimate *out, struct profile *profiles, bool *is_scaled)
{
	for (size_t i = 0; i < metric->runs.count; i++) {
		const struct run_metric *run = &metric->runs.items[i];
		const struct estimate *estimate = &run->statistics[statistic];
		double scale = n_frames > 0 && run->n_frames > 0 ? n_frames / run->n_frames : 1;

		out[i] = (struct estimate){ scale * estimate->value, scale * estimate->low,
					    scale * estimate->high };
		if (statistic < ARRAY_SIZE(run->profiles))
			profiles[i] = run->profiles[statistic];
		*is_scaled |= fabs(scale - 1) > SAME_LENGTH;
	}
	return (struct run_estimates){ out, metric->runs.count, profiles };
}

int
runs_compare(const struct runs_metric *before, const struct runs_metric *after,
	     enum statistic statistic, struct change *out, bool *is_scaled)
{
	size_t n_before = before->runs.count;
	autofree struct estimate *all = calloc(n_before + after->runs.count, sizeof(*all));
	autofree struct profile *profiles = calloc(n_before + after->runs.count, sizeof(*profiles));
	double n_frames = 0;

	if (!all || !profiles)
		return -ENOMEM;
	ARRAY_FOR_EACH (run, &before->runs)
		n_frames += run->n_frames;
	n_frames /= (double)n_before;
	*out = change_between(
		gather(before, statistic, n_frames, all, profiles, is_scaled),
		gather(after, statistic, n_frames, all + n_before, profiles + n_before, is_scaled));
	return 0;
}

int
runs_worse_sign(const struct runs_metric *metric, enum statistic statistic)
{
	static const char *const neutral[] = { "idle_time", "animation_error", "frames_superseded",
					       "empty_vsyncs",
					       "scenic_total_empty_vsync_intervals" };

	for (size_t i = 0; i < ARRAY_SIZE(neutral); i++)
		if (is_named(metric->name, neutral[i]))
			return 0;
	if (statistic == STATISTIC_COUNT || counts_drawn_frames(metric->name))
		return 0;
	return metric->unit == METRIC_FPS && statistic != STATISTIC_STDDEV ? -1 : 1;
}
