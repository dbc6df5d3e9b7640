/* Causes as the daemon finds them, and what triggers and incidents make of them. */
#include <math.h>

#include "daemon/triggers/blame.h"
#include "tests/unit/live_rig.h"

#define ONLY(cause) (UINT32_C(1) << (cause))

static void
report_gpu(uint64_t frame, uint64_t from_ns, uint64_t ms)
{
	report(RECORD_LANE_SPAN, "frame.gpu", "sky", frame, from_ns, from_ns + MS);
	report(RECORD_LANE_SPAN, "frame.gpu", "shadows", frame, from_ns + MS, from_ns + ms * MS);
}

/* With 4 and 5 ms they take a refresh each. The GPU's times come after the verdict. */
static void
show(unsigned count, uint64_t gpu_ms, uint64_t display_ms)
{
	while (count-- > 0) {
		uint64_t submit_ns = rig.now_ns + MS;

		begin();
		submit_after(1);
		rig.now_ns += (gpu_ms + display_ms) * MS;
		display("presented", rig.frame, rig.now_ns);
		look_after(0);
		report_gpu(rig.frame, submit_ns, gpu_ms);
	}
}

static void
show_usual(unsigned count)
{
	show(count, 4, 5);
}

static void
test_only_misses_of_the_causes_count(void **state)
{
	static const char *const conditions[] = { "missed_frames >= 2 in 5s", "frame_time > 70ms",
						  "display_latency > 70ms" };

	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++) {
		watch_for_causes(conditions[i], ONLY(CAUSE_GPU) | ONLY(CAUSE_APP_CPU));
		show_usual(20);
		show(1, 44, 5);
		for (int round = 0; round < 3; round++) {
			show_usual(20);
			show(1, 4, 95);
		}
		show_usual(40);
		assert_int_equal(rig.n_sightings, 0);
		show(1, 94, 5);
		show_usual(40);
		assert_int_equal(rig.n_sightings, 1);
	}
}

static void
test_a_low_rate_counts_if_the_causes_cost_the_most(void **state)
{
	watch_for_causes("fps < 60 for 1s", ONLY(CAUSE_COMPOSITOR));
	for (int round = 0; round < 8; round++) {
		show_usual(10);
		show(1, 204, 5);
		show_usual(10);
		show(1, 4, 45);
	}
	show_usual(200);
	assert_int_equal(rig.n_sightings, 0);
	for (int round = 0; round < 8; round++) {
		show_usual(10);
		show(1, 4, 205);
	}
	assert_true(rig.n_sightings > 0);
}

static struct incident
conclude(struct blame *blame, struct blame_scope scope)
{
	struct incident incident = { 0 };

	blame_set_scope(blame, scope);
	blame_conclude(blame, &incident);
	return incident;
}

static void
test_an_incident_has_the_costliest_cause_in_its_scope(void **state)
{
	struct miss_log *log = miss_log_new(&rig.daemon);
	struct blame *blame = blame_new(log);
	struct blame_scope all = { .until_ns = INT64_MAX }, scope = all;
	struct incident incident;

	show_usual(20);
	show(1, 4, 95);
	scope.since_ns = rig.now_ns;
	for (uint64_t ms = 64; ms <= 74; ms += 10) {
		show_usual(20);
		show(1, ms, 5);
	}
	look_after(0);
	/* Foreseen twice, and then settled: it counts once each time. */
	for (int round = 0; round < 3; round++) {
		incident = conclude(blame, all);
		assert_string_equal(incident.cause, "gpu");
		assert_non_null(strstr(incident.explanation, "frame 63 of map: GPU 74 ms"));
		assert_non_null(strstr(incident.explanation, "shadows"));
		look_after(200);
	}
	scope.causes = ONLY(CAUSE_COMPOSITOR);
	assert_string_equal(conclude(blame, scope).cause, "");
	assert_string_equal(
		conclude(blame, (struct blame_scope){ 7, "map", 0, scope.since_ns, 0 }).cause,
		"compositor");
	assert_string_equal(conclude(blame, (struct blame_scope){ 8, "", 0, INT64_MAX, 0 }).cause,
			    "");
	assert_string_equal(conclude(blame, (struct blame_scope){ 7, "ma", 0, INT64_MAX, 0 }).cause,
			    "");
	blame_free(blame);
	miss_log_free(log);
}

static void
test_a_storm_after_the_firing_does_not_push_its_cause_out(void **state)
{
	struct miss_log *log = miss_log_new(&rig.daemon);
	struct blame *blame = blame_new(log);
	struct incident incident = { 0 };

	show_usual(20);
	show(1, 94, 5);
	blame_set_scope(blame, (struct blame_scope){ .until_ns = rig.now_ns });
	for (int round = 0; round < 200; round++) {
		show_usual(5);
		show(1, 4, 45);
	}
	blame_conclude(blame, &incident);
	assert_string_equal(incident.cause, "gpu");
	blame_free(blame);
	miss_log_free(log);
}

