#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "daemon/helper/protocol.h"
#include "tests/unit/unit.h"

static char bytes[HELPER_RECORD_MAX];

static struct helper_record
there_and_back(struct helper_record record)
{
	size_t size = helper_record_encode(record, bytes);
	struct helper_record back;

	for (size_t part = 0; part < size; part++)
		assert_int_equal(helper_record_decode(bytes, part, &back), 0);
	assert_int_equal(helper_record_decode(bytes, sizeof(bytes), &back), size);
	assert_int_equal(back.kind, record.kind);
	return back;
}

static struct helper_record
a_span(void)
{
	return (struct helper_record){
		HELPER_SPAN,
		.span = { 7, "game", "kernel.job", "lane", "running", false, 11, 12,
			  .args = { TRACE_INT("tid", -1), TRACE_UINT("seqno", UINT64_MAX),
				    TRACE_BOOL("unfinished", true),
				    TRACE_STRING("ring", "\xff\n") },
			  .n_args = 4 },
	};
}

static void
a_sample_arrives_whole(void **state)
{
	const struct source_sample sent = { SOURCE_INTERVAL, 7, "", "busy", "%", 12.5, 11, 12 };
	struct source_sample sample =
		there_and_back((struct helper_record){ HELPER_SAMPLE, .sample = sent }).sample;

	assert_true(sample.kind == SOURCE_INTERVAL && sample.pid == 7 && sample.value == 12.5);
	assert_true(sample.since_ns == 11 && sample.at_ns == 12);
	assert_string_equal(sample.process, "");
	assert_string_equal(sample.name, "busy");
	assert_string_equal(sample.unit, "%");
}

static void
a_span_arrives_whole(void **state)
{
	struct source_span span = there_and_back(a_span()).span;

	assert_true(span.pid == 7 && !span.is_instant && span.start_ns == 11 && span.end_ns == 12);
	assert_string_equal(span.process, "game");
	assert_string_equal(span.category, "kernel.job");
	assert_string_equal(span.lane, "lane");
	assert_string_equal(span.name, "running");
	assert_int_equal(span.n_args, 4);
	assert_true(span.args[0].type == TRACE_ARG_INT && span.args[0].int_value == -1);
	assert_true(span.args[1].type == TRACE_ARG_UINT && span.args[1].uint_value == UINT64_MAX);
	assert_true(span.args[2].type == TRACE_ARG_BOOL && span.args[2].bool_value);
	assert_string_equal(span.args[3].key, "ring");
	assert_string_equal(span.args[3].string_value, "\xff\n");
}

static void
the_longest_span_is_cut_to_fit(void **state)
{
	char text[2000] = "";
	struct helper_record record = { HELPER_SPAN, .span = { 0, text, text, text, text,
							       .n_args = SOURCE_SPAN_ARGS_MAX } };

	memset(text, 'x', sizeof(text) - 1);
	for (size_t i = 0; i < SOURCE_SPAN_ARGS_MAX; i++)
		record.span.args[i] = TRACE_STRING(text, text);
	record = there_and_back(record);
	assert_int_equal(strlen(record.span.args[SOURCE_SPAN_ARGS_MAX - 1].string_value), 511);
}

/* The copy has the exact size, so that the sanitizers see any read beyond it. */
static void
a_damaged_record_is_refused_or_stays_within_bounds(void **state)
{
	static const unsigned char damages[] = { 0, 1, 9, 0xff };
	size_t size = helper_record_encode(a_span(), bytes), n_refused = 0;
	autofree char *copy = malloc(size);
	struct helper_record record;

	assert_non_null(copy);
	for (size_t i = 0; i < size * ARRAY_SIZE(damages); i++) {
		ssize_t r;

		memcpy(copy, bytes, size);
		copy[i % size] = (char)damages[i / size];
		r = helper_record_decode(copy, size, &record);
		n_refused += r == -EBADMSG;
		if (r > 0 && record.kind == HELPER_SPAN) {
			assert_true(record.span.n_args <= SOURCE_SPAN_ARGS_MAX);
			assert_true(record.span.name + strlen(record.span.name) < copy + size);
		}
	}
	assert_true(n_refused > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_arrives_whole),
		cmocka_unit_test(a_span_arrives_whole),
		cmocka_unit_test(the_longest_span_is_cut_to_fit),
		cmocka_unit_test(a_damaged_record_is_refused_or_stays_within_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
