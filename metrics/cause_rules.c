#include "metrics/cause_rules.h"

/* A queue of images takes so many frames to fall back into step with the display. */
#define FRAMES_TO_RECOVER 3

/* A case, with the figures that the rules share. */
struct hearing {
	const struct miss_case *miss;
	bool is_presented;
	int64_t refresh_ns, late_by_ns;
	int64_t repaint_ns; /* how long just missing a deadline can make a frame wait */

	int64_t headroom_ns; /* from when it was ready until it was due; may be unknown */
	int64_t slip_ns;     /* how much later it was ready than frames that made it */
	int64_t held_ns; /* more than usual in the swap, for no reason of the app's or the GPU's */
	int64_t display_ns; /* more than usual from ready to the screen */
};

/* A frame's stages, as far as they are above their usual. */
struct excess {
	int64_t ns[N_STAGES];
	int64_t gpu_ns;
};

static int64_t
take_up_to(struct excess *excess, enum stage stage, int64_t ns)
{
	int64_t taken_ns = MIN(excess->ns[stage], ns);

	excess->ns[stage] -= taken_ns;
	return taken_ns;
}

/* Takes up to `ns` out of the sleeps that may have been waits for something else. */
static int64_t
take_from_sleep(struct excess *excess, int64_t ns)
{
	static const enum stage sleeps[] = { STAGE_SWAP_WAIT, STAGE_ASLEEP_BEFORE, STAGE_BLOCKED };
	int64_t taken_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sleeps); i++)
		taken_ns += take_up_to(excess, sleeps[i], ns - taken_ns);
	return taken_ns;
}

/* Of this frame, or of one that the GPU was still at. */
static int64_t
growth_of_gpu_work(const struct miss_case *miss, const struct frame_stages *stages)
{
	const struct frame_stages *earlier[] = { miss->previous, baseline_newest(miss->baseline) };
	int64_t ns = baseline_excess(miss->baseline, stages, STAGE_GPU_TIME);

	for (size_t i = 0; i < ARRAY_SIZE(earlier); i++)
		if (earlier[i] && earlier[i]->number && earlier[i]->gpu_end_ns > stages->from_ns)
			ns = MAX(ns, baseline_excess(miss->baseline, earlier[i], STAGE_GPU_TIME));
	return ns;
}

/*
 * Some drivers wait for the GPU by spinning. Only GPU work that grew tells that from work of the
 * driver's own, such as compiling a shader, which keeps the GPU waiting instead.
 */
static void
take_from_spinning(const struct miss_case *miss, const struct frame_stages *stages,
		   struct excess *excess)
{
	int64_t *ns = excess->ns, grown_ns = growth_of_gpu_work(miss, stages);
	int64_t alongside_ns = MIN(ns[STAGE_GPU_ALONGSIDE] - excess->gpu_ns, grown_ns);
	int64_t spun_ns = MIN(ns[STAGE_DRIVER_CPU], alongside_ns);
	int64_t taken_ns = take_up_to(excess, STAGE_PRIOR_CPU, spun_ns);

	excess->gpu_ns += taken_ns + take_up_to(excess, STAGE_CPU, spun_ns - taken_ns);
	take_up_to(excess, STAGE_SWAP_CPU, MIN(ns[STAGE_GPU_WAIT], grown_ns));
}

/* With a target, what came before the begin matters only as far as it made that late. */
static void
limit_to_late_begin(const struct baseline *baseline, const struct frame_stages *stages,
		    struct excess *excess)
{
	int64_t head_start_ns = stages->ns[STAGE_HEAD_START];
	int64_t late_ns = MAX(ns_between(head_start_ns, baseline->usual_ns[STAGE_HEAD_START]), 0);

	for (enum stage stage = STAGE_PRIOR_CPU; stage <= STAGE_SWAP_WAIT; stage++)
		if (is_known(head_start_ns) || !is_known(baseline->usual_ns[stage]))
			excess->ns[stage] = MIN(excess->ns[stage], late_ns);
}

