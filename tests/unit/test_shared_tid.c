/* The assembler, when several threads' records bear one tid. */
#include "base/macros.h"
#include "base/text.h"
#include "tests/unit/unit.h"
#include "trace/ring/assembler.h"
#include "trace/ring/chunk_writer.h"

static struct seen {
	unsigned depth, deepest, n_cut;
	char last_name[16];
	uint64_t n_chunks;
} seen;

static int
take_track(struct trace_sink *sink, const struct trace_track *track)
{
	return 0;
}

static int
take_event(struct trace_sink *sink, const struct trace_event *event)
{
	if (event->type == TRACE_BEGIN) {
		seen.depth++;
		seen.deepest = MAX(seen.deepest, seen.depth);
		text_copy(seen.last_name, sizeof(seen.last_name), event->name);
	} else {
		seen.depth--;
		seen.n_cut += event->n_args == 1 && strcmp(event->args[0].key, ARG_CUT) == 0;
	}
	return 0;
}

static struct assembler *
start(uint64_t since_ns)
{
	static struct trace_sink sink = { .track = take_track, .event = take_event };
	struct assembler *assembler;

	seen = (struct seen){ 0 };
	assert_int_equal(assembler_new(&sink, since_ns, &assembler), 0);
	return assembler;
}

/* As in the exporter, each chunk overwrites the one before. */
static void
add_chunk(struct assembler *assembler, const struct record *records, size_t count)
{
	static uint8_t bytes[1024];
	struct chunk_writer writer = { .at = bytes };

	chunk_put_head(&writer,
		       &(struct chunk_head){ 1, ++seen.n_chunks, 7, .name = "app", .state = "" });
	chunk_put_thread(&writer, &(struct record_thread){ 7, "worker" });
	for (size_t i = 0; i < count; i++)
		chunk_put_record(&writer, &records[i]);
	assert_int_equal(assembler_add_chunk(assembler, bytes, (size_t)(writer.at - bytes)), 0);
}

static struct record
record_of(enum record_type type, uint64_t ts_ns, const char *name, uint64_t duration_ns)
{
	return (struct record){ type, ts_ns, duration_ns, .category = "gfx", .name = name };
}

static void
test_spans_that_were_left_open_do_not_pile_up(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start(0);

	for (uint64_t i = 1; i <= 600; i++)
		add_chunk(assembler, (struct record[]){ record_of(RECORD_BEGIN, i, "left", 0) }, 1);
	assert_int_equal(seen.deepest, 256);
	assert_int_equal(seen.n_cut, 512);
}

static void
test_a_name_is_not_read_from_a_chunk_that_is_gone(void **state)
{
	CLEANUP(assembler_freep) struct assembler *assembler = start(100);
	const struct record first[] = { record_of(RECORD_BEGIN, 10, "first", 0) };
	/* Both threads began at one time, so the far end takes the other's span. */
	const struct record second[] = { record_of(RECORD_BEGIN, 10, "other", 0),
					 record_of(RECORD_FAR_END, 200, "first", 190),
					 { .type = RECORD_END, .ts_ns = 300 } };

	add_chunk(assembler, first, ARRAY_SIZE(first));
	add_chunk(assembler, second, ARRAY_SIZE(second));
	assert_string_equal(seen.last_name, "");
	assert_int_equal(seen.depth, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spans_that_were_left_open_do_not_pile_up),
		cmocka_unit_test(test_a_name_is_not_read_from_a_chunk_that_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
