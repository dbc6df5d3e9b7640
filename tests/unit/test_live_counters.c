/* The conditions on counters. */
#include <event2/event.h>

#include "tests/unit/live_rig.h"

static void
sample(enum source_sample_kind kind, const char *name, double value, uint64_t length_ms)
{
	live_take_sample(&rig.daemon, &rig.source,
			 &(struct source_sample){ kind, 0, "", name, "%", value, rig.now_ns,
						  rig.now_ns + length_ms * MS });
	rig.now_ns += length_ms * MS;
}

static void
test_a_counter_must_be_held_without_a_break(void **state)
{
	static const char busy[] = "GPU busy (xe 0000:03:00.0)";

	watch_for("counter GPU busy >= 90% for 1s");
	sample(SOURCE_INTERVAL, "GPU busy elsewhere", 99, 5000);
	sample(SOURCE_INTERVAL, busy, 95, 900);
	sample(SOURCE_INTERVAL, busy, 10, 100);
	sample(SOURCE_INTERVAL, busy, 95, 900);
	rig.now_ns += 100 * MS;
	sample(SOURCE_INTERVAL, busy, 99, 900);
	assert_int_equal(rig.n_sightings, 0);
	sample(SOURCE_INTERVAL, busy, 90, 100);
	sample(SOURCE_INTERVAL, busy, 90, 5000);
	assert_int_equal(rig.n_sightings, 1);
	assert_string_equal(rig.detail, "GPU busy (xe 0000:03:00.0) at 99 % for 1 s");

	watch_for("counter 'GPU clock' < 300 for 1s");
	sample(SOURCE_LEVEL, "GPU clock", 200, 0);
	sample(SOURCE_GAP, "GPU clock", 0, 900);
	sample(SOURCE_LEVEL, "GPU clock", 100, 900);
	assert_int_equal(rig.n_sightings, 0);
	sample(SOURCE_LEVEL, "GPU clock", 2000, 1000);
	assert_int_equal(rig.n_sightings, 1);
	assert_float_equal(rig.severity, 3, 1e-6);
}

static void
test_a_source_that_stops_ends_only_its_own_levels(void **state)
{
	watch_for("counter heat > 90 for 1s");
	sample(SOURCE_LEVEL, "heat", 95, 0);
	live_forget_source(&rig.daemon, &(struct source_host){ 0 });
	sample(SOURCE_LEVEL, "heat", 20, 1000);
	assert_int_equal(rig.n_sightings, 1);
	sample(SOURCE_LEVEL, "heat", 95, 0);
	live_forget_source(&rig.daemon, &rig.source);
	sample(SOURCE_LEVEL, "heat", 20, 1000);
	assert_int_equal(rig.n_sightings, 1);
}

static void
set_level(double value, uint64_t boottime_ns)
{
	static char text[] = "queue";
	static struct name names[] = { { 0 }, { .name = text } };

	rig.producer.names = (struct name_table){ .names = names, .count = 1, .capacity = 2 };
	live_take_record(
		&rig.thread,
		&(struct record){
			.type = RECORD_LEVEL, .ts_ns = boottime_ns, .name = text, .value = value },
		1);
}

/* Until no deadline is left. */
static size_t
count_sightings_in_the_end(void)
{
	event_base_dispatch(rig.daemon.events);
	return rig.n_sightings;
}

static void
test_the_latest_level_holds_whichever_thread_is_drained_first(void **state)
{
	uint64_t base_ns = timebase_from_monotonic(&rig.daemon.timebase, monotonic_ns()) - 900 * MS;

	watch_for("counter queue > 5 for 100ms");
	set_level(0, base_ns + 2 * MS);
	set_level(9, base_ns + MS);
	assert_int_equal(count_sightings_in_the_end(), 0);
	set_level(9, base_ns + 4 * MS);
	set_level(0, base_ns + 3 * MS);
	assert_int_equal(count_sightings_in_the_end(), 1);
}

static void
test_a_level_holds_for_no_suspend_before_its_drain(void **state)
{
	struct timebase *timebase = &rig.daemon.timebase;
	uint64_t before_ns = timebase->last.slept_ns + 100 * NS_PER_S;

	timebase->suspended_at_ns = 101 * NS_PER_S;
	timebase->last.ticks[TICKS_MONOTONIC] = 200 * NS_PER_S;
	timebase->last.slept_ns += 60 * NS_PER_S;
	watch_for("counter queue > 5 for 10s");
	set_level(9, before_ns);
	set_level(0, before_ns + 69 * NS_PER_S);
	assert_int_equal(rig.n_sightings, 0);
	set_level(9, before_ns + 70 * NS_PER_S);
	set_level(0, before_ns + 80 * NS_PER_S);
	assert_int_equal(rig.n_sightings, 1);
}

static void
set_level_after_a_long_drain(evutil_socket_t fd, short what, void *data)
{
	for (uint64_t until_ns = monotonic_ns() + 20 * MS; monotonic_ns() < until_ns;)
		continue;
	timebase_add(&rig.daemon.timebase, clock_reading_now());
	set_level(9, boottime_ns());
}

static void
test_a_deadline_that_comes_early_is_set_again(void **state)
{
	watch_for("counter queue > 5 for 40ms");
	assert_int_equal(count_sightings_in_the_end(), 0);
	event_base_once(rig.daemon.events, -1, EV_TIMEOUT, set_level_after_a_long_drain, NULL,
			NULL);
	assert_int_equal(count_sightings_in_the_end(), 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_a_counter_must_be_held_without_a_break),
		LIVE_TEST(test_a_source_that_stops_ends_only_its_own_levels),
		LIVE_TEST(test_the_latest_level_holds_whichever_thread_is_drained_first),
		LIVE_TEST(test_a_level_holds_for_no_suspend_before_its_drain),
		LIVE_TEST(test_a_deadline_that_comes_early_is_set_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
