/* docs/metrics.md states these rules. */
#include "metrics/frame_judge.h"

#include "base/clock.h"

#define ALWAYS_REST_NS (250 * (int64_t)NS_PER_MS)
#define TARGET_MARGIN_NS (2 * (int64_t)NS_PER_MS)
/* A longer gap is the app's doing, or a stall, and not how often a compositor repaints. */
#define SLOWEST_REPAINT_NS (100 * (int64_t)NS_PER_MS)
/* How many places a frame moves forward if its tick is before those of earlier frames. */
#define MAX_OVERTAKEN 16

void
frame_judge_init(struct frame_judge *judge, struct frame_owner *owner)
{
	judge->owner = owner;
	judge->busy_until_ns = judge->last_tick_ns = UNKNOWN_NS;
	explainer_init(&judge->explainer, owner);
}

static struct frame *
queued(struct frame_judge *judge, uint64_t place)
{
	return &judge->queue[place % FRAME_WINDOW];
}

void
frame_judge_deinit(struct frame_judge *judge)
{
	for (uint64_t place = judge->first; place < judge->end; place++)
		free(queued(judge, place)->passes.items);
	explainer_deinit(&judge->explainer);
}

int64_t
frame_judge_tick(const struct frame_judge *judge, const struct frame *frame)
{
	if (judge->owner->is_presented)
		return frame->presented_ns;
	return is_known(frame->dropped_ns) ? UNKNOWN_NS : frame->submit_ns;
}

static int64_t
in_progress_until(const struct frame *frame)
{
	int64_t fate_ns = is_known(frame->presented_ns) ? frame->presented_ns : frame->dropped_ns;

	return is_known(fate_ns) ? fate_ns : MAX(frame->submit_ns, frame->swap_end_ns);
}

/* An unmodified app that waits for the GPU before its next frame is not resting. */
static int64_t
busy_until(const struct frame *frame)
{
	bool has_fate = is_known(frame->presented_ns) || is_known(frame->dropped_ns);

	return has_fate || !is_known(frame->lead_ns)
		       ? in_progress_until(frame)
		       : MAX(in_progress_until(frame), frame->gpu_end_ns);
}

static int64_t
rest_before(const struct frame_judge *judge, const struct frame *frame)
{
	int64_t gap_ns = ns_between(judge->busy_until_ns, frame->begin_ns);

	return gap_ns > 0 ? MAX(gap_ns - MAX(frame->lead_ns, 0), 0) : 0;
}

static int64_t
fixed_or_assumed_refresh(const struct frame *frame)
{
	return frame->refresh_ns && !frame->has_variable_refresh ? frame->refresh_ns
								 : frame_assumed_refresh(frame);
}

static void
look_up_refresh(struct frame_judge *judge, struct frame *frame, int64_t at_ns)
{
	struct output_refresh refresh =
		judge->owner->refresh_at(judge->owner, frame->output, at_ns);

	if (frame->refresh_ns == 0)
		frame->refresh_ns = refresh.period_ns;
	frame->has_variable_refresh |= refresh.is_variable;
}

static bool
holds_rest(const struct frame_judge *judge, const struct frame *frame)
{
	int64_t rest_ns = judge->longest_rest_ns;

	return !judge->owner->is_continuous &&
	       (rest_ns > ALWAYS_REST_NS ||
		(is_known(frame->cadence_ns) && 2 * rest_ns > 3 * MIN(frame->cadence_ns, rest_ns)));
}

static bool
is_late_interval(const struct frame *frame, int64_t beyond_cadence_ns)
{
	return beyond_cadence_ns >= (fixed_or_assumed_refresh(frame) + 1) / 2;
}

/* Whether a gap is long only because the app chose not to draw some frames. */
static bool
is_skipped_on_purpose(const struct frame_judge *judge, const struct frame *frame, int64_t gap_ns)
{
	int64_t extra_ns = ns_between(frame->cadence_ns, gap_ns), skipped_ns;

	return is_late_interval(frame, extra_ns) &&
	       (__builtin_mul_overflow(judge->n_cancelled_in_gap, frame->cadence_ns, &skipped_ns) ||
		!is_late_interval(frame, extra_ns - skipped_ns));
}

