/* Too many surfaces, and frames that make no sense. */
#include "tests/unit/live/groups.h"
#include "tests/unit/live_rig.h"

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

int
test_limits(void)
{
	const struct CMUnitTest limits[] = {
		LIVE_TEST(test_too_many_busy_surfaces_leave_some_judged),
		LIVE_TEST(test_surfaces_are_bounded),
		LIVE_TEST(test_made_up_frames_harm_no_other_surface),
	};

	return cmocka_run_group_tests(limits, NULL, NULL);
}
