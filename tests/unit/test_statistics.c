#include <math.h>

#include "metrics/frame.h"
#include "metrics/recent.h"
#include "metrics/statistics.h"
#include "tests/unit/unit.h"

#define MAX_VALUES 3000

static int
by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static void
test_a_worked_example(void **state)
{
	struct statistics found;

	assert_int_equal(statistics_of((double[]){ 10, 10, 40, 20 }, 4, &found), 0);
	assert_true(found.min == 10 && found.max == 40 && found.avg == 20);
	assert_true(found.median == 20 && found.p95 == 40 && found.p99 == 40);
	assert_true(fabs(found.stddev - sqrt(150)) < 1e-12);
	assert_int_equal(statistics_of((double[]){ 0.1, 0.1, 0.1 }, 3, &found), 0);
	assert_true(found.avg == 0.1 && found.stddev == 0);
}

static void
test_percentiles_are_those_of_a_sort(void **state)
{
	static double values[MAX_VALUES];
	unsigned seed = 1;

	for (int round = 0; round < 400; round++) {
		size_t count = 1 + (size_t)rand_r(&seed) % (round % 2 ? MAX_VALUES : 12);
		int n_distinct = 1 + rand_r(&seed) % (round % 3 ? 1000000 : 4);
		struct statistics found;

		for (size_t i = 0; i < count; i++)
			values[i] = round % 5 ? rand_r(&seed) % n_distinct - 2
					      : (double)MIN(i, count - i);
		assert_int_equal(statistics_of(values, count, &found), 0);
		qsort(values, count, sizeof(*values), by_value);
		assert_true(found.median == values[count / 2]);
		assert_true(found.p95 == values[count * 95 / 100]);
		assert_true(found.p99 == values[count * 99 / 100]);
	}
}

static void
test_the_recent_median_is_that_of_the_last_values(void **state)
{
	static double values[MAX_VALUES];
	struct recent recent = { 0 };
	unsigned seed = 2;

	assert_false(is_known(recent_median(&recent)));
	for (size_t i = 0; i < MAX_VALUES; i++) {
		size_t count = MIN(i + 1, RECENT_COUNT);
		double last[RECENT_COUNT];

		values[i] = rand_r(&seed) % (i < MAX_VALUES / 2 ? 5 : 1000);
		recent_add(&recent, (int64_t)values[i]);
		recent_add(&recent, UNKNOWN_NS);
		memcpy(last, values + i + 1 - count, count * sizeof(*last));
		qsort(last, count, sizeof(*last), by_value);
		assert_int_equal(recent_median(&recent), (int64_t)last[count / 2]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_worked_example),
		cmocka_unit_test(test_percentiles_are_those_of_a_sort),
		cmocka_unit_test(test_the_recent_median_is_that_of_the_last_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
