#include "daemon/telemetry/frame_totals.h"

#include <string.h>

#include "base/clock.h"

#define LABEL_NAMES "app", "surface", "app_state", "timing", "overflow"
#define HISTOGRAM(name, bounds, help)                                                        \
	{                                                                                    \
		name, TELEMETRY_HISTOGRAM, help, { LABEL_NAMES }, bounds, ARRAY_SIZE(bounds) \
	}
#define COUNTER(name, help, ...)                                        \
	{                                                               \
		name, TELEMETRY_COUNTER, help, { __VA_ARGS__ }, NULL, 0 \
	}

/* Such a frame is worth an exemplar, even in an app that is never any faster. */
#define SLOW_FRAME_NS (50 * (int64_t)NS_PER_MS)
/* An app's wrong clock must neither swamp a sum nor lower it, which would read as a restart. */
#define LONGEST_NS ((int64_t)NS_PER_HOUR)

/*
 * Up to 50 ms each is at most 1.5 times the one before. So at any rate from 25 to 240 Hz, one lies
 * between 1.2 and 1.8 refreshes. Changing a bound breaks sums over a fleet of mixed releases.
 */
static const double frame_time_bounds[] = { 0.006, 0.009, 0.0125, 0.018, 0.025, 0.036,
					    0.05,  0.075, 0.125,  0.25,  1 };
/* The budgets of 240, 120, 90, 60 and 30 Hz, rounded down. */
static const double work_bounds[] = { 0.002, 0.004, 0.008, 0.011, 0.016, 0.033, 0.1 };
/* Four frames in flight at 30 Hz are 133 ms, and a percentile cannot rise past the last bound. */
static const double latency_bounds[] = { 0.018, 0.025, 0.036, 0.05, 0.075, 0.125, 0.25 };

_Static_assert(ARRAY_SIZE(frame_time_bounds) < HISTOGRAM_BUCKETS_MAX, "room for +Inf");

#define FIRST_COUNTER N_FRAME_HISTOGRAMS
#define MISSED (FIRST_COUNTER + N_FRAME_COUNTERS)

static const struct telemetry_family families[] = {
	[HISTOGRAM_FRAME_TIME] = HISTOGRAM("judder_frame_time_seconds", frame_time_bounds,
					   "Time between two frames, unless the app was idle."),
	[HISTOGRAM_CPU_TIME] = HISTOGRAM("judder_frame_cpu_time_seconds", work_bounds,
					 "Time that the render thread ran for a frame."),
	[HISTOGRAM_GPU_TIME] = HISTOGRAM("judder_frame_gpu_time_seconds", work_bounds,
					 "Time that the GPU worked on a frame."),
	[HISTOGRAM_DISPLAY_LATENCY] =
		HISTOGRAM("judder_frame_display_latency_seconds", latency_bounds,
			  "Time from a frame's begin until it was presented."),
	[FIRST_COUNTER + COUNTER_DRAWN] = COUNTER("judder_frames_drawn_total",
						  "Frames drawn, late ones included.", LABEL_NAMES),
	[FIRST_COUNTER + COUNTER_DROPPED] =
		COUNTER("judder_frames_dropped_total",
			"Frames that should have been shown, and were not.", LABEL_NAMES),
	[FIRST_COUNTER + COUNTER_SUPERSEDED] =
		COUNTER("judder_frames_superseded_total",
			"Frames that gave way to a newer one; they are no misses.", LABEL_NAMES),
	[FIRST_COUNTER + COUNTER_MISSED_REFRESHES] =
		COUNTER("judder_missed_refreshes_total", "Refreshes by which frames were late.",
			LABEL_NAMES),
	[MISSED] = COUNTER("judder_frames_missed_total", "Frames that were late or dropped.",
			   LABEL_NAMES, "cause"),
};

size_t
frame_totals_series(void)
{
	size_t count = N_FRAME_COUNTERS + N_CAUSES;

	/* +Inf, _sum and _count */
	for (size_t i = 0; i < N_FRAME_HISTOGRAMS; i++)
		count += families[i].n_bounds + 3;
	return count;
}

