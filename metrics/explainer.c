#include "metrics/explainer.h"

#include "base/text.h"
#include "metrics/miss_evidence.h"

void
explainer_init(struct explainer *explainer, struct frame_owner *owner)
{
	explainer->owner = owner;
	explainer->last_tick_ns = explainer->previous_late_by_ns = UNKNOWN_NS;
}

static struct frame *
waiting_at(const struct explainer *explainer, size_t place)
{
	return &explainer->waiting[(explainer->first + place) & (explainer->capacity - 1)];
}

void
explainer_deinit(struct explainer *explainer)
{
	for (size_t i = 0; i < explainer->count; i++)
		free(waiting_at(explainer, i)->passes.items);
	free(explainer->waiting);
	free(explainer->previous.passes.items);
	free(explainer->slowest_unshown.passes.items);
	baseline_deinit(&explainer->baseline);
}

/* The time of this frame and of those dropped before it. The limits only keep it in range. */
static int64_t
turns_since_tick(const struct explainer *explainer, const struct frame *frame)
{
	int64_t turn_ns = is_known(frame->cadence_ns) ? frame->cadence_ns : explainer->refresh_ns;

	return MIN(turn_ns, INT32_MAX) * MIN(explainer->n_dropped + 1, INT16_MAX);
}

static int64_t
due_time(const struct explainer *explainer, const struct frame *frame)
{
	if (is_known(frame->target_ns))
		return frame->target_ns;
	if (is_known(frame->late_by_ns))
		return frame->tick_ns - frame->late_by_ns;
	/* After a rest there is no pace that says when a dropped frame was due. */
	if (!is_known(explainer->last_tick_ns) || !is_known(frame->cadence_ns) ||
	    frame->rest_ns > frame->cadence_ns)
		return UNKNOWN_NS;
	return explainer->last_tick_ns + turns_since_tick(explainer, frame);
}

/* How late it can make the next frame that is shown. */
static int64_t
cost_of_drop(const struct explainer *explainer, const struct frame *frame,
	     const struct frame_stages *stages)
{
	int64_t overdue_ns = ns_between(due_time(explainer, frame), stages->ready_ns);

	return turns_since_tick(explainer, frame) +
	       (overdue_ns > 0 ? overdue_ns + explainer->refresh_ns : 0);
}

/* The surroundings may reuse theirs before a later miss that carries this one on. */
static void
keep_name(const char **name, char copy[EXPLAINER_NAME_BYTES])
{
	if (!*name)
		return;
	text_copy(copy, EXPLAINER_NAME_BYTES, *name);
	*name = copy;
}

static void
make_baseline_of_previous(struct explainer *explainer)
{
	baseline_add(&explainer->baseline, &explainer->previous);
	explainer->previous.passes = (frame_passes){ 0 };
}

static void
explain_miss(struct explainer *explainer, const struct frame *frame,
	     const struct frame_stages *stages)
{
	struct evidence *evidence = &explainer->evidence;
	struct miss_case miss = { .frame = frame,
				  .stages = stages,
				  .baseline = &explainer->baseline,
				  .refresh_ns = explainer->refresh_ns,
				  .due_ns = due_time(explainer, frame),
				  .previous = &explainer->previous,
				  .slowest_unshown = &explainer->slowest_unshown,
				  .previous_late_by_ns = explainer->previous_late_by_ns };
	struct claim claim;

	if (is_known(miss.previous_late_by_ns))
		miss.previous_cause = evidence->cause;
	else if (explainer->previous.number && explainer->baseline.n_added == 0)
		make_baseline_of_previous(explainer);
	if (explainer->last_missed)
		miss.frames_since_miss = frame->number - explainer->last_missed;
	explainer->last_missed = frame->number;
	baseline_update(&explainer->baseline);
	claim = cause_rules_judge(&miss);
	if (claim.stages) {
		explainer->culprit = miss_evidence_gather(explainer->owner, &miss, claim, evidence);
		keep_name(&evidence->other_client, explainer->other_client);
		keep_name(&evidence->throttled, explainer->throttled);
	}
	evidence->earlier_frame = explainer->culprit == frame->number ? 0 : explainer->culprit;
	miss_evidence_add_lateness(explainer->owner, &miss, evidence);
}

static int64_t
length_of(const struct frame_stages *stages)
{
	return stages->number ? ns_between(stages->from_ns, stages->ready_ns) : UNKNOWN_NS;
}

static void
swap_stages(struct frame_stages *a, struct frame_stages *b)
{
	struct frame_stages kept = *a;

	*a = *b;
	*b = kept;
}

static void
retire(struct explainer *explainer, struct frame_stages *stages)
{
	if (stages->number)
		baseline_add(&explainer->baseline, stages);
	stages->number = 0;
	stages->passes = (frame_passes){ 0 };
}

/* A frame can be what made the next one late, so it is no part of that one's baseline. */
static void
retire_previous(struct explainer *explainer, bool is_shown)
{
	struct frame_stages *previous = &explainer->previous;

	if (is_known(explainer->previous_late_by_ns)) {
		free(previous->passes.items);
	} else {
		if (!is_known(previous->tick_ns) &&
		    length_of(previous) > length_of(&explainer->slowest_unshown))
			swap_stages(previous, &explainer->slowest_unshown);
		retire(explainer, previous);
	}
	if (is_shown)
		retire(explainer, &explainer->slowest_unshown);
}

