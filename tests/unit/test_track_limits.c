/* The assembler keeps few tracks in use, however many a trace has, and loses no event for it. */
#include "base/macros.h"
#include "tests/unit/unit.h"
#include "trace/ring/assembler.h"
#include "trace/ring/chunk_writer.h"

#define COUNT 20000

static struct seen {
	unsigned n_in_use, most_in_use, n_events, n_cut;
	bool is_retired[2 * COUNT];
	uint64_t n_chunks;
} seen;

static int
take_track(struct trace_sink *sink, const struct trace_track *track)
{
	seen.n_in_use += track->kind != TRACE_TRACK_PROCESS;
	seen.most_in_use = MAX(seen.most_in_use, seen.n_in_use);
	return 0;
}

static void
retire_track(struct trace_sink *sink, uint64_t id)
{
	seen.is_retired[id] = true;
	seen.n_in_use--;
}

static int
take_event(struct trace_sink *sink, const struct trace_event *event)
{
	assert_false(seen.is_retired[event->track_id]);
	seen.n_events++;
	seen.n_cut += event->n_args == 1 && strcmp(event->args[0].key, ARG_CUT) == 0;
	return 0;
}

static struct assembler *
start(void)
{
	static struct trace_sink sink = { .track = take_track,
					  .event = take_event,
					  .retire_track = retire_track };
	struct assembler *assembler;

	seen = (struct seen){ 0 };
	assert_int_equal(assembler_new(&sink, 0, &assembler), 0);
	return assembler;
}

static void
add(struct assembler *assembler, int32_t tid, struct record record)
{
	uint8_t bytes[1024];
	struct chunk_writer writer = { .at = bytes };

	record.category = "gfx";
	record.name = "job";
	chunk_put_head(&writer,
		       &(struct chunk_head){ 1, ++seen.n_chunks, 1, .name = "app", .state = "" });
	chunk_put_thread(&writer, &(struct record_thread){ tid, "worker" });
	chunk_put_record(&writer, &record);
	assert_int_equal(assembler_add_chunk(assembler, bytes, (size_t)(writer.at - bytes)), 0);
}

static struct tally
finish(struct assembler *assembler)
{
	struct tally tally;

	assert_int_equal(assembler_end_producer(assembler, 1, &tally), 0);
	return tally;
}

static void
test_spans_that_all_overlap(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start();

	for (uint64_t i = 1; i <= COUNT; i++)
		add(assembler, 1, (struct record){ RECORD_ASYNC_END, i, COUNT, .id = i });
	assert_int_equal(finish(assembler).kept, COUNT);
	assert_int_equal(seen.n_events, 2 * COUNT);
	assert_int_equal(seen.most_in_use, 8192);
}

static void
test_spans_that_never_end(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start();

	for (uint64_t i = 1; i <= COUNT; i++)
		add(assembler, 1, (struct record){ RECORD_ASYNC_BEGIN, i, .id = i });
	assert_int_equal(finish(assembler).kept, COUNT);
	assert_int_equal(seen.most_in_use, 1);
}

static void
test_a_thread_for_each_job_while_the_first_waits(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start();

	add(assembler, 1, (struct record){ .type = RECORD_BEGIN, .ts_ns = 1 });
	for (int32_t tid = 2; tid < COUNT; tid++)
		add(assembler, tid, (struct record){ .type = RECORD_INSTANT, .ts_ns = 2 });
	add(assembler, 1, (struct record){ RECORD_FAR_END, 3, .duration_ns = 2 });
	assert_int_equal(finish(assembler).kept, COUNT);
	assert_int_equal(seen.n_cut, 0);
	assert_int_equal(seen.most_in_use, 4096);
}

static void
test_a_forgotten_threads_span_is_cut_and_not_shown_again(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start();
	struct tally tally;

	for (int32_t tid = 1; tid <= 4097; tid++)
		add(assembler, tid, (struct record){ .type = RECORD_BEGIN, .ts_ns = 1 });
	assert_int_equal(seen.n_cut, 1);
	for (int32_t tid = 1; tid <= 4097; tid++)
		add(assembler, tid, (struct record){ RECORD_FAR_END, 3, .duration_ns = 2 });
	tally = finish(assembler);
	assert_int_equal(tally.restored, 0);
	assert_int_equal(tally.unmatched, seen.n_cut);
	assert_int_equal(tally.kept + tally.unmatched, 2 * 4097);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spans_that_all_overlap),
		cmocka_unit_test(test_spans_that_never_end),
		cmocka_unit_test(test_a_thread_for_each_job_while_the_first_waits),
		cmocka_unit_test(test_a_forgotten_threads_span_is_cut_and_not_shown_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
