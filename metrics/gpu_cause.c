#include "metrics/gpu_cause.h"

#include <math.h>

static struct gpu_question
question_about(int32_t pid, const struct baseline *baseline, const struct frame_stages *stages)
{
	const struct frame_stages *calm = baseline_newest(baseline);
	struct gpu_question question = { .pid = pid, .to_ns = stages->gpu_end_ns };

	if (!is_known(stages->submit_ns) || !is_known(stages->gpu_end_ns))
		return (struct gpu_question){ 0 };
	question.from_ns = is_known(stages->gpu_start_ns)
				   ? MIN(stages->gpu_start_ns, stages->submit_ns)
				   : stages->submit_ns;
	question.calm_ns = calm && is_known(calm->submit_ns) ? calm->submit_ns : question.from_ns;
	return question;
}

static bool
went_to_another(const struct gpu_answer *gpu, double lost_ns, bool has_own_work_grown)
{
	if (gpu->other_extra_ns >= lost_ns / 2 && !(gpu->own_extra_ns > gpu->other_extra_ns))
		return true;
	/* A client that is always busy is to blame only if the app's own work is as ever. */
	return gpu->other_ns >= lost_ns / 2 && !has_own_work_grown;
}

/*
 * A governor lowers the clock whenever there is little to do. It raises it for a heavy frame, which
 * may well reach the power limit.
 */
static bool
is_governors_clock(const struct gpu_answer *gpu)
{
	bool is_newly_throttled = gpu->throttled && !gpu->was_throttled_before;

	return gpu->lowest_calm_mhz <= 1.25 * gpu->clock_mhz.value &&
	       (gpu->has_clock_risen || !is_newly_throttled);
}

void
gpu_cause_find(const struct surroundings *surroundings, int32_t pid,
	       const struct baseline *baseline, const struct frame_stages *stages, int64_t lost_ns,
	       struct evidence *evidence)
{
	struct gpu_answer gpu =
		surroundings_ask(surroundings, question_about(pid, baseline, stages));
	bool has_gpu_time = is_known(stages->ns[STAGE_GPU_TIME]);
	enum stage work = has_gpu_time ? STAGE_GPU_TIME : STAGE_GPU_WAIT;
	int64_t grown_ns = baseline_excess(baseline, stages, work);
	/* Either its work took longer, or it was always too long. */
	bool took_long = !has_gpu_time || grown_ns >= lost_ns / 2 || stages->ns[work] == lost_ns;
	double lost = (double)MAX(lost_ns, grown_ns);
	double to_clock_ns =
		(double)MAX(stages->ns[work], 0) * (1 - gpu.clock_mhz.value / gpu.clock_mhz.usual);
	bool is_slow_clock = took_long && to_clock_ns >= lost / 2 && !is_governors_clock(&gpu);

	evidence->gpu_clock = gpu.clock_mhz;
	evidence->gpu_temperature = gpu.temperature;
	evidence->throttled = gpu.throttled;
	evidence->cause = CAUSE_GPU;
	if (gpu.throttled &&
	    (is_slow_clock || (took_long && isnan(to_clock_ns) && !gpu.was_throttled_before))) {
		evidence->cause = CAUSE_GPU_THROTTLED;
	} else if (went_to_another(&gpu, lost, took_long && !(gpu.own_extra_ns < 0))) {
		evidence->cause = CAUSE_GPU_CONTENTION;
		evidence->other_client = gpu.other_client;
		evidence->other_pid = gpu.other_pid;
		evidence->other_busy = gpu.other_percent;
	} else if (!took_long || (is_slow_clock && !gpu.knows_throttling)) {
		evidence->cause = CAUSE_UNKNOWN;
		evidence->lack = took_long ? LACK_THROTTLING : LACK_GPU_CLIENTS;
	}
}
