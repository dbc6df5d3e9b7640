#include "producers/gl/frames.h"

#include <stdlib.h>

#include "base/cleanup.h"

static atomic_bool is_exiting;

/* Exit may come from inside a wrapped call: from an X error handler, or from a signal handler. */
static void
finish_at_exit(void)
{
	bool was_in_wrapper = is_in_wrapper;

	is_exiting = true;
	is_in_wrapper = true;
	contexts_drain(!was_in_wrapper);
	drawables_abandon(!was_in_wrapper);
	is_in_wrapper = was_in_wrapper;
}

/* Exit handlers run last first. So ours, added this late, runs before those of the driver. */
static struct capture_frame
begin_frame(struct capture_surface *surface)
{
	static atomic_bool watches_exit;

	if (UNLIKELY(!watches_exit) && !atomic_exchange(&watches_exit, true)) {
		KEEP_ERRNO;

		atexit(finish_at_exit);
	}
	return capture_frame_begin(surface);
}

/* Under GLX, two threads may draw to one window. */
static NOINLINE uint64_t
open_frame(struct drawable *drawable)
{
	struct capture_frame frame;
	uint64_t other = 0;

	if (is_exiting)
		return 0;
	frame = begin_frame(drawable->surface);
	if (atomic_compare_exchange_strong(&drawable->open_frame, &other, frame.number))
		return frame.number;
	capture_frame_cancel(frame);
	return other;
}

/* Off-screen drawables seldom swap, so they have no frames until one has. */
static NOINLINE struct capture_surface *
surface_for_first_drawing(struct drawable *drawable)
{
	return drawable->window.kind != WINDOW_UNKNOWN && capture_is_on()
		       ? drawable_surface(drawable)
		       : NULL;
}

struct drawing
before_drawing(void)
{
	struct drawing drawing = { 0 };
	struct context *context = current_context;
	struct drawable *drawable = context_takes_calls(context) ? context->draw : NULL;
	struct capture_frame frame;

	if (!drawable ||
	    !(frame.surface = drawable->surface ?: surface_for_first_drawing(drawable)))
		return drawing;
	frame.number = drawable->open_frame;
	if (!frame.number) {
		if (!capture_is_on() || !(frame.number = open_frame(drawable)))
			return drawing;
		context->may_need_buffer = true;
	}
	/* Mesa takes the window's back buffer at the first call that draws to it. */
	if (UNLIKELY(context->may_need_buffer)) {
		context->may_need_buffer = false;
		drawing.wait_begin_ns = capture_wait_begin();
	}
	drawing.needs_timer_after = gpu_timer_draw(context->timer, frame);
	return drawing;
}

static struct capture_frame
frame_to_submit(struct drawable *drawable)
{
	struct capture_frame frame = { drawable_surface(drawable), drawable->open_frame };

	if (frame.number && (frame.number = atomic_exchange(&drawable->open_frame, 0)))
		return frame;
	if (capture_is_on())
		return begin_frame(frame.surface);
	/* It uses up a number, so that frame N is the app's Nth. Recording may start just now. */
	capture_frame_cancel(capture_frame_begin(frame.surface));
	return frame;
}

struct swap
swap_enter(struct drawable_id id)
{
	struct context *context = current_context;
	struct swap swap = { .api = id.api };

	swap.is_current = context && drawable_is(context->draw, id);
	swap.drawable = swap.is_current ? context->draw : drawable_get(id);
	if (!swap.drawable)
		return swap;
	/* We miss a glEnd that is in a display list, and no swap comes before one. */
	if (swap.is_current)
		context->is_in_primitive = false;
	swap.timer = swap.is_current ? current_gpu_timer() : NULL;
	swap.frame = frame_to_submit(swap.drawable);
	swap.flow = gpu_timer_before_swap(swap.timer, swap.frame);
	if (swap.frame.number) {
		capture_frame_submit(swap.frame);
		drawable_before_swap(swap.drawable, swap.frame);
	}
	return swap;
}

void
swap_leave(const struct swap *swap, bool succeeded)
{
	if (swap->frame.number)
		drawable_after_swap(swap->drawable, swap->frame, succeeded);
	/* After a failure, any EGL call would clear the error that the app is about to ask for. */
	if (succeeded)
		gpu_timer_after_swap(swap->timer);
	else
		capture_frame_dropped(swap->frame);
	if (!swap->is_current)
		drawable_unref(swap->drawable);
	capture_swap_returned(swap->api);
}
