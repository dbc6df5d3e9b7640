/* The rules for when vblanks are wanted, against apps on a simulated clock. */
#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/vblank_activity.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)
#define SECONDS 40

/* It flips to the next of its buffers at every `divisor`th refresh. */
struct app {
	uint64_t hz, divisor, n_buffers, phase_ns;
};

struct outcome {
	uint64_t wanted_ns; /* in all */
	unsigned n_looks;
};

static uint64_t
buffer_at(const struct app *app, uint64_t at_ns)
{
	return (at_ns + app->phase_ns) * app->hz / NS_PER_S / app->divisor % app->n_buffers;
}

/* The slow poll comes on the second, and so in step with the app: the worst case. */
static struct outcome
watch(const struct app *app)
{
	uint64_t shown = buffer_at(app, START_NS);
	struct lookout lookout = { .n_quiet_rounds = 1 };
	struct outcome outcome = { 0 };
	struct activity flips = { 0 };

	for (uint64_t now = START_NS; now < START_NS + SECONDS * NS_PER_S; now += NS_PER_MS) {
		if (now % NS_PER_S == 0)
			lookout_start_round(&lookout, now);
		if (lookout.due_ns && now >= lookout.due_ns) {
			bool has_changed = buffer_at(app, now) != shown;

			if (has_changed && lookout_is_close(&lookout, now))
				activity_note(&flips, now);
			lookout_looked(&lookout, now, has_changed, now < activity_end_ns(&flips));
			shown = buffer_at(app, now);
			outcome.n_looks++;
		}
		outcome.wanted_ns += now < activity_end_ns(&flips) ? NS_PER_MS : 0;
	}
	return outcome;
}

static void
an_animation_is_found_and_kept_whatever_its_buffers(void **state)
{
	static const uint64_t paces[][2] = { { 60, 1 },  { 60, 2 },  { 60, 3 },  { 30, 1 },
					     { 120, 1 }, { 120, 2 }, { 120, 4 }, { 144, 1 },
					     { 144, 2 }, { 240, 1 }, { 240, 2 }, { 240, 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(paces); i++) {
		for (uint64_t n_buffers = 2; n_buffers <= 4; n_buffers++) {
			for (uint64_t ms = 0; ms < 50; ms += 3) {
				struct app app = { paces[i][0], paces[i][1], n_buffers,
						   ms * NS_PER_MS };

				assert_in_range(watch(&app).wanted_ns / NS_PER_MS,
						(SECONDS - 12) * 1000, SECONDS * 1000);
			}
		}
	}
}

static void
a_flip_a_second_is_no_animation(void **state)
{
	for (uint64_t ms = 0; ms < 1000; ms += 10) {
		struct outcome outcome = watch(&(struct app){ 60, 60, 2, ms * NS_PER_MS });

		/* Unless it falls between the looks of a burst. */
		assert_in_range(outcome.wanted_ns / NS_PER_MS, 0, ms < 900 ? 0 : SECONDS * 120);
	}
}

static void
a_still_picture_takes_few_looks(void **state)
{
	struct outcome outcome = watch(&(struct app){ 60, 1, 1, 0 });

	assert_int_equal(outcome.wanted_ns, 0);
	assert_int_equal(outcome.n_looks, SECONDS * 9 / 5);
}

static void
the_tail_grows_with_the_run(void **state)
{
	struct activity frames = { 0 };
	uint64_t now = START_NS;

	assert_false(activity_note(&frames, 0));
	assert_int_equal(activity_end_ns(&frames), 0);
	assert_true(activity_note(&frames, now));
	assert_int_equal(activity_end_ns(&frames), now + 120 * NS_PER_MS);
	while (now < START_NS + 10 * NS_PER_S)
		assert_false(activity_note(&frames, now += 100 * NS_PER_MS));
	assert_int_equal(activity_end_ns(&frames), now + 500 * NS_PER_MS);
	assert_true(activity_note(&frames, now += NS_PER_S));
	assert_int_equal(activity_end_ns(&frames), now + 120 * NS_PER_MS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_animation_is_found_and_kept_whatever_its_buffers),
		cmocka_unit_test(a_flip_a_second_is_no_animation),
		cmocka_unit_test(a_still_picture_takes_few_looks),
		cmocka_unit_test(the_tail_grows_with_the_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