/* How long its thread may have been waiting for the frame before it to get unstuck. */
static int64_t
time_behind_stuck_frame(const struct miss_case *miss)
{
	const struct frame_stages *stages = miss->stages;
	int64_t until_ns = MIN(miss->previous->tick_ns, stages->submit_ns);

	if (miss->previous_cause != CAUSE_COMPOSITOR || miss->frame->timing != TIMING_PRESENTED)
		return 0;
	return MAX(MIN(ns_between(stages->from_ns, until_ns), miss->previous_late_by_ns), 0);
}

static struct excess
excess_of(const struct hearing *hearing, const struct frame_stages *stages)
{
	const struct miss_case *miss = hearing->miss;
	struct excess excess;
	int64_t in_swap_ns, overlap_ns;

	for (enum stage stage = 0; stage < N_STAGES; stage++)
		excess.ns[stage] = baseline_excess(miss->baseline, stages, stage);
	limit_to_late_begin(miss->baseline, stages, &excess);
	excess.gpu_ns = take_from_sleep(&excess, excess.ns[STAGE_GPU_ALONGSIDE]);
	take_from_spinning(miss, stages, &excess);
	if (stages == miss->stages)
		take_from_sleep(&excess, time_behind_stuck_frame(miss));

	/* The swap hands the frame to the GPU and to the compositor, so it can hold up either. */
	in_swap_ns = excess.ns[STAGE_SWAP_CPU] + excess.ns[STAGE_SWAP_RUN_QUEUE];
	overlap_ns = MIN(in_swap_ns, MAX(excess.ns[STAGE_GPU_WAIT] - excess.ns[STAGE_GPU_TIME], 0));
	excess.ns[STAGE_DISPLAY] = MAX(excess.ns[STAGE_DISPLAY] - (in_swap_ns - overlap_ns), 0);
	if (hearing->is_presented || stages != miss->stages)
		excess.gpu_ns += excess.ns[STAGE_GPU_WAIT] - overlap_ns;
	return excess;
}

static void
consider(struct claim *best, enum cause cause, enum lack lack, int64_t ns)
{
	if (ns > best->ns)
		*best = (struct claim){ lack ? CAUSE_UNKNOWN : cause, lack, ns, best->stages };
}

/* Sleep between frames may be the swap's, or a wait for the GPU, unless the data rules that out. */
static enum lack
lack_of_sleep_before(const struct hearing *hearing, const struct frame_stages *stages, int64_t ns)
{
	if (stages->before_lacks || (hearing->is_presented && stages->rest_ns >= ns / 2))
		return stages->before_lacks;
	if (!stages->has_swap_before)
		return LACK_SWAP;
	return is_known(stages->ns[STAGE_GPU_ALONGSIDE]) ? LACK_NOTHING : LACK_GPU_TIME;
}

static struct claim
largest_claim(const struct hearing *hearing, const struct frame_stages *stages,
	      const struct excess *excess)
{
	const int64_t *ns = excess->ns;
	struct claim best = { .stages = stages };
	enum lack before_lacks = lack_of_sleep_before(hearing, stages, ns[STAGE_ASLEEP_BEFORE]);
	bool is_one_sleep = before_lacks == stages->blocked_lacks;

	consider(&best, CAUSE_APP_CPU, LACK_NOTHING,
		 ns[STAGE_PRIOR_CPU] + ns[STAGE_CPU] + ns[STAGE_SWAP_CPU]);
	consider(&best, CAUSE_CPU_CONTENTION, LACK_NOTHING,
		 ns[STAGE_PRIOR_RUN_QUEUE] + ns[STAGE_RUN_QUEUE] + ns[STAGE_SWAP_RUN_QUEUE]);
	consider(&best, CAUSE_APP_BLOCKED, stages->blocked_lacks,
		 ns[STAGE_BLOCKED] + (is_one_sleep ? ns[STAGE_ASLEEP_BEFORE] : 0));
	consider(&best, CAUSE_APP_BLOCKED, before_lacks, ns[STAGE_ASLEEP_BEFORE]);
	consider(&best, CAUSE_GPU, LACK_NOTHING, excess->gpu_ns);
	return best;
}

