#include <event2/event.h>

#include "base/clock.h"
#include "daemon/producers.h"
#include "daemon/rendering.h"
#include "daemon/source_hub.h"
#include "tests/unit/unit.h"

static struct daemon judderd;
static struct shm_names shared;
static struct feed feed;
static struct producer producer;
static struct rendering_seen seen;
static uint64_t told_ns;

bool
source_hub_note_rendering(struct daemon *daemon, uint64_t at_ns)
{
	told_ns = at_ns;
	return true;
}

void
producers_look_for_rendering(struct daemon *daemon)
{
	rendering_look(&producer, &seen);
}

static int
set_up(void **state)
{
	judderd.events = event_base_new();
	producer = (struct producer){
		.daemon = &judderd, .names.shared = &shared, .sessions = 1, .feeds = { &feed }
	};
	seen = (struct rendering_seen){ 0 };
	shared.rendered_ns = feed.counts.frames = told_ns = 0;
	return rendering_start(&judderd);
}

static int
tear_down(void **state)
{
	rendering_stop(&judderd);
	event_base_free(judderd.events);
	return 0;
}

/* Returns once no timer is left, with the last time that the sources were told. */
static uint64_t
watch(void)
{
	rendering_look(&producer, &seen);
	event_base_dispatch(judderd.events);
	return told_ns;
}

static void
test_a_stamp_says_when_and_recorded_frames_add_nothing(void **state)
{
	shared.rendered_ns = monotonic_ns() - NS_PER_S;
	feed.counts.frames = 1;
	assert_int_equal(watch(), shared.rendered_ns);
}

static void
test_a_stamp_in_the_future_counts_once(void **state)
{
	uint64_t before_ns = monotonic_ns(), first_ns;

	shared.rendered_ns = UINT64_MAX;
	first_ns = watch();
	assert_in_range(first_ns, before_ns, monotonic_ns());
	assert_int_equal(watch(), first_ns);
}

static void
test_a_library_without_stamps_renders_while_its_frames_come(void **state)
{
	uint64_t before_ns = monotonic_ns(), first_ns;

	assert_int_equal(watch(), 0);
	feed.counts.frames = 5;
	first_ns = watch();
	assert_in_range(first_ns, before_ns, monotonic_ns());
	assert_int_equal(watch(), first_ns);
	/* A session that stops takes its count along. */
	producer.sessions = 0;
	assert_int_equal(watch(), first_ns);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_stamp_says_when_and_recorded_frames_add_nothing),
		TEST(test_a_stamp_in_the_future_counts_once),
		TEST(test_a_library_without_stamps_renders_while_its_frames_come),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
