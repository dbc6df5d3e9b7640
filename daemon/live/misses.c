/* Which of the frames that a report calls late or dropped are worth a snapshot. */
#include "base/clock.h"
#include "daemon/live/live_private.h"

/* At a slower pace a surface is not animating, but redraws when it has cause to. */
#define SLOWEST_ANIMATION_NS (50 * (int64_t)NS_PER_MS)
/* A surface that shows none of its frames for this long is hidden. */
#define HIDDEN_NS ((int64_t)NS_PER_S)
#define DROPS_MAX 1024

/* Such as a keystroke that came a little later than the ones before. */
static bool
is_late_only_by_resting(const struct frame *frame)
{
	return frame->cadence_ns > SLOWEST_ANIMATION_NS &&
	       frame->rest_ns > frame->frame_time_ns / 2;
}

/* 24 fps on 60 Hz takes two and three refreshes in turn, with time to spare. */
static bool
is_late_only_by_rounding(const struct miss_history *history, const struct frame *frame)
{
	int64_t refresh_ns = frame->refresh_ns, pace_ns = 0;

	if (frame->timing != TIMING_PRESENTED || !refresh_ns || frame->has_variable_refresh ||
	    frame->rest_ns < refresh_ns / 4 || history->n_gaps < LIVE_PATTERN_GAPS)
		return false;
	for (size_t i = 0; i < LIVE_PATTERN_GAPS; i++)
		pace_ns += history->gaps_ns[i] / LIVE_PATTERN_GAPS;
	return pace_ns > refresh_ns / 2 * 3 &&
	       llabs(frame->frame_time_ns - pace_ns) < refresh_ns / 10 * 7;
}

static bool
is_excused(const struct live_surface *surface, const struct miss_history *history,
	   const struct frame *frame)
{
	return !is_known(frame->target_ns) && !surface->owner.is_continuous &&
	       (is_late_only_by_resting(frame) || is_late_only_by_rounding(history, frame));
}

void
misses_find(struct live_surface *surface, struct miss_history *history, const struct frame *frame,
	    uint32_t cause, void (*take)(struct live_surface *surface, struct live_miss miss))
{
	struct live_miss miss = { frame->outcome == FRAME_DROPPED ? frame->dropped_ns
								  : frame->tick_ns,
				  cause };
	int64_t gap_ns = MAX(frame->frame_time_ns, frame->idle_ns);

	/* A compositor drops all of a hidden window's frames, so only the next one shown tells. */
	if (frame->outcome == FRAME_DROPPED && surface->owner.is_continuous)
		take(surface, miss);
	else if (frame->outcome == FRAME_DROPPED && history->drops.count < DROPS_MAX)
		(void)ARRAY_APPEND(&history->drops, miss);
	if (frame->outcome != FRAME_DRAWN && frame->outcome != FRAME_DELAYED)
		return;

	if (history->drops.count > 0 && frame->tick_ns - history->drops.items[0].at_ns <= HIDDEN_NS)
		ARRAY_FOR_EACH (drop, &history->drops)
			take(surface, *drop);
	history->drops.count = 0;
	if (frame->outcome == FRAME_DELAYED && !is_excused(surface, history, frame))
		take(surface, miss);
	if (is_known(gap_ns))
		history->gaps_ns[history->n_gaps++ % LIVE_PATTERN_GAPS] = gap_ns;
}
