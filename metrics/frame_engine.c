/* The window in which facts are gathered into frames. frame_judge.c takes them from there. */
#include "metrics/frame_engine.h"

#include <string.h>

#include "metrics/frame_judge.h"

struct gpu_interval {
	int64_t start_ns, end_ns;
	uint32_t name;
};

struct slot {
	bool is_used, has_too_many_intervals, has_news;
	struct frame frame;
	ARRAY_OF(struct gpu_interval) intervals; /* keeps its room for the next frame */
};

struct frame_engine {
	uint64_t newest; /* frame; a fact about one shows that it has begun */
	/* The frames before the first went to the judge early, and those before the second have no
	 * news. */
	uint64_t first_unhurried, first_with_news;
	bool has_drops;
	struct slot window[FRAME_WINDOW];
	struct frame_judge judge;
};

struct frame_engine *
frame_engine_new(struct frame_owner *owner)
{
	struct frame_engine *engine = calloc(1, sizeof(*engine));

	if (engine)
		frame_judge_init(&engine->judge, owner);
	return engine;
}

void
frame_engine_free(struct frame_engine *engine)
{
	if (!engine)
		return;
	for (size_t i = 0; i < FRAME_WINDOW; i++) {
		free(engine->window[i].frame.passes.items);
		free(engine->window[i].intervals.items);
	}
	frame_judge_deinit(&engine->judge);
	free(engine);
}

const struct frame_engine_counts *
frame_engine_counts(const struct frame_engine *engine)
{
	return &engine->judge.counts;
}

static int
by_start(const void *a, const void *b)
{
	const struct gpu_interval *first = a, *second = b;

	return COMPARE(first->start_ns, second->start_ns);
}

static int
by_name_and_start(const void *a, const void *b)
{
	const struct gpu_interval *first = a, *second = b;

	return COMPARE(first->name, second->name) ?: by_start(a, b);
}

/* Of intervals sorted by start. */
static int64_t
union_length(const struct gpu_interval *intervals, size_t count)
{
	int64_t length_ns = 0, covered_ns = intervals[0].start_ns;

	for (const struct gpu_interval *next = intervals; next < intervals + count; next++) {
		length_ns += MAX(next->end_ns - MAX(next->start_ns, covered_ns), 0);
		covered_ns = MAX(covered_ns, next->end_ns);
	}
	return length_ns;
}

static void
measure_gpu(struct slot *slot)
{
	struct frame *frame = &slot->frame;

	frame->gpu_start_ns = frame->gpu_time_ns = UNKNOWN_NS;
	/* Where the begin is not in the trace, some of the work may not be either. */
	if (slot->intervals.count == 0 || slot->has_too_many_intervals ||
	    !is_known(frame->begin_ns))
		return;
	ARRAY_SORT(&slot->intervals, by_start);
	frame->gpu_start_ns = slot->intervals.items[0].start_ns;
	frame->gpu_time_ns = union_length(slot->intervals.items, slot->intervals.count);
}

static int
measure_gpu_passes(struct slot *slot, struct frame *frame)
{
	const struct gpu_interval *intervals = slot->intervals.items;
	size_t count = slot->intervals.count;

	if (!is_known(frame->gpu_time_ns))
		return 0;
	ARRAY_SORT(&slot->intervals, by_name_and_start);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct frame_pass pass = { .name = intervals[first].name, .is_gpu = true };

		while (end < count && intervals[end].name == pass.name)
			end++;
		pass.time_ns = union_length(intervals + first, end - first);
		if (ARRAY_APPEND(&frame->passes, pass) < 0)
			return -ENOMEM;
	}
	return 0;
}

static struct frame
without_passes(const struct frame *frame)
{
	struct frame copy = *frame;

	memset(&copy.passes, 0, sizeof(copy.passes));
	return copy;
}

/* For the judge, while the window keeps the frame. If memory is short, some passes are missing. */
static struct frame
with_gpu_passes(struct slot *slot)
{
	struct frame frame = without_passes(&slot->frame);

	(void)measure_gpu_passes(slot, &frame);
	return frame;
}

static void
tell_news(struct frame_engine *engine, struct slot *slot)
{
	struct frame_owner *owner = engine->judge.owner;
	struct frame frame;

	if (!slot->has_news)
		return;
	slot->has_news = false;
	measure_gpu(slot);
	if (slot->frame.number < engine->first_unhurried) {
		frame = with_gpu_passes(slot);
		frame_judge_amend(&engine->judge, &frame);
		free(frame.passes.items);
	}
	if (!owner->take_change || slot->frame.is_cancelled)
		return;
	frame = without_passes(&slot->frame);
	frame_judge_mark_suspend(&engine->judge, &frame);
	owner->take_change(owner, &frame);
}

