/* The conditions, on made-up times. tests/integration/test_conditions.py has real processes. */
#include <event2/event.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"
#include "daemon/producers.h"
#include "daemon/sources/source.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS
#define REFRESH_NS (10 * MS)

static struct rig {
	struct config config;
	struct daemon daemon;
	struct producer producer;
	struct thread_buffer thread;
	struct source_host source;
	struct watch *watch;
	uint64_t surface_id, frame, now_ns;
	const char *display_source;

	size_t n_sightings;
	double severity;
	char detail[256];
} rig;

/* The rig's producer has no buffers. */
void
producers_collect(struct daemon *daemon)
{
}

static void
on_sighting(void *data, const struct sighting *sighting)
{
	assert_true(sighting->since_ns <= sighting->at_ns && sighting->at_ns <= boottime_ns());
	assert_true(sighting->severity >= 1 && isfinite(sighting->severity));
	rig.n_sightings++;
	rig.severity = sighting->severity;
	text_copy(rig.detail, sizeof(rig.detail), sighting->detail);
}

static int
set_up(void **state)
{
	memset(&rig, 0, sizeof(rig));
	rig.daemon.config = &rig.config;
	rig.daemon.events = event_base_new();
	timebase_init(&rig.daemon.timebase, clock_reading_now());
	rig.producer = (struct producer){ .daemon = &rig.daemon, .identity = { 7, 1000, "nav" } };
	rig.thread.producer = &rig.producer;
	rig.now_ns = MS;
	return live_start(&rig.daemon);
}

static int
tear_down(void **state)
{
	live_forget_producer(&rig.producer);
	watch_free(rig.watch);
	live_stop(&rig.daemon);
	event_base_free(rig.daemon.events);
	return 0;
}

static void
watch_for(const char *when)
{
	struct trigger_config config = trigger_config_default("");
	char problem[512];

	watch_free(rig.watch);
	assert_int_equal(condition_parse(when, &config.when, problem, sizeof(problem)), 0);
	assert_int_equal(watch_new(&rig.daemon, &config, on_sighting, NULL, &rig.watch), 0);
	rig.n_sightings = 0;
}

static void
report(enum record_type type, const char *category, const char *name, uint64_t frame,
       uint64_t from_ns, uint64_t to_ns)
{
	const struct trace_arg args[] = {
		TRACE_STRING("surface", "map"), TRACE_UINT("surface_id", rig.surface_id),
		TRACE_UINT("frame", frame), TRACE_UINT("refresh_ns", REFRESH_NS),
		TRACE_STRING("display_source", rig.display_source ?: "none")
	};

	live_take_record(&rig.thread,
			 &(struct record){ .type = type,
					   .ts_ns = from_ns,
					   .duration_ns = to_ns - from_ns,
					   .category = category,
					   .name = name,
					   .args = args,
					   .n_args = ARRAY_SIZE(args) },
			 0);
}

static void
begin(void)
{
	report(RECORD_ASYNC_BEGIN, "frame", "frame", ++rig.frame, rig.now_ns, rig.now_ns);
}

static void
submit_after(uint64_t ms)
{
	report(RECORD_ASYNC_END, "frame", "frame", rig.frame, rig.now_ns, rig.now_ns + ms * MS);
	rig.now_ns += ms * MS;
}

static void
display(const char *what, uint64_t frame, uint64_t at_ns)
{
	report(RECORD_LANE_INSTANT, "frame", what, frame, at_ns, at_ns);
}

static void
look_after(uint64_t ms)
{
	rig.now_ns += ms * MS;
	live_look(&rig.producer, rig.now_ns);
}

/* Each is shown as it is submitted. */
static void
draw(unsigned count, uint64_t rest_ms, uint64_t work_ms)
{
	while (count-- > 0) {
		rig.now_ns += rest_ms * MS;
		begin();
		submit_after(work_ms);
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
	}
}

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
cancel(uint64_t frame)
{
	const struct trace_arg args[] = { TRACE_STRING("surface", "map"),
					  TRACE_UINT("surface_id", rig.surface_id),
					  TRACE_UINT("frame", frame),
					  TRACE_BOOL("cancelled", true) };

	live_take_record(&rig.thread,
			 &(struct record){ .type = RECORD_ASYNC_END,
					   .ts_ns = rig.now_ns,
					   .category = "frame",
					   .name = "frame",
					   .args = args,
					   .n_args = ARRAY_SIZE(args) },
			 0);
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

#define LIVE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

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
		LIVE_TEST(test_a_drop_counts_where_no_frame_is_presented),
		LIVE_TEST(test_a_rate_that_does_not_divide_the_refresh_misses_no_frames),
		LIVE_TEST(test_one_time_from_another_clock_spoils_nothing),
		LIVE_TEST(test_too_many_busy_surfaces_leave_some_judged),
		LIVE_TEST(test_surfaces_are_bounded),
		LIVE_TEST(test_made_up_frames_harm_no_other_surface),
		LIVE_TEST(test_a_counter_must_be_held_without_a_break),
		LIVE_TEST(test_a_source_that_stops_ends_only_its_own_levels),
		LIVE_TEST(test_the_latest_level_holds_whichever_thread_is_drained_first),
		LIVE_TEST(test_a_level_holds_for_no_suspend_before_its_drain),
		LIVE_TEST(test_a_deadline_that_comes_early_is_set_again),
		cmocka_unit_test(test_conditions_that_make_no_sense_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
