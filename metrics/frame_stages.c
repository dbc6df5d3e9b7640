#include "metrics/frame_stages.h"

/* What is left of `ns` without a part that may be unknown. */
static int64_t
less(int64_t ns, int64_t part_ns)
{
	return MAX(ns - MAX(part_ns, 0), 0);
}

static enum lack
lack_of(int64_t cpu_ns, int64_t run_queue_ns)
{
	return !is_known(cpu_ns)         ? LACK_CPU_TIME
	       : !is_known(run_queue_ns) ? LACK_RUN_QUEUE
					 : LACK_NOTHING;
}

static void
measure_before(struct frame_stages *stages, const struct frame *frame,
	       const struct frame_stages *previous)
{
	const struct thread_times *times = &frame->thread_times;
	int64_t gap_ns = ns_between(previous->submit_ns, frame->begin_ns), asleep_ns,
		in_swap_ns = 0;

	if (!is_known(gap_ns))
		return;
	asleep_ns = less(less(less(gap_ns, frame->lead_ns), times->prior_cpu_ns),
			 times->prior_run_queue_ns);
	stages->has_swap_before = is_known(previous->swap_end_ns);
	if (stages->has_swap_before)
		in_swap_ns =
			less(less(previous->swap_end_ns - previous->submit_ns, times->prior_cpu_ns),
			     times->prior_run_queue_ns);
	stages->from_ns = MIN(previous->submit_ns, frame->begin_ns);
	stages->before_lacks = lack_of(times->prior_cpu_ns, times->prior_run_queue_ns);
	stages->ns[STAGE_PRIOR_CPU] = times->prior_cpu_ns;
	stages->ns[STAGE_PRIOR_RUN_QUEUE] = times->prior_run_queue_ns;
	stages->ns[STAGE_ASLEEP_BEFORE] = less(asleep_ns, in_swap_ns);
	if (!stages->has_swap_before)
		return;
	stages->ns[STAGE_SWAP_WAIT] = MIN(in_swap_ns, asleep_ns);
	stages->ns[STAGE_DRIVER_CPU] =
		MIN(times->prior_cpu_ns, MAX(previous->swap_end_ns - previous->submit_ns, 0));
}

static void
measure_inside(struct frame_stages *stages, const struct frame *frame)
{
	const struct thread_times *times = &frame->thread_times;
	int64_t length_ns = ns_between(frame->begin_ns, frame->submit_ns), asleep_ns;

	stages->ns[STAGE_CPU] = frame->cpu_time_ns;
	stages->ns[STAGE_RUN_QUEUE] = times->run_queue_ns;
	stages->blocked_lacks = lack_of(frame->cpu_time_ns, times->run_queue_ns);
	if (!is_known(length_ns))
		return;
	asleep_ns = less(less(length_ns + MAX(frame->lead_ns, 0), frame->cpu_time_ns),
			 times->run_queue_ns);
	stages->ns[STAGE_BLOCKED] = less(asleep_ns, times->driver_wait_ns);
	if (!is_known(times->driver_wait_ns))
		return;
	stages->ns[STAGE_SWAP_WAIT] =
		MAX(stages->ns[STAGE_SWAP_WAIT], 0) + MIN(times->driver_wait_ns, asleep_ns);
	stages->ns[STAGE_DRIVER_CPU] =
		MAX(stages->ns[STAGE_DRIVER_CPU], 0) +
		MIN(less(times->driver_wait_ns, asleep_ns), MAX(frame->cpu_time_ns, 0));
}

/* Only the next frame tells what the thread did in the swap, and only in an unmodified app. */
static void
measure_swap(struct frame_stages *stages, const struct frame *frame, const struct frame *next)
{
	int64_t length_ns = ns_between(frame->submit_ns, frame->swap_end_ns);

	if (!next || next->number != frame->number + 1 || !is_known(frame->lead_ns) ||
	    frame->timing != TIMING_PRESENTED || length_ns < 0)
		return;
	stages->ns[STAGE_SWAP_CPU] = MIN(next->thread_times.prior_cpu_ns, length_ns);
	stages->ns[STAGE_SWAP_RUN_QUEUE] = MIN(next->thread_times.prior_run_queue_ns, length_ns);
}

static void
measure_gpu(struct frame_stages *stages, const struct frame *frame, int64_t earlier_end_ns)
{
	int64_t length_ns = ns_between(stages->from_ns, frame->submit_ns), alongside_ns;

	stages->gpu_busy_until_ns = MAX(earlier_end_ns, frame->gpu_end_ns);
	stages->ns[STAGE_GPU_TIME] = frame->gpu_time_ns;
	if (!is_known(length_ns) || !is_known(stages->gpu_busy_until_ns))
		return;
	alongside_ns = MAX(ns_between(stages->from_ns, earlier_end_ns), 0);
	if (is_known(frame->gpu_end_ns))
		stages->ns[STAGE_GPU_WAIT] = MAX(frame->gpu_end_ns - frame->submit_ns, 0);
	if (is_known(frame->gpu_time_ns))
		alongside_ns +=
			less(MIN(frame->gpu_time_ns, frame->gpu_end_ns - frame->gpu_start_ns),
			     stages->ns[STAGE_GPU_WAIT]);
	stages->ns[STAGE_GPU_ALONGSIDE] = MAX(MIN(alongside_ns, length_ns), 0);
}

void
frame_stages_measure(struct frame_stages *stages, const struct frame *frame,
		     const struct frame_stages *previous, const struct frame *next)
{
	bool follows = previous->number && previous->number < frame->number && !frame->follows_loss;

	*stages = (struct frame_stages){ .number = frame->number,
					 .before_lacks = LACK_EARLIER_FRAMES,
					 .from_ns = frame->begin_ns,
					 .submit_ns = frame->submit_ns,
					 .swap_end_ns = frame->swap_end_ns,
					 .ready_ns = frame->submit_ns,
					 .tick_ns = frame->tick_ns,
					 .gpu_start_ns = frame->gpu_start_ns,
					 .gpu_end_ns = frame->gpu_end_ns,
					 .gpu_busy_until_ns = UNKNOWN_NS,
					 .rest_ns = frame->rest_ns,
					 .passes = frame->passes };
	for (enum stage stage = 0; stage < N_STAGES; stage++)
		stages->ns[stage] = UNKNOWN_NS;
	if (frame->spans_suspend) {
		stages->ns[STAGE_CPU] = frame->cpu_time_ns;
		stages->submit_ns = stages->ready_ns = UNKNOWN_NS;
		return;
	}
	if (follows)
		measure_before(stages, frame, previous);
	measure_inside(stages, frame);
	measure_swap(stages, frame, next);
	measure_gpu(stages, frame, follows ? previous->gpu_busy_until_ns : UNKNOWN_NS);
	stages->ns[STAGE_HEAD_START] = ns_between(frame->begin_ns, frame->target_ns);
	if (frame->timing == TIMING_PRESENTED && is_known(frame->submit_ns)) {
		stages->ready_ns = MAX(frame->submit_ns, frame->gpu_end_ns);
		stages->ns[STAGE_DISPLAY] = ns_between(stages->ready_ns, frame->presented_ns);
	}
}