/* Passes on the oldest `count` frames of the window. */
static int
complete_oldest(struct frame_engine *engine, uint64_t count)
{
	for (uint64_t i = 1; i <= MIN(count, FRAME_WINDOW); i++) {
		struct slot *slot = &engine->window[(engine->newest + i) % FRAME_WINDOW];

		if (!slot->is_used)
			continue;
		tell_news(engine, slot);
		if (slot->frame.number < engine->first_unhurried)
			free(slot->frame.passes.items);
		else if (measure_gpu_passes(slot, &slot->frame) < 0)
			return -ENOMEM;
		else
			frame_judge_add(&engine->judge, &slot->frame);
		slot->frame.passes.items = NULL;
		slot->is_used = false;
	}
	return 0;
}

static void
open_slot(struct slot *slot, uint64_t number)
{
	slot->is_used = true;
	slot->has_too_many_intervals = false;
	slot->intervals.count = 0;
	slot->frame = (struct frame){ .number = number,
				      .begin_ns = UNKNOWN_NS,
				      .target_ns = UNKNOWN_NS,
				      .submit_ns = UNKNOWN_NS,
				      .swap_end_ns = UNKNOWN_NS,
				      .latched_ns = UNKNOWN_NS,
				      .presented_ns = UNKNOWN_NS,
				      .dropped_ns = UNKNOWN_NS,
				      .cpu_time_ns = UNKNOWN_NS,
				      .gpu_start_ns = UNKNOWN_NS,
				      .gpu_time_ns = UNKNOWN_NS,
				      .gpu_end_ns = UNKNOWN_NS,
				      .lead_ns = UNKNOWN_NS,
				      .thread_times = THREAD_TIMES_UNKNOWN };
}

/* Of a thing reported twice, as for a surface on two outputs, the earlier counts. */
static bool
keep_earlier(int64_t *kept_ns, int64_t at_ns)
{
	if (is_known(*kept_ns) && *kept_ns <= at_ns)
		return false;
	*kept_ns = at_ns;
	return true;
}

static int
add_work(struct frame_engine *engine, struct slot *slot, const struct frame_fact *fact)
{
	size_t max_intervals = engine->judge.owner->max_gpu_intervals ?: FRAME_MAX_GPU_INTERVALS;
	struct frame *frame = &slot->frame;

	if (fact->type == FACT_CPU_PASS && frame->passes.count < FRAME_MAX_CPU_PASSES)
		return ARRAY_APPEND(
			&frame->passes,
			(struct frame_pass){ fact->name, false, fact->cpu_ns, fact->length_ns });
	if (fact->type == FACT_GPU_INTERVAL && slot->intervals.count < max_intervals)
		return ARRAY_APPEND(&slot->intervals,
				    (struct gpu_interval){ fact->at_ns, fact->end_ns, fact->name });
	slot->has_too_many_intervals |= fact->type == FACT_GPU_INTERVAL;
	engine->judge.counts.too_many++;
	return 0;
}

static void
add_thread_times(struct thread_times *times, const struct thread_times *more)
{
	times->run_queue_ns = MAX(times->run_queue_ns, more->run_queue_ns);
	times->driver_wait_ns = MAX(times->driver_wait_ns, more->driver_wait_ns);
	times->prior_cpu_ns = MAX(times->prior_cpu_ns, more->prior_cpu_ns);
	times->prior_run_queue_ns = MAX(times->prior_run_queue_ns, more->prior_run_queue_ns);
}

static int
apply(struct frame_engine *engine, struct slot *slot, const struct frame_fact *fact)
{
	struct frame *frame = &slot->frame;

	switch (fact->type) {
	case FACT_BEGIN:
		keep_earlier(&frame->begin_ns, fact->at_ns);
		frame->target_ns = MAX(frame->target_ns, fact->target_ns);
		frame->output = MAX(frame->output, fact->name);
		break;
	case FACT_LEAD:
		frame->lead_ns = MAX(frame->lead_ns, fact->lead_ns);
		break;
	case FACT_THREAD_TIMES:
		add_thread_times(&frame->thread_times, &fact->thread_times);
		break;
	case FACT_SUBMIT:
		if (keep_earlier(&frame->submit_ns, fact->at_ns))
			frame->cpu_time_ns = fact->cpu_ns;
		break;
	case FACT_CANCEL:
		frame->is_cancelled = true;
		break;
	case FACT_SWAP_END:
		keep_earlier(&frame->swap_end_ns, fact->at_ns);
		break;
	case FACT_LATCHED:
		keep_earlier(&frame->latched_ns, fact->at_ns);
		break;
	case FACT_PRESENTED:
		if (keep_earlier(&frame->presented_ns, fact->at_ns)) {
			frame->refresh_ns = fact->refresh_ns;
			frame->has_variable_refresh = fact->has_variable_refresh;
		}
		break;
	case FACT_DROPPED:
		keep_earlier(&frame->dropped_ns, fact->at_ns);
		engine->has_drops = true;
		break;
	case FACT_GPU_FINISHED:
		frame->gpu_end_ns = MAX(frame->gpu_end_ns, fact->at_ns);
		break;
	case FACT_GPU_INTERVAL:
		frame->gpu_end_ns = MAX(frame->gpu_end_ns, fact->end_ns);
		return add_work(engine, slot, fact);
	case FACT_CPU_PASS:
		return add_work(engine, slot, fact);
	}
	return 0;
}

