/* What needs thousands of reads. The rules are tested in integration/test_json_reader.py. */
#include <inttypes.h>
#include <string.h>

#include "tests/unit/unit.h"
#include "trace/json_number.h"
#include "trace/json_reader.h"
#include "trace/timeline_details.h"

#define CHUNK_SIZE 65536 /* the reader's */

/* Each line is one event of the timeline, and each ends with the only "}," in it. */
static const char opening[] = "{\"otherData\":{\"a\":[1]},\"traceEvents\":[";
static const char events[] =
	"{\"ph\":\"X\",\"ts\":1.2345,\"dur\":1e1,\"tdur\":3,\"name\":\"d\\u00e9j\xc3\xa0\"},\n"
	"{\"ph\":\"i\",\"ts\":20,\"pid\":\"ui\",\"args\":{\"n\":18446744073709551615,\"t\":true}},"
	"\n"
	"{\"ph\":\"C\",\"ts\":30,\"name\":\"heap\",\"args\":{\"used\":-0.25}},\n"
	"{\"args\":{\"a\":[{\"b\":\"\\ud83c\\udf9e\"}],\"z\":null} ,\"ph\":\"B\",\"ts\":40},\n"
	"{\"ph\":\"b\",\"ts\":50,\"cat\":\"a,b\",\"id2\":{\"local\":\"0x1\"}},\n";
static const char closing[] = "{\"ph\":\"M\"}]}";

struct source {
	const char *at, *end;
	int error; /* at the end */
};

static ssize_t
read_source(void *context, void *data, size_t size)
{
	struct source *source = context;

	size = MIN(size, (size_t)(source->end - source->at));
	memcpy(data, source->at, size);
	source->at += size;
	return size ? (ssize_t)size : source->error;
}

static void
log_note(void *log, const char *text)
{
	fprintf(log, "note: %s\n", text);
}

static void
log_event(FILE *log, const struct timeline *timeline, const struct timeline_event *event)
{
	const struct timeline_label *label = &timeline->labels.items[event->label];
	struct timeline_details details = { 0 };

	fprintf(log, "event %d %" PRId64 " %" PRId64 " %s %s %s", event->kind, event->ts_ns,
		event->duration_ns, label->category, label->name,
		timeline->tracks.items[event->track].model.name);
	assert_int_equal(timeline_get_details(timeline, event, TIMELINE_BEGIN, &details), 0);
	ARRAY_FOR_EACH (arg, &details.args) {
		if (arg->type == TRACE_ARG_STRING)
			fprintf(log, " %s=%s", arg->key, arg->string_value);
		else
			fprintf(log, " %s=%" PRIu64, arg->key,
				arg->type == TRACE_ARG_BOOL ? arg->bool_value : arg->uint_value);
	}
	fputc('\n', log);
	timeline_details_deinit(&details);
}

/* Gives the notes and the events as text, to be freed. */
static int
describe(struct source source, char **out)
{
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;
	struct json_refusal refusal;
	size_t size;
	FILE *log = open_memstream(out, &size);
	int r = json_read((struct trace_input){ read_source, &source }, NULL,
			  (struct trace_notes){ log_note, log }, &refusal, &timeline);

	if (r == 0)
		ARRAY_FOR_EACH (event, &timeline->events)
			log_event(log, timeline, event);
	fclose(log);
	return r;
}

static char *
padded_trace(int n_spaces)
{
	char *text;

	assert_true(asprintf(&text, "%*s%s%s%s", n_spaces, "", opening, events, closing) > 0);
	return text;
}

static size_t
count(const char *text, size_t length, const char *part)
{
	size_t found = 0;

	for (size_t at = 0; at + strlen(part) <= length; at++)
		found += memcmp(text + at, part, strlen(part)) == 0;
	return found;
}

static void
a_chunk_may_end_at_any_byte(void **state)
{
	autofree char *plain = padded_trace(0), *padded = padded_trace(CHUNK_SIZE);
	autofree char *expected = NULL;

	assert_int_equal(describe((struct source){ plain, strchr(plain, 0), 0 }, &expected), 0);
	assert_non_null(strstr(expected, "event 0 1235 10000  d\xc3\xa9j\xc3\xa0 \n"));
	assert_non_null(strstr(expected, " a[0].b=\xf0\x9f\x8e\x9e\n"));
	for (size_t skipped = 0; skipped <= strlen(plain); skipped++) {
		struct source source = { padded + skipped, strchr(padded, 0), 0 };
		autofree char *got = NULL;

		assert_int_equal(describe(source, &got), 0);
		assert_string_equal(got, expected);
	}
}

static void
a_trace_may_be_cut_at_any_length(void **state)
{
	autofree char *text = padded_trace(0);
	autofree char *whole = NULL;

	assert_int_equal(describe((struct source){ text, strchr(text, 0), 0 }, &whole), 0);
	for (size_t length = 0; length < strlen(text); length++) {
		autofree char *got = NULL;
		int r = describe((struct source){ text, text + length, 0 }, &got);
		const char *first = strstr(got, "event ");

		assert_int_equal(r, length < strlen(opening) ? -EBADMSG : 0);
		if (r < 0)
			continue;
		assert_non_null(strstr(got, "note: the trace is cut short"));
		/* An event is whole two bytes before its line ends. */
		assert_int_equal(count(got, strlen(got), "\nevent "),
				 count(text, MIN(length + 2, strlen(text)), "},\n"));
		if (first)
			assert_non_null(strstr(whole, first));
	}
}

static void
any_damage_gives_a_trace_or_a_refusal(void **state)
{
	static const char bytes[] = "{}[]\",:\\-.e019 stfXBEC\xff";
	unsigned seed = 1, n_read = 0;

	for (int round = 0; round < 5000; round++) {
		autofree char *text = padded_trace(0), *got = NULL;
		size_t length = strlen(text);
		int r;

		for (int i = 0; i <= round % 3; i++)
			text[(size_t)rand_r(&seed) % length] =
				bytes[(size_t)rand_r(&seed) % sizeof(bytes)];
		r = describe((struct source){ text, text + length, 0 }, &got);
		assert_true(r == 0 || r == -EBADMSG);
		n_read += r == 0;
	}
	assert_in_range(n_read, 3000, 4900);
}

static void
an_error_of_the_input_is_no_cut(void **state)
{
	autofree char *text = padded_trace(0), *got = NULL;

	assert_int_equal(describe((struct source){ text, text + 200, -EIO }, &got), -EIO);
}

static void
reals_are_read_as_strtod_reads_them(void **state)
{
	unsigned seed = 2;
	char text[64];

	for (int round = 0; round < 100000; round++) {
		int length =
			snprintf(text, sizeof(text), "%.*f", rand_r(&seed) % 13,
				 (rand_r(&seed) - RAND_MAX / 2) / (rand_r(&seed) % 9999 + 1.0));

		assert_true(json_double(text, (size_t)length) == strtod(text, NULL));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chunk_may_end_at_any_byte),
		cmocka_unit_test(a_trace_may_be_cut_at_any_length),
		cmocka_unit_test(any_damage_gives_a_trace_or_a_refusal),
		cmocka_unit_test(an_error_of_the_input_is_no_cut),
		cmocka_unit_test(reals_are_read_as_strtod_reads_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
