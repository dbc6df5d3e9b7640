/* Where a frame's slices lie. */
#include "metrics/annotator/parts.h"

/* A target further off than this is on some other clock, and would stretch the trace. */
#define FURTHEST_TARGET_NS (3600 * (int64_t)NS_PER_S)

static struct frame_stretch
stretch(int64_t start_ns, int64_t end_ns)
{
	start_ns = MAX(start_ns, 0);
	return (struct frame_stretch){ (uint64_t)start_ns, (uint64_t)MAX(start_ns, end_ns) };
}

/* With no target, a frame that was not late was due when it came. */
static int64_t
due_at(const struct frame *frame, int64_t end_ns)
{
	int64_t due_ns = frame->target_ns;

	if (!is_known(due_ns))
		return is_known(frame->late_by_ns) ? end_ns - frame->late_by_ns : end_ns;
	return llabs(due_ns - end_ns) > FURTHEST_TARGET_NS ? end_ns : due_ns;
}

void
slices_place(const struct frame *frame, uint64_t *overrun_end_ns, struct judged_frame *out)
{
	bool is_dropped = frame->outcome == FRAME_DROPPED;
	int64_t end_ns = is_dropped ? frame->dropped_ns : frame->tick_ns;
	int64_t begin_ns = is_known(frame->begin_ns) ? frame->begin_ns : end_ns;
	int64_t due_ns = due_at(frame, end_ns);
	int64_t period_ns = is_known(frame->cadence_ns) ? frame->cadence_ns : frame->refresh_ns;

	out->actual = stretch(begin_ns, end_ns);
	/* After a stall, a frame can be overdue before it begins. */
	out->expected = stretch(
		due_ns > begin_ns || !is_known(frame->late_by_ns) ? begin_ns : due_ns - period_ns,
		due_ns);
	if (frame->outcome == FRAME_DRAWN)
		return;
	out->overrun =
		stretch(MAX(is_dropped ? begin_ns : due_ns, (int64_t)*overrun_end_ns), end_ns);
	*overrun_end_ns = out->overrun.end_ns;
}
