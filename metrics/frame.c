#include "metrics/frame.h"

struct frame_latencies
frame_latencies(const struct frame *frame)
{
	int64_t wait_ns = ns_between(frame->submit_ns, frame->gpu_start_ns);
	bool has_target = is_known(frame->target_ns) && is_known(frame->submit_ns);
	int64_t due_ns = has_target ? MAX(frame->submit_ns, frame->target_ns) : UNKNOWN_NS;
	int64_t finish_ns = is_known(frame->lead_ns)
				    ? ns_between(frame->submit_ns, frame->gpu_end_ns)
				    : UNKNOWN_NS;

	if (frame->spans_suspend)
		return (struct frame_latencies){ UNKNOWN_NS, UNKNOWN_NS, UNKNOWN_NS,
						 UNKNOWN_NS, UNKNOWN_NS, UNKNOWN_NS };
	return (struct frame_latencies){
		.unaccounted = wait_ns > 0 ? wait_ns : UNKNOWN_NS,
		.display_latency = ns_between(frame->begin_ns, frame->presented_ns),
		.target_to_display = ns_between(due_ns, frame->presented_ns),
		.submit_to_latch = ns_between(frame->submit_ns, frame->latched_ns),
		.latch_to_display = ns_between(frame->latched_ns, frame->presented_ns),
		.submit_to_gpu_finish = is_known(finish_ns) ? MAX(finish_ns, 0) : UNKNOWN_NS,
	};
}

void
frame_take_details(struct frame *frame, const struct frame *news)
{
	frame->swap_end_ns = news->swap_end_ns;
	frame->latched_ns = news->latched_ns;
	frame->gpu_start_ns = news->gpu_start_ns;
	frame->gpu_end_ns = news->gpu_end_ns;
	if (frame->spans_suspend)
		return;
	frame->gpu_time_ns = news->gpu_time_ns;
	frame->passes.count = 0;
	ARRAY_FOR_EACH (pass, &news->passes)
		(void)ARRAY_APPEND(&frame->passes, *pass);
}