static double
seconds_of(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* Gives the bucket. */
static size_t
observe(struct frame_totals *totals, enum frame_histogram which, int64_t ns)
{
	struct histogram *histogram = &totals->histograms[which];
	const struct telemetry_family *family = &families[which];
	double seconds = seconds_of(ns);
	size_t bucket = 0;

	if (!is_known(ns))
		return 0;
	while (bucket < family->n_bounds && seconds > family->bounds[bucket])
		bucket++;
	if (UNLIKELY(!histogram->created_ns))
		histogram->created_ns = boottime_ns();
	histogram->buckets[bucket]++;
	histogram->sum_ns += (double)MIN(MAX(ns, 0), LONGEST_NS);
	return bucket;
}

void
frame_totals_add(struct frame_totals *totals, const struct heard_frame *heard, int32_t pid,
		 const struct saved_snapshot *latest)
{
	const struct frame *frame = heard->frame;
	bool is_late = frame->outcome == FRAME_DELAYED,
	     is_dropped = frame->outcome == FRAME_DROPPED;
	size_t bucket = observe(totals, HISTOGRAM_FRAME_TIME, frame->frame_time_ns);
	/* A snapshot that has the submit has the frame. */
	struct notable_frame notable = { .at_ns = MAX(frame->submit_ns, 0),
					 .value = 1,
					 .pid = pid };

	observe(totals, HISTOGRAM_CPU_TIME, frame->cpu_time_ns);
	observe(totals, HISTOGRAM_GPU_TIME, frame->gpu_time_ns);
	observe(totals, HISTOGRAM_DISPLAY_LATENCY, frame_latencies(frame).display_latency);
	totals->counters[COUNTER_DRAWN] += is_late || frame->outcome == FRAME_DRAWN;
	totals->counters[COUNTER_DROPPED] += is_dropped;
	totals->counters[COUNTER_SUPERSEDED] += frame->outcome == FRAME_SUPERSEDED;
	totals->counters[COUNTER_MISSED_REFRESHES] += frame->missed_refreshes;
	if (is_late || is_dropped) {
		enum cause cause = heard->evidence ? heard->evidence->cause : CAUSE_UNKNOWN;

		totals->missed[cause]++;
		exemplar_take_frame(&totals->by_cause[cause], notable, latest);
	}
	if (is_known(frame->frame_time_ns) && (is_late || frame->frame_time_ns > SLOW_FRAME_NS)) {
		notable.value = seconds_of(frame->frame_time_ns);
		exemplar_take_frame(&totals->by_frame_time[bucket], notable, latest);
	}
}

void
frame_totals_take_snapshot(struct frame_totals *totals, const struct saved_snapshot *snapshot,
			   const struct ledger *ledger)
{
	for (size_t i = 0; i < ARRAY_SIZE(totals->by_frame_time); i++)
		exemplar_take_snapshot(&totals->by_frame_time[i], snapshot, ledger);
	for (size_t i = 0; i < ARRAY_SIZE(totals->by_cause); i++)
		exemplar_take_snapshot(&totals->by_cause[i], snapshot, ledger);
}

Control__Family **
frame_totals_add_families(Control__Telemetry *telemetry)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (!telemetry_add_family(telemetry, &families[i]))
			return NULL;
	return telemetry->families + telemetry->n_families - ARRAY_SIZE(families);
}

static int
describe_histogram(const struct frame_totals *totals, enum frame_histogram which,
		   Control__Family *family)
{
	const struct histogram *histogram = &totals->histograms[which];
	Control__Series *series = telemetry_add_counted(
		family, totals->labels, histogram->sum_ns / NS_PER_S, histogram->created_ns);
	int r = series ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < series->n_buckets; i++) {
		series->buckets[i] = histogram->buckets[i];
		if (which == HISTOGRAM_FRAME_TIME)
			r = exemplar_describe(&totals->by_frame_time[i], series, i);
	}
	return r;
}

static int
describe_missed(const struct frame_totals *totals, enum cause cause, Control__Family *family)
{
	const char *labels[N_FRAME_LABELS + 1] = { [N_FRAME_LABELS] = cause_name(cause) };

	memcpy(labels, totals->labels, sizeof(totals->labels));
	return exemplar_describe(&totals->by_cause[cause],
				 telemetry_add_counted(family, labels,
						       (double)totals->missed[cause],
						       totals->created_ns),
				 0);
}

int
frame_totals_describe(const struct frame_totals *totals, Control__Family **added)
{
	int r = 0;

	for (enum frame_histogram i = 0; r == 0 && i < N_FRAME_HISTOGRAMS; i++)
		if (totals->histograms[i].created_ns)
			r = describe_histogram(totals, i, added[i]);
	for (size_t i = 0; r == 0 && i < N_FRAME_COUNTERS; i++)
		if (!telemetry_add_counted(added[FIRST_COUNTER + i], totals->labels,
					   (double)totals->counters[i], totals->created_ns))
			r = -ENOMEM;
	for (enum cause cause = 0; r == 0 && cause < N_CAUSES; cause++)
		r = describe_missed(totals, cause, added[MISSED]);
	return r;
}
