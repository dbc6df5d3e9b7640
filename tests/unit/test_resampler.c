#include <string.h>

#include "daemon/resampler.h"
#include "tests/unit/unit.h"

static struct source_sample seen[64];
static size_t n_seen;

static void
keep(struct resampler *from, const struct source_sample *sample)
{
	assert_string_equal(sample->name, "GPU busy");
	assert_string_equal(sample->process, "game");
	assert_string_equal(sample->unit, "%");
	seen[n_seen++ % 64] = *sample;
}

static struct resampler resampler;

static int
reset(void **state)
{
	resampler_drain(&resampler);
	resampler = (struct resampler){ .period_ns = 100, .put = keep };
	n_seen = 0;
	return 0;
}

static void
add(enum source_sample_kind kind, int32_t pid, uint64_t since_ns, uint64_t at_ns, double value)
{
	resampler_add(&resampler, &(struct source_sample){ kind, pid, "game", "GPU busy", "%",
							   value, since_ns, at_ns });
}

static void
expect(size_t index, enum source_sample_kind kind, uint64_t since_ns, uint64_t at_ns, double value)
{
	assert_true(index < n_seen);
	assert_int_equal(seen[index].kind, kind);
	assert_int_equal(seen[index].since_ns, since_ns);
	assert_int_equal(seen[index].at_ns, at_ns);
	assert_float_equal(seen[index].value, value, 1e-6);
}

static void
test_intervals_merge_by_their_length(void **state)
{
	add(SOURCE_INTERVAL, 1, 101, 111, 100);
	add(SOURCE_INTERVAL, 2, 101, 111, 7);
	add(SOURCE_INTERVAL, 1, 111, 201, 0);
	add(SOURCE_INTERVAL, 1, 201, 251, 40);
	assert_int_equal(n_seen, 1);
	expect(0, SOURCE_INTERVAL, 101, 201, 10);

	resampler_flush(&resampler);
	resampler_flush(&resampler);
	add(SOURCE_INTERVAL, 1, 251, 301, 60);
	assert_int_equal(n_seen, 4);
	expect(1, SOURCE_INTERVAL, 201, 251, 40);
	expect(2, SOURCE_INTERVAL, 101, 111, 7);
	expect(3, SOURCE_INTERVAL, 251, 301, 60);
}

static void
test_no_interval_is_merged_across_a_gap(void **state)
{
	add(SOURCE_INTERVAL, 1, 100, 110, 20);
	add(SOURCE_INTERVAL, 1, 190, 200, 80);
	assert_int_equal(n_seen, 2);
	expect(0, SOURCE_INTERVAL, 100, 110, 20);
	expect(1, SOURCE_INTERVAL, 190, 200, 80);
}

static void
test_a_level_comes_once_a_period_and_around_a_gap(void **state)
{
	for (uint64_t at_ns = 150; at_ns <= 220; at_ns += 10)
		add(SOURCE_LEVEL, 1, 0, at_ns, (double)at_ns);
	add(SOURCE_GAP, 1, 0, 230, 0);
	add(SOURCE_LEVEL, 1, 0, 240, 5);
	add(SOURCE_LEVEL, 1, 0, 250, 6);
	assert_int_equal(n_seen, 4);
	expect(0, SOURCE_LEVEL, 0, 150, 150);
	expect(1, SOURCE_LEVEL, 0, 200, 200);
	expect(2, SOURCE_GAP, 0, 230, 0);
	expect(3, SOURCE_LEVEL, 0, 240, 5);
}

static void
test_the_last_work_of_a_client_that_has_gone_comes_out(void **state)
{
	add(SOURCE_INTERVAL, 1, 100, 110, 20);
	add(SOURCE_INTERVAL, 2, 300, 310, 1);
	assert_int_equal(n_seen, 1);
	expect(0, SOURCE_INTERVAL, 100, 110, 20);
}

static void
test_a_flood_of_processes_is_neither_hoarded_nor_lost(void **state)
{
	for (int32_t pid = 1; pid <= 40000; pid++)
		add(SOURCE_INTERVAL, pid, 100, 110, 20);
	assert_true(n_seen > 20000);
	resampler_drain(&resampler);
	assert_int_equal(n_seen, 40000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_intervals_merge_by_their_length, reset),
		cmocka_unit_test_setup(test_no_interval_is_merged_across_a_gap, reset),
		cmocka_unit_test_setup(test_a_level_comes_once_a_period_and_around_a_gap, reset),
		cmocka_unit_test_setup(test_the_last_work_of_a_client_that_has_gone_comes_out,
				       reset),
		cmocka_unit_test_setup(test_a_flood_of_processes_is_neither_hoarded_nor_lost,
				       reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
