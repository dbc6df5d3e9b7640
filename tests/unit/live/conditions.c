/* What each condition measures, and which are refused. */
#include "tests/unit/live/groups.h"
#include "tests/unit/live_rig.h"

static void
test_a_long_frame_is_seen_at_the_next_look(void **state)
{
	watch_for("frame_time > 50ms");
	draw(20, 5, 5);
	draw(1, 5, 45);
	assert_int_equal(rig.n_sightings, 0);
	draw(1, 5, 95);
	assert_int_equal(rig.n_sightings, 1);
	assert_string_equal(rig.detail, "frame_time 100 ms");
	assert_float_equal(rig.severity, 2, 1e-6);
	draw(600, 5, 5);
	assert_int_equal(rig.n_sightings, 1);
}

static void
test_misses_count_within_their_window(void **state)
{
	watch_for("missed_frames >= 3 in 1s");
	for (int i = 0; i < 5; i++) {
		draw(60, 5, 5);
		draw(1, 5, 25);
	}
	assert_int_equal(rig.n_sightings, 0);
	draw(10, 5, 5);
	draw(1, 5, 25);
	assert_int_equal(rig.n_sightings, 1);
	assert_string_equal(rig.detail, "3 missed frames in 1 s");
}

static void
test_a_rate_must_stay_low_for_its_period(void **state)
{
	watch_for("fps < 50 for 2s");
	draw(300, 5, 5);
	draw(20, 0, 40);
	draw(300, 5, 5);
	assert_int_equal(rig.n_sightings, 0);
	draw(60, 0, 40);
	assert_non_null(strstr(rig.detail, "25.0 fps for 2"));
	assert_float_equal(rig.severity, 2, 1e-6);
}

static void
test_gpu_times_that_come_late_count_once(void **state)
{
	watch_for("gpu_time > 20ms");
	draw(100, 5, 5);
	report(RECORD_LANE_SPAN, "frame.gpu", "a", 3, 30 * MS, 45 * MS);
	look_after(0);
	assert_int_equal(rig.n_sightings, 0);
	for (uint64_t end_ms = 60; end_ms <= 70; end_ms += 10) {
		report(RECORD_LANE_SPAN, "frame.gpu", "b", 3, 40 * MS, end_ms * MS);
		look_after(0);
	}
	assert_int_equal(rig.n_sightings, 1);
	assert_string_equal(rig.detail, "gpu_time 30 ms");
}

static void
test_conditions_that_make_no_sense_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "frametime > 50ms", "on one of frame_time, " },
		{ "frame_time > 50", "with its unit" },
		{ "frame_time < 50ms", "needs > or >=" },
		{ "frame_time >= 0ms", "always hold" },
		{ "frame_time > 50ms for 2s", "with its unit" },
		{ "missed_frames > 2.5", "whole number" },
		{ "missed_frames > 2 in 2 days", "from 1ms to 1h" },
		{ "fps > 30", "needs < or <=" },
		{ "fps < nan", "must be a number" },
		{ "span > 5ms", "needs a name" },
		{ "span \"open > 5ms", "needs a name" },
		{ "counter x = 5", "needs <, <=, > or >=" },
		{ "throttled > 1", "no comparison" },
		{ "", "expected a condition" },
	};
	struct condition condition;
	char problem[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(condition_parse(cases[i][0], &condition, problem, sizeof(problem)),
				 -EINVAL);
		if (!strstr(problem, cases[i][1]))
			fail_msg("'%s' gave '%s'", cases[i][0], problem);
	}
	assert_int_equal(condition_parse("COUNTER \"wait for > x\">=1.5G  FOR 2 s", &condition,
					 problem, sizeof(problem)),
			 0);
	assert_string_equal(condition.pattern, "wait for > x");
	assert_true(condition.limit == 3 << 29 && condition.includes_limit);
	assert_int_equal(condition.period_ns, 2 * NS_PER_S);
}

int
test_conditions(void)
{
	const struct CMUnitTest conditions[] = {
		LIVE_TEST(test_a_long_frame_is_seen_at_the_next_look),
		LIVE_TEST(test_misses_count_within_their_window),
		LIVE_TEST(test_a_rate_must_stay_low_for_its_period),
		LIVE_TEST(test_gpu_times_that_come_late_count_once),
		cmocka_unit_test(test_conditions_that_make_no_sense_are_refused),
	};

	return cmocka_run_group_tests(conditions, NULL, NULL);
}
