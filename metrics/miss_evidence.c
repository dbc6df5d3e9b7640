#include "metrics/miss_evidence.h"

#include <math.h>
#include <string.h>

#include "base/frame_events.h"
#include "metrics/gpu_cause.h"

static double
ms_or_nan(int64_t ns)
{
	return is_known(ns) ? ns_to_ms(ns) : NAN;
}

static struct figure
figure_of(const struct baseline *baseline, const struct frame_stages *stages, enum stage stage)
{
	return (struct figure){ ms_or_nan(stages->ns[stage]),
				ms_or_nan(baseline->usual_ns[stage]) };
}

static double
sum_of_known(double a, double b)
{
	return isnan(a) ? b : isnan(b) ? a : a + b;
}

static struct figure
sum_of(struct figure a, struct figure b)
{
	return (struct figure){ sum_of_known(a.value, b.value),
				sum_of_known(isnan(a.value) ? NAN : a.usual,
					     isnan(b.value) ? NAN : b.usual) };
}

static void
add_stages(const struct baseline *baseline, const struct frame_stages *stages,
	   struct evidence *evidence)
{
	evidence->cpu_time = figure_of(baseline, stages, STAGE_CPU);
	evidence->cpu_outside = sum_of(figure_of(baseline, stages, STAGE_PRIOR_CPU),
				       figure_of(baseline, stages, STAGE_SWAP_CPU));
	evidence->run_queue = sum_of(sum_of(figure_of(baseline, stages, STAGE_PRIOR_RUN_QUEUE),
					    figure_of(baseline, stages, STAGE_RUN_QUEUE)),
				     figure_of(baseline, stages, STAGE_SWAP_RUN_QUEUE));
	if (!stages->blocked_lacks)
		evidence->blocked = figure_of(baseline, stages, STAGE_BLOCKED);
	if (!stages->before_lacks)
		evidence->asleep_before = figure_of(baseline, stages, STAGE_ASLEEP_BEFORE);
	evidence->swap_wait = figure_of(baseline, stages, STAGE_SWAP_WAIT);
	evidence->gpu_time = figure_of(baseline, stages, STAGE_GPU_TIME);
	evidence->gpu_wait = figure_of(baseline, stages, STAGE_GPU_WAIT);
	evidence->display_wait = figure_of(baseline, stages, STAGE_DISPLAY);
}

static int64_t
gpu_excess(const struct baseline *baseline, const struct frame_stages *stages)
{
	return baseline_excess(baseline, stages,
			       is_known(stages->ns[STAGE_GPU_TIME]) ? STAGE_GPU_TIME
								    : STAGE_GPU_WAIT);
}

/* The GPU runs behind, so the work that a frame waited for can be an earlier one's. */
static const struct frame_stages *
frame_on_gpu(const struct miss_case *miss, struct claim claim)
{
	const struct frame_stages *earlier[] = { miss->previous, baseline_newest(miss->baseline) };
	const struct frame_stages *slowest = claim.stages;

	/* Fences do not tell a frame's own work from its wait behind the others. */
	for (size_t i = 0; i < ARRAY_SIZE(earlier); i++)
		if (earlier[i] && earlier[i]->number &&
		    earlier[i]->gpu_end_ns > claim.stages->from_ns &&
		    gpu_excess(miss->baseline, slowest) < claim.ns / 2 &&
		    gpu_excess(miss->baseline, earlier[i]) >
			    MAX(gpu_excess(miss->baseline, slowest), claim.ns / 4))
			slowest = earlier[i];
	return slowest;
}

static void
add_grown_pass(struct frame_owner *owner, const struct baseline *baseline,
	       const struct frame_stages *stages, int64_t excess_ns, struct evidence *evidence)
{
	bool is_gpu = evidence->cause == CAUSE_GPU;
	struct grown_pass pass;
	const char *name;

	if (!owner->name_text ||
	    (!is_gpu && evidence->cause != CAUSE_APP_CPU && evidence->cause != CAUSE_APP_BLOCKED))
		return;
	pass = baseline_grown_pass(baseline, stages,
				   is_gpu                             ? PASS_GPU_TIME
				   : evidence->cause == CAUSE_APP_CPU ? PASS_CPU_TIME
								      : PASS_LENGTH,
				   excess_ns);
	if (!is_known(pass.ns))
		return;
	name = owner->name_text(owner, pass.name);
	/* That would only repeat the frame's GPU time. */
	if (is_gpu && name && strcmp(name, GPU_WHOLE_SUBMIT) == 0)
		return;
	*(is_gpu ? &evidence->gpu_pass : &evidence->span) = name;
	evidence->grown = (struct figure){ ns_to_ms(pass.ns), ms_or_nan(pass.usual_ns) };
}

uint64_t
miss_evidence_gather(struct frame_owner *owner, const struct miss_case *miss, struct claim claim,
		     struct evidence *evidence)
{
	const struct frame_stages *stages =
		claim.cause == CAUSE_GPU ? frame_on_gpu(miss, claim) : claim.stages;

	evidence_init(evidence);
	evidence->cause = claim.cause;
	evidence->lack = claim.lack;
	add_stages(miss->baseline, stages, evidence);
	if (claim.cause == CAUSE_GPU)
		gpu_cause_find(owner->surroundings, owner->pid, miss->baseline, stages, claim.ns,
			       evidence);
	add_grown_pass(owner, miss->baseline, stages, claim.ns, evidence);
	return stages->number;
}

void
miss_evidence_add_lateness(struct frame_owner *owner, const struct miss_case *miss,
			   struct evidence *evidence)
{
	const struct frame *frame = miss->frame;
	int64_t from_ns = frame->begin_ns, to_ns = MAX(frame->tick_ns, frame->dropped_ns);

	evidence->late_by = ms_or_nan(frame->late_by_ns);
	evidence->refresh = frame->refresh_ns ? ns_to_ms(frame->refresh_ns) : NAN;
	evidence->frame_time =
		(struct figure){ ms_or_nan(frame->frame_time_ns), ms_or_nan(frame->cadence_ns) };
	if (is_known(frame->frame_time_ns))
		from_ns = miss->stages->from_ns;
	evidence->judder_work =
		owner->surroundings && is_known(from_ns)
			? surroundings_work_during(owner->surroundings, from_ns, to_ns)
			: NULL;
}
