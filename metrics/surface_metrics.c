#include "metrics/surface_metrics.h"

#include "base/clock.h"
#include "metrics/pacing.h"

/* From a frame's begin. */
#define IMPOSSIBLY_EARLY_NS (10 * (int64_t)NS_PER_S)
#define IMPOSSIBLY_LATE_NS (3600 * (int64_t)NS_PER_S)

static struct surface_metrics *
metrics_of(struct frame_owner *owner)
{
	return CONTAINER_OF(owner, struct surface_metrics, recorded.owner);
}

static struct metric_set *
set_of(struct surface_metrics *metrics)
{
	return &metrics->report->surfaces.items[metrics->surface].set;
}

static void
add_plain_values(struct surface_metrics *metrics, const struct frame *frame, uint32_t row)
{
	struct frame_latencies latencies = frame_latencies(frame);
	const struct {
		const char *name;
		int64_t ns;
	} values[] = {
		{ "frame_time", frame->frame_time_ns },
		{ "idle_time", frame->idle_ns },
		{ "cpu_time", frame->cpu_time_ns },
		{ "gpu_time", frame->gpu_time_ns },
		{ "unaccounted", latencies.unaccounted },
		{ "submit_to_gpu_finish", latencies.submit_to_gpu_finish },
		{ "display_latency", latencies.display_latency },
		{ "target_to_display", latencies.target_to_display },
		{ "submit_to_latch", latencies.submit_to_latch },
		{ "latch_to_display", latencies.latch_to_display },
	};

	_Static_assert(ARRAY_SIZE(values) <= ARRAY_SIZE(metrics->plain), "a place for each");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (!is_known(values[i].ns))
			continue;
		if (!metrics->plain[i])
			metrics->plain[i] = metric_get(set_of(metrics), values[i].name, METRIC_MS);
		metric_append_to_frame(set_of(metrics), metrics->plain[i], row,
				       ns_to_ms(values[i].ns));
	}
}

static struct metric *
pass_metric(struct surface_metrics *metrics, const struct frame_pass *pass)
{
	struct pass_cache *cache = &metrics->passes[pass->name];
	struct metric **metric = &cache->metrics[pass->is_gpu];

	if (cache->surface != metrics->surface)
		*cache = (struct pass_cache){ .surface = metrics->surface };
	if (!*metric)
		*metric = metric_get_prefixed(set_of(metrics), pass->is_gpu ? "gpu/" : "cpu/",
					      name_text(metrics->recorded.trace, pass->name));
	return *metric;
}

static void
add_missed(struct surface_metrics *metrics, const struct frame *frame,
	   const struct evidence *evidence, int64_t ts_ns)
{
	struct report *report = metrics->report;
	struct missed_frame missed = {
		.surface = metrics->surface,
		.frame = frame->number,
		.ts_ns = ts_ns,
		.is_dropped = frame->outcome == FRAME_DROPPED,
		.refreshes = frame->missed_refreshes,
		.state = report_keep_text(report, machine_app_state(metrics->recorded.machine,
								    metrics->recorded.trace,
								    metrics->process, ts_ns)),
		.evidence = *evidence,
	};

	for (const struct evidence_field *field = evidence_names; field->key; field++)
		evidence_set_name(&missed.evidence, field,
				  report_keep_text(report, evidence_name(evidence, field)));
	report->is_incomplete |= ARRAY_APPEND(&report->missed, missed) < 0;
}

static void
add_busy_tick(struct surface_metrics *metrics, int64_t frame_time_ns)
{
	int64_t last_ns = metrics->busy_ticks.items[metrics->busy_ticks.count - 1];

	metrics->report->is_incomplete |=
		ARRAY_APPEND(&metrics->busy_ticks, MIN(last_ns + frame_time_ns, TIMELINE_MAX_NS)) <
		0;
}

