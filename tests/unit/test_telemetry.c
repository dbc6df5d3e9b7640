/* What would take a real daemon hours, or several users. tests/integration has the rest. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/telemetry/frame_table.h"
#include "daemon/telemetry/gpu_totals.h"
#include "ipc/telemetry_samples.h"
#include "tests/unit/unit.h"

#define SECONDS(count) ((int64_t)((count) * (double)NS_PER_S))
#define PID 7
#define AUTO_MESSAGE CLEANUP(telemetry_message_freep) Control__Telemetry *

struct search {
	const char *name, *label_value;
	double sum;
	int count;
};

static int
add_if_sought(void *data, const struct telemetry_sample *sample)
{
	struct search *search = data;
	bool has_label = !search->label_value;

	for (size_t i = 0; !has_label && i < sample->n_labels; i++)
		has_label = strcmp(sample->labels[i].value, search->label_value) == 0;
	if (has_label && strcmp(sample->name, search->name) == 0) {
		search->sum += sample->value;
		search->count++;
	}
	return 0;
}

static struct search
search_in(const Control__Telemetry *message, const char *name, const char *label_value)
{
	struct search search = { .name = name, .label_value = label_value };

	assert_int_equal(telemetry_walk(message, add_if_sought, &search), 0);
	return search;
}

static Control__Telemetry *
message_of(const struct frame_table *table)
{
	Control__Telemetry *message = telemetry_message_new();

	assert_int_equal(frame_table_describe(table, message), 0);
	return message;
}

static struct search
drawn(const struct frame_table *table, const char *label_value)
{
	AUTO_MESSAGE message = message_of(table);

	return search_in(message, "judder_frames_drawn_total", label_value);
}

static struct frame_table *
table_of(size_t n_rows)
{
	struct frame_table *table = frame_table_new();

	frame_table_set_cap(table, n_rows * frame_totals_series());
	return table;
}

static void
draw(struct frame_table *table, const struct heard_surface *surface, const char *state,
     int64_t frame_time_ns)
{
	const struct frame frame = { .outcome = FRAME_DRAWN, .frame_time_ns = frame_time_ns };

	frame_table_take_frame(table, surface,
			       &(struct heard_frame){ .frame = &frame,
						      .state = state ?: "",
						      .has_new_state = state != NULL });
}

/* A frame in each of so many states. */
static void
run_app(struct frame_table *table, uint32_t uid, const char *app, int n_states, uint64_t ago_ns)
{
	for (int i = 0; i < n_states; i++) {
		void *slot = NULL;
		const struct heard_surface surface = {
			.app = app, .name = "", .uid = uid, .slot = &slot
		};
		char state[16];

		snprintf(state, sizeof(state), "%d", i);
		draw(table, &surface, state, 1);
		frame_table_end_surface(&surface, boottime_ns() - ago_ns);
	}
}

static size_t
bucket_of(double seconds)
{
	struct frame_totals totals = { 0 };
	const struct frame frame = { .outcome = FRAME_DRAWN, .frame_time_ns = SECONDS(seconds) };
	size_t bucket = 0;

	frame_totals_add(&totals, &(struct heard_frame){ .frame = &frame }, PID,
			 &(struct saved_snapshot){ 0 });
	while (!totals.histograms[HISTOGRAM_FRAME_TIME].buckets[bucket])
		bucket++;
	return bucket;
}

static void
buckets_tell_one_refresh_from_two_through_jitter(void **state)
{
	for (int tenths_hz = 250; tenths_hz <= 2400; tenths_hz++)
		assert_true(bucket_of(11.99 / tenths_hz) < bucket_of(18.01 / tenths_hz));
	assert_int_equal(bucket_of(0.025), bucket_of(0.024));
}

static void
latency_has_a_bound_above_a_deep_pipeline_at_30_hz(void **state)
{
	struct frame_table *table = table_of(1);
	void *slot = NULL;
	const struct heard_surface surface = { .app = "app", .name = "", .slot = &slot };
	const char *name = "judder_frame_display_latency_seconds_bucket";
	AUTO_MESSAGE message = NULL;

	for (int refreshes = 3; refreshes <= 6; refreshes++) {
		const struct frame frame = { .presented_ns = SECONDS(refreshes / 30.0) };

		frame_table_take_frame(table, &surface,
				       &(struct heard_frame){ .frame = &frame, .state = "" });
	}
	message = message_of(table);
	assert_int_equal(search_in(message, name, "0.125").sum, 1);
	assert_int_equal(search_in(message, name, "0.25").sum, 4);
	frame_table_end_surface(&surface, 0);
	frame_table_free(table);
}

