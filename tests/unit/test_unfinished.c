#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/unit.h"
#include "trace/ring/assembler.h"
#include "trace/ring/chunk_writer.h"

static struct assembler *assembler;
static char shown[256];
static size_t n_spans;
static uint64_t n_chunks;

static int
take_track(struct trace_sink *sink, const struct trace_track *track)
{
	return 0;
}

/* Writes "START-END", with a mark if it is unfinished. */
static int
take_event(struct trace_sink *sink, const struct trace_event *event)
{
	size_t used = strlen(shown);

	if (event->type == TRACE_BEGIN) {
		assert_string_equal(event->args[0].string_value, "gfx");
		snprintf(shown + used, sizeof(shown) - used, "%s%" PRIu64 "-",
			 event->n_args == 2 ? "?" : "", event->ts_ns);
		n_spans++;
	} else {
		snprintf(shown + used, sizeof(shown) - used, "%" PRIu64 " ", event->ts_ns);
	}
	return 0;
}

static int
set_up(void **state)
{
	static struct trace_sink sink = { .track = take_track, .event = take_event };

	shown[0] = '\0';
	n_spans = 0;
	return assembler_new(&sink, 0, &assembler);
}

static int
tear_down(void **state)
{
	assembler_free(assembler);
	return 0;
}

/* In a chunk of its own, which does not outlive the call. */
static void
add(const char *lane, uint64_t start_ns, uint64_t end_ns, bool is_unfinished)
{
	const struct trace_arg args[] = { TRACE_STRING("ring", "gfx"),
					  TRACE_BOOL(ARG_UNFINISHED, true) };
	static uint8_t bytes[1024];
	struct chunk_writer writer = { .at = bytes };

	chunk_put_head(&writer,
		       &(struct chunk_head){ 1, ++n_chunks, .name = "tracefs", .state = "" });
	chunk_put_record(&writer, &(struct record){ .type = RECORD_LANE_SPAN,
						    .ts_ns = start_ns,
						    .duration_ns = end_ns - start_ns,
						    .category = CATEGORY_KERNEL_JOB,
						    .name = "job",
						    .lane = lane,
						    .subject_pid = 100,
						    .subject_name = "game",
						    .args = args,
						    .n_args = 1 + is_unfinished });
	assert_int_equal(assembler_add_chunk(assembler, bytes, (size_t)(writer.at - bytes)), 0);
	memset(bytes, 0, sizeof(bytes));
}

static void
end_trace(void)
{
	assert_int_equal(assembler_end_producer(assembler, 1, &(struct tally){ 0 }), 0);
}

static void
test_a_span_that_ends_is_shown_once(void **state)
{
	add("running", 10, 15, true);
	add("running", 11, 16, true);
	add("queued", 11, 17, false);
	add("running", 10, 20, false);
	end_trace();
	assert_string_equal(shown, "11-17 10-20 ?11-16 ");
}

static void
test_spans_that_never_end_take_bounded_memory_and_are_all_shown(void **state)
{
	for (uint64_t i = 1; i <= 5000; i++)
		add("queued", 2 * i, 2 * i + 1, true);
	assert_int_equal(n_spans, 5000 - 4096);
	end_trace();
	assert_int_equal(n_spans, 5000);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_span_that_ends_is_shown_once),
		TEST(test_spans_that_never_end_take_bounded_memory_and_are_all_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
