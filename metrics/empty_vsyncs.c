#include "metrics/empty_vsyncs.h"

static void
add_tick(struct empty_vsyncs *empty, const struct display_output *output, const struct frame *frame,
	 bool is_counted)
{
	/* A presented time is near its vsync, on either side; a submit waits for the next. */
	int64_t slack_ns = frame->timing == TIMING_PRESENTED
				   ? output_nearest_vsync(output, frame->tick_ns)->refresh_ns / 2
				   : 0;
	int64_t shown_at = output_refreshes_before(output, frame->tick_ns - slack_ns);
	int64_t refreshes = output_refreshes_before(output, frame->tick_ns + slack_ns + 1);
	/* Nothing is known of the time when frames were lost, or the surface was elsewhere. */
	bool follows_on = output == empty->output &&
			  (is_known(frame->frame_time_ns) || is_known(frame->idle_ns));

	if (!empty->has_tick) {
		empty->refreshes = output_refreshes_before(output, empty->first_begin_ns + 1);
		empty->shown_at = empty->refreshes - 1;
	}
	if (is_counted && (follows_on || !empty->has_tick)) {
		empty->count += MAX(shown_at - empty->shown_at - 1, 0);
		empty->is_known |= refreshes > empty->refreshes;
	}
	empty->shown_at = shown_at;
	empty->refreshes = refreshes;
}

void
empty_vsyncs_add(struct empty_vsyncs *empty, const struct machine *machine,
		 const struct frame *frame, bool is_counted)
{
	const struct display_output *output = machine_output(machine, frame->output);
	int64_t start_ns = is_known(frame->begin_ns) ? frame->begin_ns : frame->tick_ns;

	if (!empty->has_frame && is_known(start_ns)) {
		empty->has_frame = true;
		empty->first_begin_ns = start_ns;
	}
	if (!is_known(frame->tick_ns))
		return;
	if (output)
		add_tick(empty, output, frame, is_counted);
	empty->has_tick = true;
	empty->output = output;
}