/* For a frame that is no slower than usual, where usual leaves nothing to spare. */
static struct claim
largest_stage(const struct hearing *hearing, const struct frame_stages *stages)
{
	struct claim best = { .stages = stages };
	int64_t asleep_ns = MAX(stages->ns[STAGE_BLOCKED], 0);

	consider(&best, CAUSE_APP_CPU, LACK_NOTHING,
		 MAX(stages->ns[STAGE_CPU], 0) + MAX(stages->ns[STAGE_PRIOR_CPU], 0));
	consider(&best, CAUSE_CPU_CONTENTION, LACK_NOTHING, stages->ns[STAGE_RUN_QUEUE]);
	consider(&best, CAUSE_GPU, LACK_NOTHING, stages->ns[STAGE_GPU_TIME]);
	/* Without a target, a steady sleep is how the app paces itself. */
	if (is_known(hearing->miss->frame->target_ns))
		consider(&best, CAUSE_APP_BLOCKED, stages->blocked_lacks,
			 asleep_ns - MAX(stages->ns[STAGE_GPU_ALONGSIDE], 0));
	return best;
}

static bool
leaves_nothing_to_spare(const struct hearing *hearing, struct claim claim)
{
	const struct frame *frame = hearing->miss->frame;
	int64_t length_ns = ns_between(frame->begin_ns, claim.stages->ready_ns);

	if (claim.ns <= 0)
		return false;
	if (is_known(frame->target_ns) && is_known(hearing->headroom_ns) &&
	    hearing->headroom_ns < 0)
		return claim.ns >= -hearing->headroom_ns && claim.ns >= length_ns / 3;
	return claim.ns >= MAX(frame->cadence_ns, hearing->refresh_ns) / 4 * 3;
}

static bool
is_enough(const struct hearing *hearing, struct claim claim, int64_t slip_ns, int64_t rival_ns)
{
	return claim.ns > 0 && claim.ns >= MIN(hearing->late_by_ns / 2, hearing->refresh_ns / 4) &&
	       claim.ns >= slip_ns / 4 && claim.ns >= rival_ns;
}

/* No later than a frame that made it, or too early for any compositor to want it sooner. */
static bool
was_ready_in_time(const struct hearing *hearing)
{
	bool has_baseline = is_known(hearing->miss->baseline->shortest_display_ns);

	return hearing->is_presented && is_known(hearing->headroom_ns) &&
	       (hearing->headroom_ns >= (has_baseline ? 2 : 1) * hearing->refresh_ns ||
		(has_baseline && hearing->slip_ns <= 0));
}

static bool
only_follows_a_miss(const struct hearing *hearing)
{
	const struct miss_case *miss = hearing->miss;
	int64_t added_ns = ns_between(miss->previous_late_by_ns, hearing->late_by_ns);

	if (!hearing->is_presented && !is_known(miss->frame->target_ns))
		return miss->frames_since_miss > 0 &&
		       miss->frames_since_miss <= FRAMES_TO_RECOVER &&
		       hearing->late_by_ns <= hearing->repaint_ns &&
		       hearing->held_ns >= hearing->late_by_ns / 2;
	if (!is_known(added_ns) || miss->stages->rest_ns > hearing->refresh_ns)
		return false;
	/* A dropped frame follows a late one only if that took its turn. */
	if (miss->frame->outcome == FRAME_DROPPED && is_known(miss->previous->tick_ns))
		return ns_between(miss->due_ns, miss->previous->tick_ns) > -hearing->refresh_ns / 2;
	if (is_known(miss->frame->target_ns) || !is_known(miss->previous->tick_ns))
		return added_ns < hearing->refresh_ns / 2;
	return !was_ready_in_time(hearing) && hearing->late_by_ns <= hearing->repaint_ns;
}

static struct claim
blame_the_display(const struct hearing *hearing)
{
	const struct miss_case *miss = hearing->miss;
	const struct frame_stages *stages = miss->stages;
	bool is_held = hearing->held_ns >= hearing->late_by_ns / 2;
	bool is_delayed =
		hearing->is_presented && is_known(hearing->headroom_ns) &&
		(was_ready_in_time(hearing) || hearing->display_ns > hearing->repaint_ns ||
		 (miss->baseline->n_added > 0 && hearing->slip_ns < hearing->refresh_ns / 4 &&
		  hearing->headroom_ns >= hearing->refresh_ns / 2));
	enum lack lack;

	if (is_delayed)
		lack = is_known(stages->gpu_end_ns) ? LACK_NOTHING : LACK_GPU_TIME;
	else if (is_held)
		lack = is_known(miss->previous->gpu_end_ns) ? stages->before_lacks : LACK_GPU_TIME;
	else if (miss->baseline->n_added == 0 || stages->before_lacks == LACK_EARLIER_FRAMES)
		lack = LACK_EARLIER_FRAMES;
	else
		lack = hearing->is_presented ? LACK_DEADLINE : LACK_DISPLAY_TIME;
	return (struct claim){ lack ? CAUSE_UNKNOWN : CAUSE_COMPOSITOR, lack, 0, stages };
}