static void
a_wrong_clock_neither_lowers_a_sum_nor_swamps_it(void **state)
{
	struct frame_totals totals = { 0 };
	struct frame frame = { .begin_ns = SECONDS(5),
			       .presented_ns = 1,
			       .gpu_time_ns = INT64_MAX / 4 };

	frame_totals_add(&totals, &(struct heard_frame){ .frame = &frame }, PID,
			 &(struct saved_snapshot){ 0 });
	assert_int_equal(totals.histograms[HISTOGRAM_DISPLAY_LATENCY].buckets[0], 1);
	assert_true(totals.histograms[HISTOGRAM_DISPLAY_LATENCY].sum_ns == 0);
	assert_int_equal(totals.histograms[HISTOGRAM_GPU_TIME].sum_ns, NS_PER_HOUR);
}

static void
an_app_leaves_room_for_its_user_and_a_user_for_others(void **state)
{
	struct frame_table *table = table_of(40);

	run_app(table, 1, "greedy", 100, 0);
	assert_int_equal(drawn(table, "greedy").count, 20);
	run_app(table, 1, "modest", 1, 0);
	assert_int_equal(drawn(table, "modest").count, 1);
	for (char name[] = "a"; name[0] <= 'z'; name[0]++)
		run_app(table, 1, name, 1, 0);
	assert_int_equal(drawn(table, NULL).count, 30 + 1);
	run_app(table, 2, "other", 3, 0);
	assert_int_equal(drawn(table, "other").count, 3);
	for (uint32_t uid = 3; uid < 23; uid++)
		run_app(table, uid, (char[]){ (char)('A' + uid), '\0' }, 1, 0);
	assert_int_equal(drawn(table, NULL).count, 40 + 1);
	assert_int_equal(drawn(table, NULL).sum, 100 + 1 + 26 + 3 + 20);
	frame_table_free(table);
}

static void
totals_give_way_only_when_long_abandoned_and_in_the_way(void **state)
{
	struct frame_table *table = table_of(3);

	run_app(table, 1, "old", 1, FRAME_TABLE_KEEPS_NS);
	run_app(table, 2, "recent", 1, FRAME_TABLE_KEEPS_NS / 2);
	run_app(table, 3, "third", 1, 0);
	assert_int_equal(drawn(table, "old").count, 1);
	run_app(table, 4, "fourth", 1, 0);
	run_app(table, 5, "fifth", 1, 0);
	assert_int_equal(drawn(table, "old").count + drawn(table, "fifth").count, 0);
	assert_int_equal(drawn(table, "recent").count + drawn(table, "fourth").count, 2);
	frame_table_free(table);
}

static void
a_running_surface_follows_the_cap_down_and_up(void **state)
{
	struct frame_table *table = table_of(1);
	void *slot = NULL;
	const struct heard_surface surface = { .app = "app", .name = "", .slot = &slot };

	draw(table, &surface, "", 1);
	frame_table_set_cap(table, 0);
	draw(table, &surface, NULL, 1);
	assert_int_equal(drawn(table, "app").count, 0);
	frame_table_set_cap(table, frame_totals_series());
	draw(table, &surface, NULL, 1);
	assert_int_equal(drawn(table, "app").sum, 1);
	assert_int_equal(drawn(table, "true").sum, 1);

	frame_table_set_cap(table, 0);
	draw(table, &surface, NULL, 1);
	frame_table_clear(table);
	assert_int_equal(drawn(table, NULL).count, 0);
	draw(table, &surface, NULL, 1);
	assert_int_equal(drawn(table, "true").sum, 1);
	frame_table_end_surface(&surface, 0);
	frame_table_free(table);
}

static void
miss_at(struct exemplar *exemplar, double at_s, const struct saved_snapshot *latest)
{
	exemplar_take_frame(exemplar, (struct notable_frame){ SECONDS(at_s), at_s, PID },
			    latest ?: &(struct saved_snapshot){ 0 });
}

static void
an_exemplar_names_only_a_snapshot_that_holds_the_frame(void **state)
{
	const struct saved_snapshot first = { "first", SECONDS(10), SECONDS(20) };
	const struct saved_snapshot second = { "second", SECONDS(10), SECONDS(40) };
	struct ledger_entry entry = { .identity.pid = PID + 1, .frames = 1 };
	const struct ledger ledger = { &entry, 1 };
	struct exemplar exemplar = { 0 };

	miss_at(&exemplar, 9, NULL);
	miss_at(&exemplar, 15, NULL);
	for (int i = 0; i < 100; i++)
		miss_at(&exemplar, 20.01 + i / 50.0, NULL);
	exemplar_take_snapshot(&exemplar, &first, &ledger);
	assert_string_equal(exemplar.incident, "");

	entry.identity.pid = PID;
	entry.account.overwritten = 1;
	entry.history_ns = 4 * NS_PER_S;
	exemplar_take_snapshot(&exemplar, &first, &ledger);
	assert_string_equal(exemplar.incident, "");

	entry.history_ns = 6 * NS_PER_S;
	exemplar_take_snapshot(&exemplar, &first, &ledger);
	assert_string_equal(exemplar.incident, "first");
	assert_int_equal(exemplar.chosen.value, 15);

	miss_at(&exemplar, 39, &second);
	miss_at(&exemplar, 41, &second);
	assert_string_equal(exemplar.incident, "second");
	assert_int_equal(exemplar.chosen.value, 39);
}

