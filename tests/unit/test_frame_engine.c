/* The engine as a live user sees it. The integration tests have its rules. */
#include <malloc.h>

#include "base/clock.h"
#include "metrics/frame_engine.h"
#include "tests/unit/unit.h"

#define N_FRAMES 2000
#define MS ((int64_t)NS_PER_MS)

struct verdict {
	int64_t number, outcome, frame_time_ns, idle_ns, gpu_time_ns, passes_ns, refreshes, timing;
};

struct collector {
	struct frame_owner owner;
	struct verdict verdicts[N_FRAMES]; /* the first ones */
	size_t count;
};

struct arrival {
	struct frame_fact fact;
	uint64_t when;
	int tie_breaker;
};

typedef ARRAY_OF(struct arrival) arrival_list;

static void
take(struct frame_owner *owner, const struct frame *frame)
{
	struct collector *collector = CONTAINER_OF(owner, struct collector, owner);
	struct verdict verdict = { (int64_t)frame->number,
				   frame->outcome,
				   frame->frame_time_ns,
				   frame->idle_ns,
				   frame->gpu_time_ns,
				   0,
				   (int64_t)frame->missed_refreshes,
				   frame->timing };

	ARRAY_FOR_EACH (pass, &frame->passes)
		verdict.passes_ns += (1 + pass->name) * pass->time_ns;
	if (collector->count < N_FRAMES)
		collector->verdicts[collector->count] = verdict;
	collector->count++;
}

static bool
never_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return false;
}

static struct output_refresh
no_refresh(struct frame_owner *owner, uint32_t output, int64_t at_ns)
{
	return (struct output_refresh){ 0 };
}

static struct frame_engine *
start(struct collector *collector)
{
	struct frame_engine *engine = frame_engine_new(&collector->owner);

	*collector = (struct collector){ .owner = { .take = take,
						    .was_suspended = never_suspended,
						    .refresh_at = no_refresh } };
	assert_non_null(engine);
	return engine;
}

static void
add(struct frame_engine *engine, enum frame_fact_type type, uint64_t frame, int64_t at_ns)
{
	struct frame_fact fact = { .type = type, .frame = frame, .at_ns = at_ns };

	fact.end_ns = type == FACT_GPU_INTERVAL ? at_ns + 1
		      : type == FACT_PRESENTED  ? 0
						: UNKNOWN_NS;
	assert_int_equal(frame_engine_add(engine, &fact), 0);
}

static void
list_fact(arrival_list *list, enum frame_fact_type type, uint64_t frame, int64_t at_ns,
	  int64_t detail)
{
	struct frame_fact fact = { .type = type, .frame = frame, .at_ns = at_ns, .end_ns = detail };

	fact.name = (uint32_t)list->count % 2;
	assert_int_equal(ARRAY_APPEND(list, (struct arrival){ .fact = fact }), 0);
}

static void
list_random_frames(arrival_list *list, unsigned *seed)
{
	static const int64_t gaps_ms[] = { 1, 1, 10, 10, 10, 10, 10, 10, 30, 400 };
	int64_t at_ns = 0;

	for (uint64_t frame = 1; frame <= N_FRAMES; frame++) {
		int fate = rand_r(seed) % 10;

		at_ns += gaps_ms[rand_r(seed) % 10] * MS;
		list_fact(list, FACT_BEGIN, frame, at_ns, frame % 7 ? UNKNOWN_NS : at_ns + 9 * MS);
		list_fact(list, fate ? FACT_SUBMIT : FACT_CANCEL, frame, at_ns + MS, MS / 2);
		for (int64_t i = rand_r(seed) % 4; i > 0; i--)
			list_fact(list, FACT_GPU_INTERVAL, frame, at_ns + i * MS,
				  at_ns + 2 * i * MS);
		for (int n_reports = fate < 2 ? 0 : 1 + (fate == 9); n_reports > 0; n_reports--)
			list_fact(list, fate < 4 ? FACT_DROPPED : FACT_PRESENTED, frame,
				  at_ns + (8 + rand_r(seed) % 6) * MS, 10 * MS);
	}
}

static int
by_arrival(const void *a, const void *b)
{
	const struct arrival *first = a, *second = b;

	return COMPARE(first->when, second->when)
		       ?: COMPARE(first->tie_breaker, second->tie_breaker);
}

