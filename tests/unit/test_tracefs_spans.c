#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/sources/tracefs_spans.h"
#include "tests/unit/unit.h"

#define ALL_STEPS 7U
#define WITHOUT(step) (ALL_STEPS & ~(1U << (step)))
#define GAME_THREAD 101
#define WORKER 9
#define GONE 555

static char shown[1 << 17];
static unsigned family_steps;
static struct kernel_spans spans;
static bool has_game_ended;

/* Writes "PID NAME START-END", and the flag if there is one. */
static void
take_span(struct source_host *host, const struct source_span *span)
{
	const struct trace_arg *last = &span->args[span->n_args - 1];
	bool has_flag = last->type == TRACE_ARG_BOOL && last->bool_value;
	size_t used = strlen(shown);

	assert_string_equal(span->process, span->pid ? "a) 1 (b" : "");
	snprintf(shown + used, sizeof(shown) - used, "%d %s %" PRIu64 "-%" PRIu64 "%s%s; ",
		 span->pid, span->name, span->start_ns / NS_PER_MS, span->end_ns / NS_PER_MS,
		 has_flag ? " " : "", has_flag ? last->key : "");
}

static ssize_t
read_proc(void *context, const char *path, void *bytes, size_t size)
{
	static const char *const files[][2] = {
		{ "/proc/101/status", "Name:\trender\nTgid:\t100\nPid:\t101\n" },
		{ "/proc/100/stat", "100 (a) 1 (b) S 1 100 100 0 -1 4194304 95\n" },
		{ "/proc/9/status", "Name:\tkworker/0:1\nTgid:\t9\nPid:\t9\n" },
		{ "/proc/9/stat", "9 (kworker/0:1) I 2 0 0 0 -1 69238880 0\n" },
	};

	for (size_t i = has_game_ended ? 2 : 0; i < ARRAY_SIZE(files); i++)
		if (strcmp(path, files[i][0]) == 0)
			return snprintf(bytes, size, "%s", files[i][1]);
	return -ENOENT;
}

static int
set_up(void **state)
{
	static struct source_host host = { .span = take_span };
	static const struct gpu_files files = { .root = "", .fetch = read_proc };

	kernel_spans_clear(&spans);
	spans = (struct kernel_spans){ .host = &host, .owners.files = &files };
	shown[0] = '\0';
	family_steps = ALL_STEPS;
	has_game_ended = false;
	return 0;
}

static void
fire(struct kernel_event event, uint64_t ms, enum kernel_step step, int tid)
{
	event.at_ns = ms * NS_PER_MS;
	event.step = step;
	event.family_steps = event.family >= FAMILY_FENCE_WAITS ? WITHOUT(STEP_RUN) : family_steps;
	event.numbers[FIELD_TID] = (uint64_t)tid;
	kernel_spans_add(&spans, &event);
}

static struct kernel_event
old_job(uint64_t pointer, uint64_t id)
{
	return (struct kernel_event){ .family = FAMILY_OLD_SCHEDULER,
				      .numbers = {
					      [FIELD_FENCE_POINTER] = pointer, [FIELD_JOB] = id } };
}

static struct kernel_event
fence(enum kernel_family family, uint64_t context, uint64_t seqno)
{
	return (struct kernel_event){
		.family = family, .numbers = { [FIELD_CONTEXT] = context, [FIELD_SEQNO] = seqno }
	};
}

static struct kernel_event
job_of_client(uint64_t seqno, uint64_t client)
{
	struct kernel_event event = fence(FAMILY_SCHEDULER, 1, seqno);

	event.numbers[FIELD_CLIENT] = client;
	return event;
}

static void
expect(const char *text)
{
	assert_string_equal(shown, text);
	shown[0] = '\0';
}

static void
test_jobs_pair_by_fence_and_stay_with_their_submitter(void **state)
{
	fire(old_job(0xa0, 1), 1, STEP_BEGIN, GAME_THREAD);
	fire(old_job(0xb0, 1), 2, STEP_BEGIN, WORKER);
	fire(old_job(0xb0, 1), 3, STEP_RUN, GAME_THREAD);
	fire(old_job(0xa0, 1), 4, STEP_RUN, WORKER);
	fire(old_job(0xa0, 0), 5, STEP_END, 0);
	fire(old_job(0xb0, 0), 6, STEP_END, GAME_THREAD);
	expect("0 queued 2-3; 100 queued 1-4; 100 running 4-5; 0 running 3-6; ");
	assert_null(spans.open);
}

static void
test_a_reused_pointer_is_another_job(void **state)
{
	fire(old_job(0xa0, 1), 1, STEP_BEGIN, GAME_THREAD);
	fire(old_job(0xa0, 2), 2, STEP_BEGIN, GAME_THREAD);
	expect("100 queued 1-2 judder_cut; ");
	fire(old_job(0xa0, 3), 3, STEP_RUN, WORKER);
	fire(old_job(0xa0, 0), 4, STEP_END, 0);
	expect("100 queued 2-3 judder_cut; 0 running 3-4; ");
	fire(old_job(0xa0, 4), 5, STEP_BEGIN, GAME_THREAD);
	fire(old_job(0xa0, 0), 6, STEP_END, 0);
	fire(old_job(0xa0, 0), 7, STEP_END, 0);
	expect("100 queued 5-6 judder_cut; ");
}