static void
measure(struct gpu_totals *totals, enum source_sample_kind kind, int32_t pid, const char *name,
	double value, double at_s)
{
	gpu_totals_take_sample(totals, &(struct source_sample){ .kind = kind,
								.pid = pid,
								.name = name,
								.value = value,
								.since_ns = SECONDS(at_s - 2),
								.at_ns = SECONDS(at_s) });
}

/* NAN if it is left out. */
static double
gpu_value(const struct gpu_totals *totals, double at_s, const char *name, const char *label_value)
{
	AUTO_MESSAGE message = telemetry_message_new();
	struct search found;

	assert_int_equal(gpu_totals_describe(totals, SECONDS(at_s), message), 0);
	found = search_in(message, name, label_value);
	assert_in_range(found.count, 0, 1);
	return found.count ? found.sum : NAN;
}

static void
a_gauge_ends_with_a_gap_or_when_readings_stop(void **state)
{
	const char *counter = "GPU clock (v3d)", *metric = "judder_gpu_clock_hertz";
	struct gpu_totals totals = { .period_ns = NS_PER_S };

	measure(&totals, SOURCE_LEVEL, 0, counter, 500, 10);
	measure(&totals, SOURCE_LEVEL, 0, "GPU memory clock (v3d)", 900, 10);
	assert_true(gpu_value(&totals, 16, metric, "v3d") == 500e6);
	assert_true(isnan(gpu_value(&totals, 18, metric, NULL)));
	measure(&totals, SOURCE_LEVEL, 0, counter, 200, 40);
	assert_true(gpu_value(&totals, 70, metric, NULL) == 200e6);
	measure(&totals, SOURCE_GAP, 0, counter, 0, 71);
	assert_true(isnan(gpu_value(&totals, 71, metric, NULL)));
	free(totals.series.items);
}

static void
only_measured_time_is_busy_or_throttled(void **state)
{
	const char *throttled = "GPU thermal throttled (xe 0000:00:02.0)";
	struct gpu_totals totals = { .period_ns = NS_PER_S };

	measure(&totals, SOURCE_LEVEL, 0, throttled, 1, 10);
	measure(&totals, SOURCE_LEVEL, 0, throttled, 0, 11);
	measure(&totals, SOURCE_LEVEL, 0, throttled, 1, 12);
	measure(&totals, SOURCE_GAP, 0, throttled, 0, 14);
	measure(&totals, SOURCE_LEVEL, 0, throttled, 1, 16);
	measure(&totals, SOURCE_LEVEL, 0, throttled, 1, 1000);
	assert_true(gpu_value(&totals, 2000, "judder_gpu_throttle_reason_seconds_total",
			      "thermal") == 3);

	measure(&totals, SOURCE_INTERVAL, 0, "GPU busy (v3d)", 50, 10);
	measure(&totals, SOURCE_INTERVAL, 0, "GPU busy (v3d)", 25, 20);
	measure(&totals, SOURCE_INTERVAL, 8, "GPU render busy (v3d)", 25, 10);
	measure(&totals, SOURCE_INTERVAL, 9, "GPU render busy (v3d #2)", 25, 10);
	assert_true(gpu_value(&totals, 20, "judder_gpu_busy_seconds_total", "v3d") == 1.5);
	assert_true(gpu_value(&totals, 20, "judder_gpu_engine_busy_seconds_total", "v3d") == 1);
	free(totals.series.items);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_tell_one_refresh_from_two_through_jitter),
		cmocka_unit_test(latency_has_a_bound_above_a_deep_pipeline_at_30_hz),
		cmocka_unit_test(a_wrong_clock_neither_lowers_a_sum_nor_swamps_it),
		cmocka_unit_test(an_app_leaves_room_for_its_user_and_a_user_for_others),
		cmocka_unit_test(totals_give_way_only_when_long_abandoned_and_in_the_way),
		cmocka_unit_test(a_running_surface_follows_the_cap_down_and_up),
		cmocka_unit_test(an_exemplar_names_only_a_snapshot_that_holds_the_frame),
		cmocka_unit_test(a_gauge_ends_with_a_gap_or_when_readings_stop),
		cmocka_unit_test(only_measured_time_is_busy_or_throttled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
