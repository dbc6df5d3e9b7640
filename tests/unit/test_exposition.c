#include <string.h>

#include "ipc/telemetry_text.h"
#include "tests/unit/unit.h"

#define LABELS "app=\"a\\\"\\\\\\n?\""

static Control__Telemetry *
example(void)
{
	static const double bounds[] = { 0.025, 1 };
	const struct telemetry_family families[] = {
		{ "x_seconds", TELEMETRY_HISTOGRAM, "Help.", { "state", "app" }, bounds, 2 },
		{ "empty", TELEMETRY_GAUGE, "Help.", { NULL }, NULL, 0 },
	};
	Control__Telemetry *telemetry = telemetry_message_new();
	Control__Series *series = telemetry_add_series(telemetry_add_family(telemetry, families),
						       (const char *[]){ "", "a\"\\\n\xff" }, 3.5);

	assert_non_null(series);
	series->buckets[0] = 2;
	series->buckets[2] = 1;
	series->created_ns = 20;
	assert_int_equal(telemetry_add_exemplar(series, 2, "a.pftrace", 3.25, 1500000000), 0);
	assert_non_null(telemetry_add_family(telemetry, &families[1]));
	series = telemetry_add_single(telemetry, "y_total", TELEMETRY_COUNTER, "Help.", 7);
	series->created_ns = 10;
	assert_int_equal(telemetry_add_label(telemetry, "model", "m"), 0);
	assert_int_equal(telemetry_add_label(telemetry, "model", "other"), 0);
	return telemetry;
}

static char *
text_of(const Control__Telemetry *telemetry, enum telemetry_format format, int expected)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(telemetry_write_text(out, telemetry, format), expected);
	fclose(out);
	return text;
}

static void
openmetrics_has_exemplars_and_an_end(void **state)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = example();
	autofree char *text = text_of(telemetry, TELEMETRY_OPENMETRICS, 0);

	assert_string_equal(text, "# HELP x_seconds Help.\n# TYPE x_seconds histogram\n"
				  "x_seconds_bucket{" LABELS ",le=\"0.025\",model=\"m\"} 2\n"
				  "x_seconds_bucket{" LABELS ",le=\"1.0\",model=\"m\"} 2\n"
				  "x_seconds_bucket{" LABELS ",le=\"+Inf\",model=\"m\"} 3"
				  " # {incident=\"a.pftrace\"} 3.25 1.500\n"
				  "x_seconds_sum{" LABELS ",model=\"m\"} 3.5\n"
				  "x_seconds_count{" LABELS ",model=\"m\"} 3\n"
				  "# HELP y Help.\n# TYPE y counter\n"
				  "y_total{model=\"m\"} 7\n"
				  "# EOF\n");
}

static void
the_text_format_has_neither(void **state)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = example();
	autofree char *text = text_of(telemetry, TELEMETRY_PROMETHEUS_TEXT, 0);

	assert_null(strstr(text, "incident"));
	assert_string_equal(strstr(text, "# TYPE y"),
			    "# TYPE y_total counter\ny_total{model=\"m\"} 7\n");
}

static void
only_what_the_reader_has_not_seen_is_zeroed(void **state)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = example();
	autofree char *text = NULL;

	telemetry_zero_new_series(telemetry, 10);
	text = text_of(telemetry, TELEMETRY_OPENMETRICS, 0);
	assert_non_null(strstr(text, "le=\"+Inf\",model=\"m\"} 0\n"));
	assert_non_null(strstr(text, "x_seconds_sum{" LABELS ",model=\"m\"} 0\n"));
	assert_non_null(strstr(text, "y_total{model=\"m\"} 7\n"));
}

static void
counts_that_disagree_are_refused(void **state)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = example();

	telemetry->families[0]->series[0]->n_buckets--;
	free(text_of(telemetry, TELEMETRY_OPENMETRICS, -EBADMSG));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(openmetrics_has_exemplars_and_an_end),
		cmocka_unit_test(the_text_format_has_neither),
		cmocka_unit_test(only_what_the_reader_has_not_seen_is_zeroed),
		cmocka_unit_test(counts_that_disagree_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