/* The claim of the frame, or of one before it, that explains why it was not ready. */
static bool
find_slow_work(const struct hearing *hearing, const struct excess *own, struct claim *claim)
{
	const struct miss_case *miss = hearing->miss;
	const struct frame_stages *earlier[] = { miss->previous,
						 hearing->is_presented
							 ? miss->slowest_unshown
							 : baseline_newest(miss->baseline) };
	int64_t waited_ns = MAX(hearing->held_ns, hearing->display_ns) - hearing->repaint_ns;

	*claim = largest_claim(hearing, miss->stages, own);
	if (miss->baseline->n_added > 0 &&
	    is_enough(hearing, *claim, hearing->slip_ns,
		      hearing->is_presented ? waited_ns : hearing->held_ns))
		return true;
	for (size_t i = 0; miss->baseline->n_added > 0 && i < ARRAY_SIZE(earlier); i++) {
		struct excess excess;

		if (!earlier[i]->number ||
		    (!hearing->is_presented &&
		     miss->frame->number - earlier[i]->number > FRAMES_TO_RECOVER) ||
		    (earlier[i] == miss->previous && is_known(miss->previous_late_by_ns)))
			continue;
		excess = excess_of(hearing, earlier[i]);
		*claim = largest_claim(hearing, earlier[i], &excess);
		/* A swap that waits for vsync turns a small overrun into a whole refresh. */
		if (is_enough(hearing, *claim, hearing->slip_ns - hearing->held_ns, waited_ns))
			return true;
	}
	*claim = largest_stage(hearing, miss->stages);
	return leaves_nothing_to_spare(hearing, *claim) && waited_ns <= 0;
}

/* An app that submits faster than the display refreshes is not made to wait for one. */
static int64_t
cost_of_a_missed_repaint(const struct hearing *hearing)
{
	int64_t turn_ns = hearing->miss->frame->cadence_ns;

	if (hearing->is_presented || !is_known(turn_ns))
		turn_ns = MAX(turn_ns, hearing->refresh_ns);
	return MIN(turn_ns, 2 * hearing->refresh_ns) / 4 * 5;
}

struct claim
cause_rules_judge(const struct miss_case *miss)
{
	const struct frame *frame = miss->frame;
	struct hearing hearing = { .miss = miss,
				   .is_presented = frame->timing == TIMING_PRESENTED,
				   .refresh_ns = miss->refresh_ns };
	struct excess own = excess_of(&hearing, miss->stages);
	int64_t in_swap_ns = own.ns[STAGE_SWAP_CPU] + own.ns[STAGE_SWAP_RUN_QUEUE];
	struct claim claim;

	hearing.late_by_ns = is_known(frame->late_by_ns) ? frame->late_by_ns : hearing.refresh_ns;
	hearing.repaint_ns = cost_of_a_missed_repaint(&hearing);
	hearing.held_ns = own.ns[STAGE_SWAP_WAIT];
	hearing.display_ns = own.ns[STAGE_DISPLAY];
	hearing.headroom_ns = ns_between(miss->stages->ready_ns, miss->due_ns);
	if (is_known(hearing.headroom_ns)) {
		hearing.headroom_ns -= in_swap_ns;
		hearing.slip_ns = MAX(miss->baseline->shortest_display_ns, 0) - hearing.headroom_ns;
	}

	if (!was_ready_in_time(&hearing) && find_slow_work(&hearing, &own, &claim))
		return claim;
	if (only_follows_a_miss(&hearing))
		return (struct claim){ 0 };
	return blame_the_display(&hearing);
}