static void
explain(struct explainer *explainer, const struct frame *frame, const struct frame *next)
{
	bool is_dropped = frame->outcome == FRAME_DROPPED;
	bool is_missed = is_dropped || frame->outcome == FRAME_DELAYED;
	struct frame_stages stages;

	if (is_known(frame->tick_ns) || !explainer->refresh_ns)
		explainer->refresh_ns = frame_refresh(frame);
	frame_stages_measure(&stages, frame, &explainer->previous, next);
	if (is_missed)
		explain_miss(explainer, frame, &stages);
	explainer->owner->take_explained(explainer->owner, frame,
					 is_missed ? &explainer->evidence : NULL);

	retire_previous(explainer, is_known(frame->tick_ns));
	explainer->previous = stages;
	explainer->previous_late_by_ns =
		is_dropped ? cost_of_drop(explainer, frame, &stages) : frame->late_by_ns;
	explainer->n_dropped = is_known(frame->tick_ns) ? 0 : explainer->n_dropped + is_dropped;
	explainer->last_tick_ns = MAX(explainer->last_tick_ns, frame->tick_ns);
}

static void
explain_first(struct explainer *explainer)
{
	explain(explainer, waiting_at(explainer, 0),
		explainer->count > 1 ? waiting_at(explainer, 1) : NULL);
	explainer->first++;
	explainer->count--;
}

static bool
grow(struct explainer *explainer)
{
	size_t capacity = MAX(2 * explainer->capacity, 2);
	struct frame *frames = malloc(capacity * sizeof(*frames));

	if (!frames)
		return false;
	for (size_t i = 0; i < explainer->count; i++)
		frames[i] = *waiting_at(explainer, i);
	free(explainer->waiting);
	explainer->waiting = frames;
	explainer->capacity = capacity;
	explainer->first = 0;
	return true;
}

void
explainer_add(struct explainer *explainer, const struct frame *frame)
{
	/* Complete frames wait only for the next, which says what happened in their swap. */
	size_t limit = explainer->is_hurried ? FRAME_WINDOW : 2;

	if (!explainer->owner->take_explained) {
		free(frame->passes.items);
		return;
	}
	if (explainer->count == explainer->capacity &&
	    (explainer->capacity >= limit || !grow(explainer))) {
		if (explainer->count == 0) {
			explain(explainer, frame, NULL);
			return;
		}
		explain_first(explainer);
	}
	*waiting_at(explainer, explainer->count++) = *frame;
}

void
explainer_amend(struct explainer *explainer, const struct frame *frame)
{
	for (size_t place = explainer->count; place > 0; place--) {
		struct frame *waiting = waiting_at(explainer, place - 1);

		if (waiting->number == frame->number) {
			frame_take_details(waiting, frame);
			return;
		}
	}
}

/* GPU times are read some frames later, however long those take. */
static bool
awaits_gpu(const struct explainer *explainer)
{
	if (!explainer->previous.number || !is_known(explainer->previous.gpu_end_ns))
		return false;
	for (size_t i = 0; i < explainer->count; i++)
		if (is_known(waiting_at(explainer, i)->gpu_end_ns))
			return false;
	return true;
}

void
explainer_hurry(struct explainer *explainer, int64_t now_ns)
{
	while (explainer->count > 0) {
		const struct frame *frame = waiting_at(explainer, 0);
		int64_t end_ns = MAX(MAX(frame->submit_ns, frame->gpu_end_ns),
				     MAX(frame->presented_ns, frame->dropped_ns));
		int64_t age_ns = now_ns - MAX(end_ns, 0);

		if (age_ns < FRAME_SETTLE_NS ||
		    (age_ns < FRAME_GPU_WAIT_NS && awaits_gpu(explainer)))
			return;
		explain_first(explainer);
	}
}

void
explainer_finish(struct explainer *explainer)
{
	while (explainer->count > 0)
		explain_first(explainer);
}

/* Or with none, if memory is short. */
static void
replace_with_copy(frame_passes *passes)
{
	frame_passes copy = { 0 };

	ARRAY_FOR_EACH (pass, passes)
		(void)ARRAY_APPEND(&copy, *pass);
	*passes = copy;
}

void
explainer_foresee(const struct explainer *explainer, struct frame_owner *owner)
{
	struct explainer copy;

	if (explainer->count == 0)
		return;
	copy = *explainer;
	copy.owner = owner;
	replace_with_copy(&copy.previous.passes);
	replace_with_copy(&copy.slowest_unshown.passes);
	for (size_t i = 0; i < ARRAY_SIZE(copy.baseline.frames); i++)
		replace_with_copy(&copy.baseline.frames[i].passes);
	copy.waiting = NULL;
	copy.count = 0;
	for (size_t i = 0; i < explainer->count; i++) {
		struct frame frame = *waiting_at(explainer, i);

		replace_with_copy(&frame.passes);
		explain(&copy, &frame,
			i + 1 < explainer->count ? waiting_at(explainer, i + 1) : NULL);
	}
	explainer_deinit(&copy);
}