static void
measure_gap(struct frame_judge *judge, struct frame *frame)
{
	int64_t gap_ns = ns_between(judge->last_tick_ns, frame->tick_ns);

	if (is_known(gap_ns) && gap_ns < 0) {
		judge->counts.backward_ticks++;
		return;
	}
	if (is_known(gap_ns) && judge->is_gap_lost) {
		judge->counts.lost_gaps++;
	} else if (is_known(gap_ns)) {
		bool is_idle = holds_rest(judge, frame) ||
			       is_skipped_on_purpose(judge, frame, gap_ns) ||
			       judge->owner->was_suspended(judge->owner, judge->last_tick_ns,
							   frame->tick_ns);

		*(is_idle ? &frame->idle_ns : &frame->frame_time_ns) = gap_ns;
		recent_add(&judge->gaps, gap_ns);
	}
	judge->last_tick_ns = frame->tick_ns;
	judge->longest_rest_ns = judge->n_cancelled_in_gap = 0;
	judge->is_gap_lost = false;
}

/* Unknown unless the frame is late. */
static int64_t
lateness(const struct frame *frame)
{
	int64_t by_ns;

	if (frame->spans_suspend)
		return UNKNOWN_NS;
	if (is_known(frame->target_ns)) {
		by_ns = frame->tick_ns - frame->target_ns;
		return by_ns > TARGET_MARGIN_NS ? by_ns : UNKNOWN_NS;
	}
	by_ns = ns_between(frame->cadence_ns, frame->frame_time_ns);
	return is_late_interval(frame, by_ns) ? by_ns : UNKNOWN_NS;
}

static void
judge_drawn(struct frame_judge *judge, struct frame *frame)
{
	int64_t refresh_ns;

	look_up_refresh(judge, frame, frame->tick_ns);
	measure_gap(judge, frame);
	frame->late_by_ns = lateness(frame);
	frame->outcome = is_known(frame->late_by_ns) ? FRAME_DELAYED : FRAME_DRAWN;
	if (frame->outcome == FRAME_DRAWN)
		return;
	refresh_ns = frame_refresh(frame);
	frame->missed_refreshes =
		(uint64_t)MAX((frame->late_by_ns + refresh_ns / 2) / refresh_ns, 1);
}

/* The next frame after the first that has a tick, or NULL. */
static struct frame *
next_drawn(struct frame_judge *judge)
{
	judge->next_drawn = MAX(judge->next_drawn, judge->first + 1);
	for (; judge->next_drawn < judge->end; judge->next_drawn++)
		if (is_known(frame_judge_tick(judge, queued(judge, judge->next_drawn))))
			return queued(judge, judge->next_drawn);
	return NULL;
}

static bool
is_within(int64_t from_ns, int64_t to_ns, int64_t limit_ns)
{
	return is_known(from_ns) && is_known(to_ns) && to_ns - from_ns < limit_ns;
}

static int64_t
gap_after(struct frame_judge *judge, const struct frame *shown)
{
	judge->next_later = MAX(judge->next_later, judge->next_drawn + 1);
	for (; judge->next_later < judge->end; judge->next_later++)
		if (queued(judge, judge->next_later)->presented_ns > shown->presented_ns)
			return queued(judge, judge->next_later)->presented_ns - shown->presented_ns;
	return UNKNOWN_NS;
}

/* The cadence may be an app's that has since sped up, which the gap after `shown` then tells. */
static int64_t
usual_gap(struct frame_judge *judge, const struct frame *frame, const struct frame *shown)
{
	int64_t gap_ns = shown ? gap_after(judge, shown) : UNKNOWN_NS;

	if (is_known(frame->cadence_ns) && (!is_known(gap_ns) || frame->cadence_ns < gap_ns))
		gap_ns = frame->cadence_ns;
	return gap_ns <= SLOWEST_REPAINT_NS ? gap_ns : UNKNOWN_NS;
}

