/* What is a missed frame, and what is not. */
#include "tests/unit/live/groups.h"
#include "tests/unit/live_rig.h"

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

int
test_misses(void)
{
	const struct CMUnitTest misses[] = {
		LIVE_TEST(test_an_uncapped_app_misses_nothing),
		LIVE_TEST(test_a_hidden_window_misses_no_frames),
		LIVE_TEST(test_a_window_that_was_never_shown_misses_no_frames),
		LIVE_TEST(test_a_drop_counts_where_no_frame_is_presented),
		LIVE_TEST(test_a_rate_that_does_not_divide_the_refresh_misses_no_frames),
	};

	return cmocka_run_group_tests(misses, NULL, NULL);
}