/* As when an app gives microseconds, or the wall clock's time. */
static bool
has_impossible_time(const struct frame *frame)
{
	const int64_t times_ns[] = { frame->presented_ns, frame->latched_ns, frame->gpu_start_ns,
				     frame->target_ns };

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++) {
		int64_t after_ns = ns_between(frame->begin_ns, times_ns[i]);

		if (is_known(after_ns) &&
		    (after_ns < -IMPOSSIBLY_EARLY_NS || after_ns > IMPOSSIBLY_LATE_NS))
			return !frame->spans_suspend;
	}
	return false;
}

/* The first of these that is known. */
static int64_t
first_known(int64_t a, int64_t b, int64_t c, int64_t d)
{
	return is_known(a) ? a : is_known(b) ? b : is_known(c) ? c : d;
}

static void
take_frame(struct frame_owner *owner, const struct frame *frame, const struct evidence *evidence)
{
	struct surface_metrics *metrics = metrics_of(owner);
	int64_t start_ns = first_known(frame->begin_ns, frame->tick_ns, frame->dropped_ns, 0);
	int64_t end_ns = first_known(frame->tick_ns, frame->submit_ns, frame->dropped_ns, start_ns);
	bool is_covered = report_covers(metrics->report, metrics->options, end_ns);
	uint32_t row;

	empty_vsyncs_add(&metrics->empty_vsyncs, metrics->recorded.machine, frame, is_covered);
	if (metrics->report->is_incomplete || !is_covered)
		return;
	row = metric_set_add_frame(set_of(metrics),
				   (struct frame_row){ frame->number, start_ns, frame->outcome });
	add_plain_values(metrics, frame, row);
	ARRAY_FOR_EACH (pass, &frame->passes)
		metric_append_to_frame(set_of(metrics), pass_metric(metrics, pass), row,
				       ns_to_ms(pass->time_ns));
	metrics->n_impossible += has_impossible_time(frame);
	metrics->outcomes[frame->outcome]++;
	metrics->missed_refreshes += frame->missed_refreshes;
	if (is_known(frame->frame_time_ns))
		add_busy_tick(metrics, frame->frame_time_ns);
	if (evidence)
		add_missed(metrics, frame, evidence, start_ns);
}

void
surface_metrics_init(struct surface_metrics *metrics)
{
	metrics->recorded.owner.take_explained = take_frame;
	metrics->report->is_incomplete |= ARRAY_APPEND(&metrics->busy_ticks, 0) < 0;
}

void
surface_metrics_deinit(struct surface_metrics *metrics)
{
	free(metrics->busy_ticks.items);
}

/* The limit is for all surfaces together, or a small file could ask for any amount of memory. */
static void
add_rate_per_second(struct surface_metrics *metrics, int64_t *windows_left)
{
	int64_t n_windows =
		metrics->busy_ticks.items[metrics->busy_ticks.count - 1] / (int64_t)NS_PER_S;

	if (n_windows <= *windows_left &&
	    pacing_add_rate_per_second(set_of(metrics), metrics->busy_ticks.items,
				       metrics->busy_ticks.count))
		*windows_left -= n_windows;
	else
		metrics->lacks_rate_per_second = true;
}

void
surface_metrics_finish(struct surface_metrics *metrics, int64_t *windows_left)
{
	struct metric_set *set = set_of(metrics);
	const uint64_t *outcomes = metrics->outcomes;

	if (set->frames.count == 0 || metrics->report->is_incomplete)
		return;
	pacing_add_rates(set);
	add_rate_per_second(metrics, windows_left);
	metric_add(set, "frames_drawn", METRIC_COUNT,
		   (double)(outcomes[FRAME_DRAWN] + outcomes[FRAME_DELAYED]));
	metric_add(set, "frames_dropped", METRIC_COUNT, (double)outcomes[FRAME_DROPPED]);
	metric_add(set, "frames_superseded", METRIC_COUNT, (double)outcomes[FRAME_SUPERSEDED]);
	metric_add(set, "frames_delayed", METRIC_COUNT, (double)outcomes[FRAME_DELAYED]);
	metric_add(set, "missed_refreshes", METRIC_COUNT, (double)metrics->missed_refreshes);
	if (metrics->empty_vsyncs.is_known)
		metric_add(set, "empty_vsyncs", METRIC_COUNT, (double)metrics->empty_vsyncs.count);
}