static void
test_a_miss_names_work_of_judders_that_goes_on(void **state)
{
	struct miss_log *log = miss_log_new(&rig.daemon);
	struct blame *blame = blame_new(log);
	struct own_work work = { "saving a snapshot", 0, 0 };
	struct blame_scope scope = { .until_ns = INT64_MAX };

	show_usual(20);
	work.begin_ns = rig.now_ns;
	live_note_work(&rig.daemon, &work);
	show(1, 94, 5);
	show_usual(40);
	assert_non_null(strstr(conclude(blame, scope).explanation, work.name));
	scope.since_ns = work.end_ns = rig.now_ns;
	live_note_work(&rig.daemon, &work);
	show_usual(5);
	show(1, 94, 5);
	show_usual(40);
	assert_string_equal(conclude(blame, scope).cause, "gpu");
	assert_null(strstr(conclude(blame, scope).explanation, work.name));
	blame_free(blame);
	miss_log_free(log);
}

#define RIVAL 1000

static void
sample_clients(int32_t n_clients, uint64_t since_ns, double rival_percent)
{
	for (int32_t pid = RIVAL; pid < RIVAL + n_clients; pid++)
		live_take_sample(&rig.daemon, &rig.source,
				 &(struct source_sample){
					 SOURCE_INTERVAL, pid, pid == RIVAL ? "miner" : "idler",
					 "GPU render busy (i915)", "%",
					 pid == RIVAL ? rival_percent : 0, since_ns, rig.now_ns });
}

static void
test_many_idle_clients_do_not_push_a_busy_one_out(void **state)
{
	struct miss_log *log = miss_log_new(&rig.daemon);
	struct blame *blame = blame_new(log);
	struct incident incident;

	for (int round = 0; round < 12; round++) {
		uint64_t since_ns = rig.now_ns;

		if (round == 5)
			show(1, 94, 5);
		else
			show_usual(10);
		sample_clients(512, since_ns, round == 5 ? 95 : 0);
	}
	incident = conclude(blame, (struct blame_scope){ .until_ns = INT64_MAX });
	assert_string_equal(incident.cause, "gpu_contention");
	assert_non_null(strstr(incident.explanation, "miner"));
	blame_free(blame);
	miss_log_free(log);
}

static struct gpu_series *
add_passing_client(struct surroundings *surroundings, int32_t pid, int64_t at_ns)
{
	struct gpu_series *series =
		surroundings_series(surroundings, pid, "game", "GPU render busy (i915)");

	surroundings_add_value(surroundings, series, at_ns - 1, 50);
	surroundings_add_value(surroundings, series, at_ns, NAN);
	return series;
}

static void
test_a_client_that_is_long_gone_gives_its_memory_to_the_next(void **state)
{
	CLEANUP(surroundings_freep) struct surroundings *surroundings = surroundings_new(100);
	struct gpu_series *first = add_passing_client(surroundings, 1, 1000);

	assert_ptr_not_equal(add_passing_client(surroundings, 2, 1100), first);
	assert_ptr_not_equal(add_passing_client(surroundings, 3, 1101), first);
	assert_ptr_equal(add_passing_client(surroundings, 4, 1102), first);
}

static void
test_settling_keeps_the_daemon_busy_only_for_a_trigger_and_a_moment(void **state)
{
	for (uint32_t causes = 0; causes <= 1; causes++) {
		watch_for_causes("missed_frames > 0", causes);
		show_usual(20);
		look_after(0);
		look_after(200);
		assert_int_equal(rig.daemon.live->busy_until_ns > rig.now_ns, causes);
		look_after(200);
		assert_true(rig.daemon.live->busy_until_ns < rig.now_ns);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_only_misses_of_the_causes_count),
		LIVE_TEST(test_a_low_rate_counts_if_the_causes_cost_the_most),
		LIVE_TEST(test_an_incident_has_the_costliest_cause_in_its_scope),
		LIVE_TEST(test_a_storm_after_the_firing_does_not_push_its_cause_out),
		LIVE_TEST(test_a_miss_names_work_of_judders_that_goes_on),
		LIVE_TEST(test_many_idle_clients_do_not_push_a_busy_one_out),
		cmocka_unit_test(test_a_client_that_is_long_gone_gives_its_memory_to_the_next),
		LIVE_TEST(test_settling_keeps_the_daemon_busy_only_for_a_trigger_and_a_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