static void
test_a_client_id_stands_in_for_a_worker_or_a_thread_that_is_gone(void **state)
{
	const struct {
		int tid;
		uint64_t client;
	} jobs[] = { { GAME_THREAD, 7 },  { WORKER, 7 },      { GONE, 7 },
		     { WORKER, 7 + 251 }, { GAME_THREAD, 0 }, { WORKER, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		fire(job_of_client(i, jobs[i].client), i, STEP_BEGIN, jobs[i].tid);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		fire(job_of_client(i, jobs[i].client), 9, STEP_RUN, WORKER);
	expect("100 queued 0-9; 100 queued 1-9; 100 queued 2-9; 0 queued 3-9; 100 queued 4-9; "
	       "0 queued 5-9; ");
}

static void
test_a_thread_is_remembered_for_a_while_after_its_end(void **state)
{
	const uint64_t starts_ms[] = { 0, 1500, 9000 };

	for (size_t i = 0; i < ARRAY_SIZE(starts_ms); i++) {
		fire(fence(FAMILY_FENCE_WAITS, 1, 1), starts_ms[i], STEP_BEGIN, GAME_THREAD);
		fire(fence(FAMILY_FENCE_WAITS, 1, 1), starts_ms[i] + 1, STEP_END, GAME_THREAD);
		has_game_ended = true;
	}
	expect("100 fence wait 0-1; 100 fence wait 1500-1501; 0 fence wait 9000-9001; ");
}

static void
test_each_stage_of_a_hang_shows_once_early_and_then_whole(void **state)
{
	fire(old_job(0xa0, 1), 1, STEP_BEGIN, GAME_THREAD);
	kernel_spans_show_overdue(&spans, 500 * NS_PER_MS);
	expect("");
	kernel_spans_show_overdue(&spans, 501 * NS_PER_MS);
	kernel_spans_show_overdue(&spans, 1200 * NS_PER_MS);
	fire(old_job(0xa0, 1), 2000, STEP_RUN, WORKER);
	expect("100 queued 1-501 unfinished; 100 queued 1-2000; ");
	kernel_spans_show_overdue(&spans, 2600 * NS_PER_MS);
	fire(old_job(0xa0, 0), 9000, STEP_END, 0);
	expect("100 running 2000-2600 unfinished; 100 running 2000-9000; ");
}

static void
test_jobs_that_never_end_take_bounded_memory(void **state)
{
	for (uint64_t i = 1; i <= KERNEL_OPEN_MAX + 2; i++)
		fire(old_job(i, i), i, STEP_BEGIN, GAME_THREAD);
	expect("100 queued 1-2049 judder_cut; 100 queued 2-2050 judder_cut; ");
}

static void
test_nothing_pairs_across_a_loss(void **state)
{
	fire(old_job(0xa0, 1), 1, STEP_RUN, WORKER);
	fire(fence(FAMILY_FENCE_WAITS, 1, 1), 2, STEP_BEGIN, GAME_THREAD);
	kernel_spans_cut(&spans, 3 * NS_PER_MS);
	fire(old_job(0xa0, 0), 8, STEP_END, 0);
	fire(fence(FAMILY_FENCE_WAITS, 1, 1), 9, STEP_END, GAME_THREAD);
	expect("0 running 1-3 judder_cut; 100 fence wait 2-3 judder_cut; ");
}

static void
test_waits_pair_by_thread_and_an_i915_wait_counts_once(void **state)
{
	fire(fence(FAMILY_FENCE_WAITS, 5, 1), 1, STEP_BEGIN, GAME_THREAD);
	fire(fence(FAMILY_I915_WAITS, UINT64_C(1) << 32 | 5, 1), 2, STEP_BEGIN, GAME_THREAD);
	fire(fence(FAMILY_I915_WAITS, 5, 1), 3, STEP_BEGIN, WORKER);
	fire(fence(FAMILY_I915_WAITS, 5, 1), 4, STEP_END, WORKER);
	fire(fence(FAMILY_I915_WAITS, UINT64_C(1) << 32 | 5, 1), 5, STEP_END, GAME_THREAD);
	fire(fence(FAMILY_FENCE_WAITS, 5, 1), 6, STEP_END, GAME_THREAD);
	expect("0 fence wait 3-4; 100 fence wait 1-5; ");
}

static void
test_a_missing_event_costs_only_what_needs_it(void **state)
{
	const char *const wanted[] = { [STEP_BEGIN] = "0 running 1-2; ",
				       [STEP_RUN] = "100 submitted 0-2; ",
				       [STEP_END] = "100 queued 0-1; " };

	for (enum kernel_step missing = 0; missing < N_KERNEL_STEPS; missing++) {
		family_steps = WITHOUT(missing);
		for (enum kernel_step step = 0; step < N_KERNEL_STEPS; step++)
			if (step != missing)
				fire(old_job(0xa0, 1), step, step, GAME_THREAD);
		expect(wanted[missing]);
		assert_null(spans.open);
	}
}

#define TEST(function) cmocka_unit_test_setup(function, set_up)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_jobs_pair_by_fence_and_stay_with_their_submitter),
		TEST(test_a_reused_pointer_is_another_job),
		TEST(test_a_client_id_stands_in_for_a_worker_or_a_thread_that_is_gone),
		TEST(test_a_thread_is_remembered_for_a_while_after_its_end),
		TEST(test_each_stage_of_a_hang_shows_once_early_and_then_whole),
		TEST(test_jobs_that_never_end_take_bounded_memory),
		TEST(test_nothing_pairs_across_a_loss),
		TEST(test_waits_pair_by_thread_and_an_i915_wait_counts_once),
		TEST(test_a_missing_event_costs_only_what_needs_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