/* Whether a newer frame took the refresh that the first in the queue would have had. */
static bool
gave_way(struct frame_judge *judge, const struct frame *frame)
{
	const struct frame_owner *owner = judge->owner;
	bool is_dropped = is_known(frame->dropped_ns);
	struct frame *shown;
	int64_t refresh_ns, usual_ns;

	if (judge->timing != TIMING_PRESENTED || is_known(frame->target_ns) ||
	    judge->first + 1 == judge->end)
		return false;
	shown = next_drawn(judge);
	if (is_known(frame->presented_ns))
		return shown && shown->presented_ns == frame->presented_ns;
	if (!is_dropped && (owner->has_lost_events || owner->has_ignored_events))
		return false;
	if (shown)
		look_up_refresh(judge, shown, shown->presented_ns);
	refresh_ns = is_known(frame->cadence_ns) ? frame->cadence_ns : SHORTEST_ASSUMED_REFRESH_NS;
	if (shown && shown->refresh_ns)
		refresh_ns = shown->refresh_ns;
	/* A compositor may repaint less often than its display refreshes. */
	usual_ns = MAX(usual_gap(judge, frame, shown), refresh_ns);
	/* No repaint went by unused, or no refresh since its submit. */
	if (shown &&
	    (is_within(judge->last_tick_ns, shown->presented_ns, usual_ns + refresh_ns / 2) ||
	     is_within(frame->submit_ns, shown->presented_ns, refresh_ns)))
		return true;
	/* The display stood still, or the trace starts or ends, but the next aimed at it too. */
	return is_dropped && is_within(frame->submit_ns, queued(judge, judge->first + 1)->submit_ns,
				       is_known(judge->last_tick_ns) ? usual_ns / 2 : usual_ns);
}

/* Gaps between submits say nothing about gaps on the screen. */
static void
start_presented_timing(struct frame_judge *judge)
{
	judge->timing = TIMING_PRESENTED;
	judge->last_tick_ns = UNKNOWN_NS;
	judge->gaps = (struct recent){ 0 };
	judge->next_drawn = judge->next_later = 0;
}

void
frame_judge_mark_suspend(const struct frame_judge *judge, struct frame *frame)
{
	int64_t since_ns = is_known(frame->begin_ns) ? frame->begin_ns : judge->last_tick_ns;
	int64_t until_ns = MAX(in_progress_until(frame), frame->gpu_end_ns);

	frame->spans_suspend = is_known(since_ns) && is_known(until_ns) &&
			       judge->owner->was_suspended(judge->owner, since_ns, until_ns);
	if (frame->spans_suspend) {
		frame->gpu_time_ns = UNKNOWN_NS;
		frame->passes.count = 0;
	}
}

static void
prepare(struct frame_judge *judge, struct frame *frame)
{
	frame->timing = judge->timing;
	frame->tick_ns = frame_judge_tick(judge, frame);
	frame->frame_time_ns = frame->idle_ns = frame->late_by_ns = UNKNOWN_NS;
	frame->cadence_ns = recent_median(&judge->gaps);
	frame_judge_mark_suspend(judge, frame);
}

static void
judge_first(struct frame_judge *judge)
{
	struct frame *frame = queued(judge, judge->first);

	if (judge->owner->is_presented && judge->timing != TIMING_PRESENTED)
		start_presented_timing(judge);
	prepare(judge, frame);
	judge->longest_rest_ns = MAX(judge->longest_rest_ns, frame->rest_ns);
	judge->is_gap_lost |= frame->follows_loss;
	judge->n_cancelled_in_gap += frame->n_cancelled;

	if (gave_way(judge, frame)) {
		frame->outcome = FRAME_SUPERSEDED;
		frame->dropped_ns = MAX(frame->dropped_ns, frame->presented_ns);
		frame->tick_ns = frame->presented_ns = UNKNOWN_NS;
	} else if (is_known(frame->tick_ns)) {
		judge_drawn(judge, frame);
	} else if (is_known(frame->dropped_ns)) {
		frame->outcome = FRAME_DROPPED;
	} else {
		judge->is_gap_lost |= judge->owner->has_lost_events;
	}
	if (judge->owner->take)
		judge->owner->take(judge->owner, frame);
	explainer_add(&judge->explainer, frame);
	judge->first++;
}