static void
run(const arrival_list *list, struct collector *collector)
{
	CLEANUP(frame_engine_freep) struct frame_engine *engine = start(collector);

	ARRAY_FOR_EACH (arrival, list)
		assert_int_equal(frame_engine_add(engine, &arrival->fact), 0);
	assert_int_equal(frame_engine_finish(engine), 0);
	assert_int_equal(frame_engine_counts(engine)->too_late, 0);
}

static void
test_the_order_of_arrival_does_not_matter(void **state)
{
	static struct collector in_order, delayed;

	for (unsigned round = 1; round <= 20; round++) {
		arrival_list list = { 0 };
		unsigned seed = round, outcomes = 0;

		list_random_frames(&list, &seed);
		run(&list, &in_order);
		ARRAY_FOR_EACH (arrival, &list) {
			arrival->when =
				arrival->fact.frame + (unsigned)rand_r(&seed) % FRAME_WINDOW;
			arrival->tie_breaker = rand_r(&seed);
		}
		ARRAY_SORT(&list, by_arrival);
		run(&list, &delayed);
		free(list.items);

		for (size_t i = 0; i < in_order.count; i++)
			outcomes |= 1U << in_order.verdicts[i].outcome;
		assert_int_equal(outcomes, (1U << (FRAME_SUPERSEDED + 1)) - 1);
		assert_int_equal(delayed.count, in_order.count);
		assert_memory_equal(delayed.verdicts, in_order.verdicts, sizeof(delayed.verdicts));
	}
}

/* Each is reported as it happens, and a fate up to 30 ms later. */
static void
arrive_in_real_time(arrival_list *list, unsigned *seed)
{
	ARRAY_FOR_EACH (arrival, list) {
		const struct frame_fact *fact = &arrival->fact;
		bool is_fate = fact->type == FACT_PRESENTED || fact->type == FACT_DROPPED;

		arrival->when = (uint64_t)(fact->at_ns + (is_fate ? rand_r(seed) % 30 * MS : 0));
		arrival->tie_breaker = (int)(arrival - list->items);
	}
	ARRAY_SORT(list, by_arrival);
}

/* An app that is by turns paced, uncapped, slow and at rest, on a compositor at 100 Hz. */
static void
list_composited_frames(arrival_list *list, unsigned *seed)
{
	static const int64_t work_ms[] = { 1, 3, 10, 10, 20 };
	int64_t at_ns = 0, pace_ms = 10;

	for (uint64_t frame = 1; frame <= N_FRAMES; frame++) {
		int64_t shown_ns, rest_ns = rand_r(seed) % 50 ? 0 : 400 * MS;

		if (rand_r(seed) % 40 == 0)
			pace_ms = work_ms[rand_r(seed) % 5];
		list_fact(list, FACT_BEGIN, frame, at_ns, UNKNOWN_NS);
		at_ns += (rand_r(seed) % 30 ? pace_ms : 60) * MS;
		list_fact(list, FACT_SUBMIT, frame, at_ns, MS);
		shown_ns = at_ns - at_ns % (10 * MS) + 10 * MS;
		if (rand_r(seed) % 100 == 0 || at_ns + rest_ns + pace_ms * MS < shown_ns)
			list_fact(list, FACT_DROPPED, frame, at_ns + MS, 0);
		else if (rand_r(seed) % 100)
			list_fact(list, FACT_PRESENTED, frame, shown_ns, 10 * MS);
		at_ns += rest_ns;
	}
}

static void
test_hurrying_gives_the_same_verdicts(void **state)
{
	static struct collector patient, hurried;

	for (unsigned round = 1; round <= 20; round++) {
		CLEANUP(frame_engine_freep) struct frame_engine *engine = start(&hurried);
		arrival_list list = { 0 };
		unsigned seed = round, outcomes = 0;
		int64_t look_ns = 0;

		list_composited_frames(&list, &seed);
		run(&list, &patient);
		arrive_in_real_time(&list, &seed);
		hurried.owner.is_presented = true;
		ARRAY_FOR_EACH (arrival, &list) {
			for (; look_ns < (int64_t)arrival->when; look_ns += 100 * MS)
				frame_engine_hurry(engine, look_ns);
			assert_int_equal(frame_engine_add(engine, &arrival->fact), 0);
		}
		frame_engine_hurry(engine, look_ns + 100 * MS);
		free(list.items);

		for (size_t i = 0; i < hurried.count; i++)
			outcomes |= 1U << hurried.verdicts[i].outcome;
		assert_int_equal(outcomes, (1U << (FRAME_SUPERSEDED + 1)) - 1);
		assert_in_range(hurried.count, N_FRAMES - 2, N_FRAMES);
		for (size_t i = 0; i < hurried.count; i++)
			if (memcmp(&hurried.verdicts[i], &patient.verdicts[i],
				   sizeof(struct verdict)) != 0)
				fail_msg("round %u, frame %zu: outcome %d, and not %d", round,
					 i + 1, (int)hurried.verdicts[i].outcome,
					 (int)patient.verdicts[i].outcome);
	}
}

