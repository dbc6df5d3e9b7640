#include "base/clock.h"
#include "daemon/timebase.h"
#include "tests/unit/unit.h"

#define HOUR_NS (3600 * NS_PER_S)

static struct timebase timebase;

static struct clock_reading
reading(uint64_t monotonic, uint64_t counter, uint64_t slept)
{
	return (struct clock_reading){ { monotonic, counter }, slept, 50 };
}

static uint64_t
convert(enum tick_clock clock, uint64_t tick)
{
	struct tick_scale scale = timebase_scale(&timebase, clock, tick);

	assert_true(tick_scale_holds(&scale, tick));
	return tick_scale_apply(&scale, tick);
}

/* From 10 s to 11 s, at two ticks a nanosecond. */
static int
start(void **state)
{
	timebase_init(&timebase, reading(10 * NS_PER_S, 100 * NS_PER_S, 0));
	return (int)timebase_add(&timebase, reading(11 * NS_PER_S, 102 * NS_PER_S, 0));
}

static void
each_stretch_has_its_own_rate(void **state)
{
	timebase_add(&timebase, reading(12 * NS_PER_S, 106 * NS_PER_S, 0));
	assert_int_equal(convert(TICKS_COUNTER, 101 * NS_PER_S), 10500 * NS_PER_MS);
	assert_int_equal(convert(TICKS_COUNTER, 103 * NS_PER_S), 11250 * NS_PER_MS);
	assert_int_equal(convert(TICKS_MONOTONIC, 11 * NS_PER_S + 1), 11 * NS_PER_S + 1);
}

static void
ticks_outside_the_history_stay_sane(void **state)
{
	assert_int_equal(convert(TICKS_COUNTER, UINT64_MAX), 11 * NS_PER_S);
	assert_int_equal(convert(TICKS_COUNTER, 98 * NS_PER_S), 9 * NS_PER_S);
	assert_int_equal(convert(TICKS_COUNTER, 0), 10 * NS_PER_S);
}

static void
frequent_readings_do_not_push_out_the_history(void **state)
{
	for (uint64_t ns = NS_PER_US; ns < NS_PER_S; ns += 100 * NS_PER_US)
		timebase_add(&timebase, reading(11 * NS_PER_S + ns, 102 * NS_PER_S + 4 * ns, 0));
	assert_int_equal(convert(TICKS_COUNTER, 101 * NS_PER_S), 10500 * NS_PER_MS);
}

static void
check_suspend(uint64_t counter_after)
{
	assert_int_equal(timebase_add(&timebase, reading(12 * NS_PER_S, counter_after, HOUR_NS)),
			 HOUR_NS);
	assert_int_equal(
		timebase_add(&timebase,
			     reading(13 * NS_PER_S, counter_after + 2 * NS_PER_S, HOUR_NS + 40)),
		0);
	assert_int_equal(convert(TICKS_COUNTER, 103 * NS_PER_S), 11500 * NS_PER_MS);
	assert_int_equal(convert(TICKS_COUNTER, counter_after + NS_PER_S),
			 HOUR_NS + 12500 * NS_PER_MS);
	assert_int_equal(convert(TICKS_MONOTONIC, 11500 * NS_PER_MS), 11500 * NS_PER_MS);
	assert_int_equal(timebase_from_monotonic(&timebase, 11500 * NS_PER_MS), 11500 * NS_PER_MS);
	assert_int_equal(timebase_from_monotonic(&timebase, 20 * NS_PER_S),
			 HOUR_NS + 20 * NS_PER_S);
}

static void
suspend_with_a_counter_that_stops(void **state)
{
	check_suspend(104 * NS_PER_S);
}

static void
suspend_with_a_counter_that_runs_on(void **state)
{
	check_suspend(104 * NS_PER_S + 2 * HOUR_NS);
}

static void
suspend_with_a_counter_that_is_reset(void **state)
{
	check_suspend(2 * NS_PER_MS);
	assert_int_equal(convert(TICKS_COUNTER, NS_PER_MS),
			 HOUR_NS + 12 * NS_PER_S - NS_PER_MS / 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_stretch_has_its_own_rate, start),
		cmocka_unit_test_setup(ticks_outside_the_history_stay_sane, start),
		cmocka_unit_test_setup(frequent_readings_do_not_push_out_the_history, start),
		cmocka_unit_test_setup(suspend_with_a_counter_that_stops, start),
		cmocka_unit_test_setup(suspend_with_a_counter_that_runs_on, start),
		cmocka_unit_test_setup(suspend_with_a_counter_that_is_reset, start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
