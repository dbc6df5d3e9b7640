/* Which frames are judged, and when: rests, losses, hangs and odd times. */
#include "tests/unit/live/groups.h"
#include "tests/unit/live_rig.h"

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

int
test_frames(void)
{
	const struct CMUnitTest frames[] = {
		LIVE_TEST(test_rest_suspend_and_steady_30_fps_are_no_trouble),
		LIVE_TEST(test_a_continuous_surface_has_no_rests),
		LIVE_TEST(test_lost_events_are_no_long_frame_and_no_hang),
		LIVE_TEST(test_a_hang_is_seen_among_frames_that_overlap),
		LIVE_TEST(test_a_surface_that_is_replaced_within_a_frame_does_not_hang),
		LIVE_TEST(test_a_captured_window_waits_a_second_for_the_displays_first_answer),
		LIVE_TEST(test_one_time_from_another_clock_spoils_nothing),
	};

	return cmocka_run_group_tests(frames, NULL, NULL);
}