static void
test_the_window_is_256_frames(void **state)
{
	static struct collector collector;
	CLEANUP(frame_engine_freep) struct frame_engine *engine = start(&collector);

	for (uint64_t frame = 1; frame <= 257; frame++) {
		add(engine, FACT_BEGIN, frame, (int64_t)frame * MS);
		add(engine, FACT_SUBMIT, frame, (int64_t)frame * MS);
	}
	add(engine, FACT_DROPPED, 1, MS);
	add(engine, FACT_DROPPED, 2, 2 * MS);
	assert_int_equal(frame_engine_finish(engine), 0);
	assert_int_equal(frame_engine_counts(engine)->too_late, 1);
	assert_int_equal(collector.verdicts[0].outcome, FRAME_DRAWN);
	assert_int_equal(collector.verdicts[1].outcome, FRAME_DROPPED);
}

static void
test_timing_changes_when_presented_times_start(void **state)
{
	static struct collector collector;
	CLEANUP(frame_engine_freep) struct frame_engine *engine = start(&collector);

	for (uint64_t frame = 1; frame <= 1000; frame++) {
		add(engine, FACT_BEGIN, frame, (int64_t)frame * MS);
		add(engine, FACT_SUBMIT, frame, (int64_t)frame * MS);
		if (frame > 900)
			add(engine, FACT_PRESENTED, frame, (int64_t)(frame + 50) * MS);
	}
	assert_int_equal(frame_engine_finish(engine), 0);
	assert_int_equal(collector.verdicts[1].timing, TIMING_SUBMIT);
	assert_int_equal(collector.verdicts[1].frame_time_ns, MS);
	assert_int_equal(collector.verdicts[900].timing, TIMING_PRESENTED);
	assert_false(is_known(collector.verdicts[900].frame_time_ns));
	assert_int_equal(collector.verdicts[901].frame_time_ns, MS);
}

static void
test_a_frame_with_too_much_gpu_work_has_no_gpu_time(void **state)
{
	static struct collector collector;
	CLEANUP(frame_engine_freep) struct frame_engine *engine = start(&collector);

	for (uint64_t frame = 0; frame < 2; frame++) {
		add(engine, FACT_BEGIN, frame, 0);
		add(engine, FACT_SUBMIT, frame, 0);
		for (uint64_t i = 0; i < FRAME_MAX_GPU_INTERVALS + frame; i++)
			add(engine, FACT_GPU_INTERVAL, frame, 2 * (int64_t)i);
	}
	assert_int_equal(frame_engine_finish(engine), 0);
	assert_int_equal(collector.verdicts[0].gpu_time_ns, FRAME_MAX_GPU_INTERVALS);
	assert_false(is_known(collector.verdicts[1].gpu_time_ns));
	assert_int_equal(frame_engine_counts(engine)->too_many, 1);
}

static void
test_memory_does_not_grow_with_the_stream(void **state)
{
	static struct collector collector;
	CLEANUP(frame_engine_freep) struct frame_engine *engine = start(&collector);
	size_t early_bytes = 0;

	for (uint64_t frame = 1; frame <= 200000; frame++) {
		add(engine, FACT_BEGIN, frame, (int64_t)frame * MS);
		add(engine, FACT_GPU_INTERVAL, frame, (int64_t)frame * MS);
		add(engine, FACT_SUBMIT, frame, (int64_t)frame * MS);
		if (frame == 1000)
			early_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
	}
	assert_int_equal(collector.count, 200000 - 2 * FRAME_WINDOW);
	assert_int_equal(mallinfo2().uordblks + mallinfo2().hblkhd, early_bytes);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_order_of_arrival_does_not_matter),
		cmocka_unit_test(test_hurrying_gives_the_same_verdicts),
		cmocka_unit_test(test_the_window_is_256_frames),
		cmocka_unit_test(test_timing_changes_when_presented_times_start),
		cmocka_unit_test(test_a_frame_with_too_much_gpu_work_has_no_gpu_time),
		cmocka_unit_test(test_memory_does_not_grow_with_the_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
