#include "metrics/baseline.h"

/* More than these can only be long together by lying inside each other. */
#define MAX_LONG_PASSES 32

static size_t
count_of(const struct baseline *baseline)
{
	return MIN(baseline->n_added, RECENT_COUNT);
}

void
baseline_deinit(struct baseline *baseline)
{
	for (size_t i = 0; i < count_of(baseline); i++)
		free(baseline->frames[i].passes.items);
}

void
baseline_add(struct baseline *baseline, const struct frame_stages *stages)
{
	struct frame_stages *oldest = &baseline->frames[baseline->n_added++ % RECENT_COUNT];

	free(oldest->passes.items);
	*oldest = *stages;
	baseline->is_up_to_date = false;
}

void
baseline_update(struct baseline *baseline)
{
	if (baseline->is_up_to_date)
		return;
	baseline->is_up_to_date = true;
	for (enum stage stage = 0; stage < N_STAGES; stage++) {
		struct recent values;

		values.count = values.next = 0;
		for (size_t i = 0; i < count_of(baseline); i++)
			recent_add(&values, baseline->frames[i].ns[stage]);
		baseline->usual_ns[stage] = recent_median(&values);
		if (stage == STAGE_DISPLAY)
			baseline->shortest_display_ns =
				values.count ? values.sorted[0] : UNKNOWN_NS;
	}
}

const struct frame_stages *
baseline_newest(const struct baseline *baseline)
{
	return baseline->n_added ? &baseline->frames[(baseline->n_added - 1) % RECENT_COUNT] : NULL;
}

int64_t
baseline_excess(const struct baseline *baseline, const struct frame_stages *stages,
		enum stage stage)
{
	return MAX(MAX(stages->ns[stage], 0) - MAX(baseline->usual_ns[stage], 0), 0);
}

static int64_t
time_of(const struct frame_pass *pass, enum pass_measure measure)
{
	if (pass->is_gpu != (measure == PASS_GPU_TIME))
		return 0;
	return measure == PASS_LENGTH ? pass->length_ns : pass->time_ns;
}

/* A frame without the pass counts as 0. */
static int64_t
usual_of_pass(const struct baseline *baseline, uint32_t name, enum pass_measure measure)
{
	struct recent values = { 0 };

	for (size_t i = 0; i < count_of(baseline); i++) {
		int64_t ns = 0;

		ARRAY_FOR_EACH (pass, &baseline->frames[i].passes)
			ns += pass->name == name ? time_of(pass, measure) : 0;
		recent_add(&values, ns);
	}
	return recent_median(&values);
}

struct grown_pass
baseline_grown_pass(const struct baseline *baseline, const struct frame_stages *stages,
		    enum pass_measure measure, int64_t excess_ns)
{
	struct grown_pass best = { 0, UNKNOWN_NS, UNKNOWN_NS };
	int64_t least_ns = MAX(excess_ns / 2, 1);
	size_t n_long = 0;

	ARRAY_FOR_EACH (pass, &stages->passes) {
		int64_t ns = time_of(pass, measure), usual_ns;

		if (ns < least_ns || (is_known(best.ns) && ns >= best.ns) ||
		    n_long++ >= MAX_LONG_PASSES)
			continue;
		usual_ns = usual_of_pass(baseline, pass->name, measure);
		if (ns - MAX(usual_ns, 0) >= least_ns)
			best = (struct grown_pass){ pass->name, ns, usual_ns };
	}
	return best;
}