/* Threads can finish frames out of turn. */
static void
move_newest_by_tick(struct frame_judge *judge)
{
	uint64_t place = judge->end - 1, wanted = place;
	struct frame frame;
	int64_t tick_ns = frame_judge_tick(judge, queued(judge, place));

	for (uint64_t other = place;
	     is_known(tick_ns) && other > judge->first && place - other < MAX_OVERTAKEN;) {
		int64_t other_ns = frame_judge_tick(judge, queued(judge, --other));

		if (other_ns > tick_ns)
			wanted = other;
		else if (is_known(other_ns))
			break;
	}
	if (wanted == place)
		return;
	/* What came before the overtaken frames' begins came before this tick too. */
	for (frame = *queued(judge, place); place > wanted; place--) {
		struct frame *overtaken = queued(judge, place);

		*overtaken = *queued(judge, place - 1);
		frame.rest_ns = MAX(frame.rest_ns, overtaken->rest_ns);
		frame.follows_loss |= overtaken->follows_loss;
		frame.n_cancelled += overtaken->n_cancelled;
		overtaken->rest_ns = overtaken->n_cancelled = 0;
		overtaken->follows_loss = false;
	}
	*queued(judge, wanted) = frame;
	judge->next_drawn = MIN(judge->next_drawn, wanted);
	judge->next_later = MIN(judge->next_later, wanted);
}

static void
enqueue(struct frame_judge *judge, const struct frame *complete)
{
	struct frame *frame;

	if (judge->end - judge->first == FRAME_WINDOW)
		judge_first(judge);
	frame = queued(judge, judge->end++);
	*frame = *complete;
	frame->follows_loss = judge->has_loss;
	frame->rest_ns = rest_before(judge, frame);
	frame->n_cancelled = judge->n_cancelled;
	judge->has_loss = false;
	judge->n_cancelled = 0;
	judge->busy_until_ns = MAX(judge->busy_until_ns, busy_until(frame));
	move_newest_by_tick(judge);
}

void
frame_judge_add(struct frame_judge *judge, const struct frame *frame)
{
	bool has_begin = is_known(frame->begin_ns);

	/* At the start of a trace, frames that began before it are no sign of loss. */
	if (judge->has_begun && (frame->number != judge->last_number + 1 || !has_begin))
		judge->has_loss = true;
	judge->has_begun |= has_begin;
	judge->last_number = frame->number;
	judge->owner->is_presented |= is_known(frame->presented_ns);

	if (!frame->is_cancelled && is_known(in_progress_until(frame))) {
		enqueue(judge, frame);
		return;
	}
	judge->n_cancelled += frame->is_cancelled;
	judge->has_loss |= !frame->is_cancelled && judge->owner->has_lost_events;
	free(frame->passes.items);
}

void
frame_judge_finish(struct frame_judge *judge)
{
	while (judge->first < judge->end)
		judge_first(judge);
	explainer_finish(&judge->explainer);
}

void
frame_judge_amend(struct frame_judge *judge, const struct frame *frame)
{
	if (!frame->is_cancelled)
		judge->busy_until_ns = MAX(judge->busy_until_ns, busy_until(frame));
	for (uint64_t place = judge->first; place < judge->end; place++)
		if (queued(judge, place)->number == frame->number)
			frame_take_details(queued(judge, place), frame);
	explainer_amend(&judge->explainer, frame);
}

/* Whether a frame gave way depends on the next that was shown, or if it was not, the next two. */
static bool
needs_successors(struct frame_judge *judge, int64_t now_ns, int64_t next_submit_ns)
{
	const struct frame *frame = queued(judge, judge->first), *shown;
	bool is_recent = now_ns - in_progress_until(frame) < FRAME_PATIENCE_NS;

	if (!judge->owner->is_presented || is_known(frame->target_ns))
		return false;
	if (judge->timing != TIMING_PRESENTED)
		start_presented_timing(judge);
	shown = next_drawn(judge);
	if (is_known(frame->presented_ns))
		return !shown && is_recent && is_known(next_submit_ns) &&
		       next_submit_ns <= frame->presented_ns;
	if (shown)
		return !is_known(gap_after(judge, shown)) &&
		       now_ns - shown->presented_ns < FRAME_PATIENCE_NS;
	return is_recent || (is_known(next_submit_ns) && judge->first + 1 == judge->end);
}

void
frame_judge_hurry(struct frame_judge *judge, int64_t now_ns, int64_t next_submit_ns)
{
	while (judge->first < judge->end && !needs_successors(judge, now_ns, next_submit_ns))
		judge_first(judge);
	explainer_hurry(&judge->explainer, now_ns);
}
