/* The conditions on frames. tests/integration/test_conditions.py has real processes. */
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
test_rest_suspend_and_steady_30_fps_are_no_trouble(void **state)
{
	static const char *const conditions[] = { "frame_time > 50ms", "missed_frames > 0",
						  "fps < 25 for 200ms", "display_latency > 50ms",
						  "unfinished_frame > 1s" };

	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++) {
		watch_for(conditions[i]);
		rig.surface_id++;
		draw(100, 28, 5);
		draw(1, 5000, 5);
		draw(30, 28, 5);
		begin();
		live_note_suspend(&rig.daemon, rig.now_ns + MS, 9000 * MS);
		live_look(&rig.producer, rig.now_ns + 9002 * MS);
		submit_after(9005);
		display("presented", rig.frame, rig.now_ns);
		draw(30, 28, 5);
		assert_int_equal(rig.n_sightings, 0);

		begin();
		live_look(&rig.producer, rig.now_ns + 1500 * MS);
		submit_after(2000);
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
		assert_int_equal(rig.n_sightings, 1);
	}
}

static void
test_a_continuous_surface_has_no_rests(void **state)
{
	watch_for("frame_time > 50ms");
	text_copy(rig.config.continuous, sizeof(rig.config.continuous), "video,m*");
	draw(20, 5, 5);
	draw(1, 500, 5);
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

/* A thread for the display's news is drained after the render thread, 1,000 frames later. */
static void
test_an_uncapped_app_misses_nothing(void **state)
{
	watch_for("missed_frames > 0");
	for (int round = 0; round < 5; round++) {
		uint64_t first = rig.frame + 1, first_ns = rig.now_ns;

		for (int i = 0; i < 1000; i++) {
			begin();
			submit_after(1);
		}
		for (uint64_t i = 0; i < 1000; i++)
			display(i % 10 == 9 ? "presented" : "dropped", first + i,
				first_ns + (i + 1) * MS);
		look_after(0);
	}
	assert_int_equal(rig.n_sightings, 0);
	draw(1, 0, 40);
	assert_int_equal(rig.n_sightings, 1);
}

static void
test_lost_events_are_no_long_frame_and_no_hang(void **state)
{
	watch_for("frame_time > 50ms");
	draw(20, 5, 5);
	rig.frame += 50;
	rig.now_ns += 100 * MS;
	live_note_loss(&rig.producer);
	draw(30, 0, 10);
	assert_int_equal(rig.n_sightings, 0);

	watch_for("unfinished_frame > 1s");
	begin();
	live_note_loss(&rig.producer);
	look_after(2000);
	assert_int_equal(rig.n_sightings, 0);
	begin();
	look_after(2000);
	look_after(2000);
	assert_int_equal(rig.n_sightings, 1);
}

static void
test_a_hang_is_seen_among_frames_that_overlap(void **state)
{
	watch_for("unfinished_frame > 1s");
	begin();
	begin();
	report(RECORD_ASYNC_END, "frame", "frame", 1, rig.now_ns, rig.now_ns);
	look_after(2000);
	assert_string_equal(rig.detail, "frame 2 not submitted after 2 s");
	begin();
	cancel(2);
	look_after(3000);
	assert_string_equal(rig.detail, "frame 3 not submitted after 3 s");
	submit_after(0);
	begin();
	begin();
	cancel(5);
	look_after(4000);
	assert_string_equal(rig.detail, "frame 4 not submitted after 4 s");
	begin();
	submit_after(0);
	begin();
	cancel(7);
	look_after(5000);
	assert_int_equal(rig.n_sightings, 3);
}

static void
test_a_surface_that_is_replaced_within_a_frame_does_not_hang(void **state)
{
	watch_for("unfinished_frame > 1s");
	begin();
	rig.surface_id++;
	draw(300, 5, 5);
	assert_int_equal(rig.n_sightings, 0);
}

static void
drop(unsigned count)
{
	while (count-- > 0) {
		begin();
		submit_after(10);
		look_after(0);
		display("dropped", rig.frame, rig.now_ns);
	}
}

static void
test_a_hidden_window_misses_no_frames(void **state)
{
	watch_for("missed_frames >= 3 in 5s");
	draw(20, 5, 5);
	drop(300);
	draw(600, 5, 5);
	assert_int_equal(rig.n_sightings, 0);
	drop(2);
	draw(20, 5, 5);
	assert_string_equal(rig.detail, "3 missed frames in 5 s");

	watch_for("missed_frames >= 3 in 5s");
	text_copy(rig.config.continuous, sizeof(rig.config.continuous), "*");
	draw(20, 5, 5);
	drop(30);
	assert_true(rig.n_sightings > 0);
}

/* Each frame is dropped when the next replaces it, some sooner than a verdict waits and some later.
 */
static void
test_a_window_that_was_never_shown_misses_no_frames(void **state)
{
	watch_for("missed_frames > 0");
	rig.display_source = "wayland";
	for (int i = 0; i < 100; i++) {
		begin();
		submit_after(5);
		look_after(i % 2 ? 50 : 90);
		display("dropped", rig.frame, rig.now_ns);
	}
	assert_int_equal(rig.n_sightings, 0);
}

static void
test_a_captured_window_waits_a_second_for_the_displays_first_answer(void **state)
{
	watch_for("frame_time > 1ms");
	rig.display_source = "none";
	for (int i = 0; i < 25; i++) {
		assert_true(i > 19 || rig.n_sightings == 0);
		begin();
		submit_after(5);
		look_after(45);
	}
	assert_true(rig.n_sightings > 0);
}

static void
test_a_drop_counts_where_no_frame_is_presented(void **state)
{
	watch_for("missed_frames > 0 in 1ms");
	for (int round = 0; round < 3; round++) {
		rig.n_sightings = 0;
		drop(1);
		for (int i = 0; i < 30; i++) {
			begin();
			submit_after(10);
			look_after(0);
		}
	}
	/* The drop, and the frame after it, which is late. */
	assert_int_equal(rig.n_sightings, 2);
}

/* Frames that begin at a steady pace, and are shown at the first refresh after their work. */
static void
play(unsigned count, uint64_t period_ms, uint64_t work_ms)
{
	for (; count > 0; count--) {
		uint64_t next_ns = rig.now_ns + period_ms * MS;

		begin();
		submit_after(work_ms);
		rig.now_ns += REFRESH_NS - rig.now_ns % REFRESH_NS;
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
		rig.now_ns = MAX(rig.now_ns, next_ns);
	}
}

static void
test_a_rate_that_does_not_divide_the_refresh_misses_no_frames(void **state)
{
	/* What 24 and 25 fps are to 60 Hz. */
	for (uint64_t period_ms = 25; period_ms >= 24; period_ms--) {
		watch_for("missed_frames >= 3 in 5s");
		play(300, period_ms, 2);
		assert_int_equal(rig.n_sightings, 0);
		for (int i = 0; i < 3; i++) {
			play(1, period_ms, 22);
			play(20, period_ms, 2);
		}
		assert_true(rig.n_sightings > 0);
	}
	watch_for("missed_frames >= 3 in 5s");
	for (int i = 0; i < 20; i++) {
		draw(1, 0, 20);
		draw(1, 0, 30);
	}
	assert_true(rig.n_sightings > 0);
}

static void
test_one_time_from_another_clock_spoils_nothing(void **state)
{
	watch_for("frame_time > 50ms");
	draw(20, 5, 5);
	begin();
	submit_after(10);
	display("presented", rig.frame, rig.now_ns + 86400 * NS_PER_S);
	draw(20, 5, 5);
	assert_int_equal(rig.n_sightings, 0);
	draw(1, 5, 95);
	assert_string_equal(rig.detail, "frame_time 100 ms");
}

static void
test_too_many_busy_surfaces_leave_some_judged(void **state)
{
	watch_for("frame_time > 50ms");
	for (int round = 0; round < 10; round++) {
		rig.frame++;
		rig.now_ns += 10 * MS;
		for (rig.surface_id = 0; rig.surface_id < 20; rig.surface_id++) {
			report(RECORD_ASYNC_BEGIN, "frame", "frame", rig.frame,
			       rig.now_ns - 10 * MS, rig.now_ns - 10 * MS);
			submit_after(0);
			display("presented", rig.frame, rig.now_ns + (round == 9 ? 90 * MS : 0));
		}
		look_after(0);
	}
	assert_int_equal(rig.n_sightings, 16);
}

static void
test_surfaces_are_bounded(void **state)
{
	size_t count = 0;

	watch_for("frame_time > 50ms");
	for (rig.surface_id = 0; rig.surface_id < 100; rig.surface_id++)
		draw(1, 5, 5);
	for (const struct live_surface *surface = rig.daemon.live->surfaces; surface;
	     surface = surface->next)
		count++;
	assert_int_equal(count, 16);
	draw(200, 5, 5);
	draw(1, 5, 95);
	assert_int_equal(rig.n_sightings, 1);
}

/* Mostly near the usual one, and now and then at an end of the range. */
static uint64_t
made_up(unsigned *seed, uint64_t usual, uint64_t step)
{
	static const uint64_t extremes[] = { 0, 1, INT64_MAX / 8, INT64_MAX, UINT64_MAX };
	unsigned choice = (unsigned)rand_r(seed);

	return choice % 400 < ARRAY_SIZE(extremes) ? extremes[choice % 400]
						   : usual + choice / 400 % 4 * step;
}

/* The sanitizers are the main judges. */
static void
test_made_up_frames_harm_no_other_surface(void **state)
{
	static const char *const conditions[] = { "frame_time > 50ms", "missed_frames > 0",
						  "fps < 25 for 200ms", "display_latency > 50ms",
						  "unfinished_frame > 1s" };
	static const struct {
		enum record_type type;
		const char *category, *name;
	} kinds[] = { { RECORD_ASYNC_BEGIN, "frame", "frame" },
		      { RECORD_ASYNC_END, "frame", "frame" },
		      { RECORD_LANE_INSTANT, "frame", "presented" },
		      { RECORD_LANE_INSTANT, "frame", "dropped" },
		      { RECORD_LANE_SPAN, "frame.gpu", "pass" } };

	for (unsigned round = 0, seed = 1; round < 200; round++) {
		watch_for(conditions[round % ARRAY_SIZE(conditions)]);
		for (int i = 0; i < 500; i++) {
			size_t kind = (size_t)rand_r(&seed) % ARRAY_SIZE(kinds);
			uint64_t from_ns = made_up(&seed, rig.now_ns, MS);

			rig.frame += i % 8 == 0;
			report(kinds[kind].type, kinds[kind].category, kinds[kind].name,
			       made_up(&seed, rig.frame, 1), from_ns, made_up(&seed, from_ns, MS));
			if (i % 5 == 0)
				look_after(7);
		}
		rig.surface_id++;
		draw(30, 5, 5);
		rig.n_sightings = 0;
		begin();
		look_after(2000);
		submit_after(0);
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
		assert_int_equal(rig.n_sightings, 1);
	}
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
main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_a_long_frame_is_seen_at_the_next_look),
		LIVE_TEST(test_rest_suspend_and_steady_30_fps_are_no_trouble),
		LIVE_TEST(test_a_continuous_surface_has_no_rests),
		LIVE_TEST(test_misses_count_within_their_window),
		LIVE_TEST(test_a_rate_must_stay_low_for_its_period),
		LIVE_TEST(test_gpu_times_that_come_late_count_once),
		LIVE_TEST(test_an_uncapped_app_misses_nothing),
		LIVE_TEST(test_lost_events_are_no_long_frame_and_no_hang),
		LIVE_TEST(test_a_hang_is_seen_among_frames_that_overlap),
		LIVE_TEST(test_a_surface_that_is_replaced_within_a_frame_does_not_hang),
		LIVE_TEST(test_a_hidden_window_misses_no_frames),
		LIVE_TEST(test_a_window_that_was_never_shown_misses_no_frames),
		LIVE_TEST(test_a_captured_window_waits_a_second_for_the_displays_first_answer),
		LIVE_TEST(test_a_drop_counts_where_no_frame_is_presented),
		LIVE_TEST(test_a_rate_that_does_not_divide_the_refresh_misses_no_frames),
		LIVE_TEST(test_one_time_from_another_clock_spoils_nothing),
		LIVE_TEST(test_too_many_busy_surfaces_leave_some_judged),
		LIVE_TEST(test_surfaces_are_bounded),
		LIVE_TEST(test_made_up_frames_harm_no_other_surface),
		cmocka_unit_test(test_conditions_that_make_no_sense_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
