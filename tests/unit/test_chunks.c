#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "tests/unit/unit.h"
#include "trace/ring/chunk_reader.h"
#include "trace/ring/chunk_writer.h"

#define N_LABELS 300 /* more than fit in an operation's first byte */

static uint8_t bytes[CHUNK_MAX_BYTES];
static struct chunk_reader reader;

static const struct trace_arg args[] = {
	{ "int", TRACE_ARG_INT, .int_value = INT64_MIN },
	{ "text", TRACE_ARG_STRING, .string_value = "int" },
};

static const struct record full = {
	.type = RECORD_INTERVAL,
	.ts_ns = UINT64_C(1) << 62,
	.duration_ns = UINT64_MAX,
	.id = UINT64_MAX,
	.thread_time_ns = UINT64_MAX,
	.value = -0.25,
	.category = "category",
	.name = "name",
	.lane = "lane",
	.unit = "%",
	.subject_pid = INT32_MAX,
	.subject_name = "subject",
	.args = args,
	.n_args = ARRAY_SIZE(args),
	.flows = &(struct trace_flow){ UINT64_MAX, true },
	.n_flows = 1,
};

static size_t
write_chunk(void)
{
	struct chunk_writer writer = { .at = bytes };
	const uint8_t *before;

	chunk_put_head(&writer, &(struct chunk_head){ 1, 2, 3, 4, "app", "menu", 5, 6, 7 });
	chunk_put_thread(&writer, &(struct record_thread){ 8, "render" });
	for (uint64_t i = 0; i < N_LABELS; i++) {
		char name[16];

		snprintf(name, sizeof(name), "span %u", (unsigned)i);
		chunk_put_labelled(&writer,
				   chunk_put_label(&writer, &(struct record){ .type = RECORD_BEGIN,
									      .category = "gfx",
									      .name = name }),
				   1000 * i);
		writer.at = chunk_encode_end(writer.at, 1);
		writer.last_ns++;
	}
	before = writer.at;
	chunk_put_record(&writer, &full);
	assert_in_range(writer.at - before, 1, chunk_record_bound(&full));
	return (size_t)(writer.at - bytes);
}

static void
what_is_written_is_read(void **state)
{
	struct record record;

	assert_int_equal(chunk_reader_start(&reader, bytes, write_chunk()), 0);
	assert_string_equal(reader.head.state, "menu");
	assert_int_equal(reader.head.n_unmatched, 7);
	for (uint64_t i = 0; i < N_LABELS; i++) {
		assert_int_equal(chunk_reader_next(&reader, &record), 1);
		assert_int_equal(strtoul(record.name + strlen("span "), NULL, 10), i);
		assert_string_equal(record.category, "gfx");
		assert_int_equal(chunk_reader_next(&reader, &record), 1);
		assert_int_equal(record.type, RECORD_END);
		assert_int_equal(record.ts_ns, 1000 * i + 1);
	}
	assert_string_equal(reader.thread.name, "render");

	assert_int_equal(chunk_reader_next(&reader, &record), 1);
	assert_true(record.ts_ns == full.ts_ns && record.duration_ns == full.duration_ns);
	assert_true(record.id == full.id && record.thread_time_ns == full.thread_time_ns);
	assert_true(record.value == full.value && record.subject_pid == full.subject_pid);
	assert_string_equal(record.lane, "lane");
	assert_string_equal(record.unit, "%");
	assert_string_equal(record.subject_name, "subject");
	assert_true(record.n_args == 2 && record.args[0].int_value == INT64_MIN);
	assert_string_equal(record.args[1].string_value, "int");
	assert_true(record.n_flows == 1 && record.flows[0].ends &&
		    record.flows[0].id == UINT64_MAX);
	assert_int_equal(chunk_reader_next(&reader, &record), 0);
}

/* The copy is of the exact size, so that a sanitizer sees any read past it. */
static void
damage_never_leads_outside_the_chunk(void **state)
{
	size_t size = write_chunk(), n_refused = 0;

	for (size_t at = 0; at < size; at++) {
		size_t cut = at % 2 ? size : at + 1;
		uint8_t *copy = memcpy(malloc(cut), bytes, cut);
		struct record record;
		int r;

		copy[at] ^= (uint8_t)(at * 37 | 1);
		r = chunk_reader_start(&reader, copy, cut);
		while (r >= 0 && (r = chunk_reader_next(&reader, &record)) > 0)
			assert_in_range(strlen(record.name) + strlen(record.category), 0, 2 * cut);
		n_refused += r == -EBADMSG;
		free(copy);
	}
	assert_in_range(n_refused, size / 4, size);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read),
		cmocka_unit_test(damage_never_leads_outside_the_chunk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