int
frame_engine_add(struct frame_engine *engine, const struct frame_fact *fact)
{
	struct slot *slot = &engine->window[fact->frame % FRAME_WINDOW];

	if (fact->frame > engine->newest) {
		if (complete_oldest(engine, fact->frame - engine->newest) < 0)
			return -ENOMEM;
		engine->newest = fact->frame;
	}
	if (engine->newest - fact->frame >= FRAME_WINDOW) {
		engine->judge.counts.too_late++;
		return 0;
	}
	if (!slot->is_used)
		open_slot(slot, fact->frame);
	slot->has_news = true;
	engine->first_with_news = MIN(engine->first_with_news, fact->frame);
	return apply(engine, slot, fact);
}

/* NULL if nothing is known of it. */
static struct slot *
slot_of(struct frame_engine *engine, uint64_t number)
{
	struct slot *slot = &engine->window[number % FRAME_WINDOW];

	return slot->is_used ? slot : NULL;
}

static bool
has_fate(const struct frame_engine *engine, const struct slot *slot, int64_t now_ns)
{
	const struct frame *frame = slot ? &slot->frame : NULL;

	if (!frame || !is_known(frame->submit_ns))
		return frame && frame->is_cancelled;
	if (frame->is_cancelled || is_known(frame->presented_ns) || is_known(frame->dropped_ns))
		return true;
	/* Where only drops are reported, no news is good news after a while. */
	return !engine->judge.owner->is_presented &&
	       (!engine->has_drops || now_ns - frame->submit_ns >= FRAME_PATIENCE_NS);
}

/* The frame after the newest that was shown so long ago that no earlier one is worth waiting for.
 */
static uint64_t
first_worth_waiting_for(struct frame_engine *engine, int64_t now_ns)
{
	uint64_t end = engine->newest + 1;

	for (; end > engine->first_unhurried; end--) {
		const struct slot *slot = slot_of(engine, end - 1);
		int64_t tick_ns = has_fate(engine, slot, now_ns) && !slot->frame.is_cancelled
					  ? frame_judge_tick(&engine->judge, &slot->frame)
					  : UNKNOWN_NS;

		if (ns_between(tick_ns, now_ns) >= FRAME_PATIENCE_NS)
			break;
	}
	return end;
}

void
frame_engine_hurry(struct frame_engine *engine, int64_t now_ns)
{
	uint64_t end = engine->newest + 1, oldest = end - MIN(end, FRAME_WINDOW), wait_from;
	struct slot *slot = NULL;

	engine->judge.explainer.is_hurried = true;
	for (uint64_t number = MAX(engine->first_with_news, oldest); number < end; number++)
		if (slot_of(engine, number))
			tell_news(engine, slot_of(engine, number));
	engine->first_with_news = end;

	engine->first_unhurried = MAX(engine->first_unhurried, oldest);
	wait_from = first_worth_waiting_for(engine, now_ns);
	/* What came before the first frame that was heard of is not to come. */
	while (!engine->judge.has_begun && engine->first_unhurried < end &&
	       !slot_of(engine, engine->first_unhurried))
		engine->first_unhurried++;
	for (; engine->first_unhurried < end; engine->first_unhurried++) {
		struct frame frame;

		slot = slot_of(engine, engine->first_unhurried);
		if (engine->first_unhurried >= wait_from && !has_fate(engine, slot, now_ns))
			break;
		if (slot) {
			frame = with_gpu_passes(slot);
			frame_judge_add(&engine->judge, &frame);
		}
	}
	frame_judge_hurry(&engine->judge, now_ns,
			  engine->first_unhurried < end && slot ? slot->frame.submit_ns
								: UNKNOWN_NS);
}

bool
frame_engine_is_settling(const struct frame_engine *engine)
{
	return engine->judge.explainer.count > 0;
}

void
frame_engine_foresee(const struct frame_engine *engine, struct frame_owner *owner)
{
	explainer_foresee(&engine->judge.explainer, owner);
}

const struct frame *
frame_engine_unfinished(struct frame_engine *engine, uint64_t after)
{
	const struct frame *oldest = NULL;

	for (uint64_t number = engine->newest;
	     number > after && engine->newest - number < FRAME_WINDOW; number--) {
		const struct slot *slot = slot_of(engine, number);

		if (!slot || slot->frame.is_cancelled)
			continue;
		if (is_known(slot->frame.submit_ns))
			break;
		if (is_known(slot->frame.begin_ns))
			oldest = &slot->frame;
	}
	return oldest;
}

int
frame_engine_finish(struct frame_engine *engine)
{
	int r = complete_oldest(engine, FRAME_WINDOW);

	if (r == 0)
		frame_judge_finish(&engine->judge);
	return r;
}
