/* The benchmark's method, on a scripted CPU and GPU, and its summary. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/bench/method.h"
#include "producers/bench/summary.h"
#include "tests/unit/unit.h"

#define MAX_FRAMES 256
#define TARGET_NS (5 * NS_PER_MS)

/* The GPU starts a frame once it has been submitted, and once the one before is done. */
struct script {
	struct rig rig;
	double cpu_ns, gpu_ns; /* a loop */
	uint64_t cold_ns;      /* more, on both, in each of the first `lag` frames */
	uint64_t failing_frame, late_frame;
	struct gpu_time lateness;

	uint64_t now_ns, gpu_free_ns;
	uint64_t loops[MAX_FRAMES], before_ns[MAX_FRAMES], after_ns[MAX_FRAMES];
};

static struct script *
script_of(struct rig *rig)
{
	return CONTAINER_OF(rig, struct script, rig);
}

static uint64_t
now(struct rig *rig)
{
	return script_of(rig)->now_ns;
}

static int
fence_before(struct rig *rig, uint64_t frame)
{
	struct script *script = script_of(rig);

	assert_true(frame < MAX_FRAMES);
	if (frame >= rig->lag)
		assert_true(script->after_ns[frame - rig->lag] <= script->now_ns);
	script->before_ns[frame] = MAX(script->now_ns, script->gpu_free_ns);
	return 0;
}

static void
draw(struct rig *rig, uint64_t loops)
{
	struct script *script = script_of(rig);
	uint64_t cold_ns = rig->n_frames < rig->lag ? script->cold_ns : 0;

	script->loops[rig->n_frames] = loops;
	script->now_ns += (uint64_t)((double)loops * script->cpu_ns) + cold_ns;
	script->gpu_free_ns = MAX(script->now_ns, script->gpu_free_ns) +
			      (uint64_t)((double)loops * script->gpu_ns) + cold_ns;
}

static int
fence_after(struct rig *rig, uint64_t frame)
{
	script_of(rig)->after_ns[frame] = script_of(rig)->gpu_free_ns;
	return 0;
}

static int
await(struct rig *rig, uint64_t frame, struct gpu_time *gpu)
{
	struct script *script = script_of(rig);

	assert_true(frame < rig->n_frames && frame + rig->lag >= rig->n_frames);
	script->now_ns = MAX(script->now_ns, script->after_ns[frame]);
	*gpu = frame == script->late_frame ? script->lateness : (struct gpu_time){ 0 };
	gpu->ns = script->after_ns[frame] - script->before_ns[frame];
	return frame == script->failing_frame ? -EIO : 0;
}

static struct script
script_new(unsigned lag, double cpu_ns, double gpu_ns)
{
	return (struct script){ .rig = { now, fence_before, draw, fence_after, await, lag, 0 },
				.cpu_ns = cpu_ns,
				.gpu_ns = gpu_ns,
				.failing_frame = UINT64_MAX,
				.late_frame = UINT64_MAX };
}

static uint64_t
calibrated(struct script *script, uint64_t max_loops)
{
	uint64_t loops = 0;

	assert_int_equal(method_calibrate(&script->rig, TARGET_NS, max_loops, &loops), 0);
	return loops;
}

static void
calibration_doubles_then_scales_and_warms_up(void **state)
{
	struct script script = script_new(5, 1e3, 300e3);

	/* 32 loops are the first to reach 5 ms, with 9.6; and 32 * 5 / 9.6 is 16.7. */
	assert_int_equal(calibrated(&script, METHOD_MAX_LOOPS), 17);
	assert_int_equal(script.rig.n_frames, 5 * 5 + 4);
	for (unsigned frame = 0; frame < script.rig.n_frames; frame++)
		assert_int_equal(script.loops[frame], frame < 25 ? 2U << frame / 5 : 17);
	/* The GPU was drained before the warm-up, so it waited for that to be submitted. */
	assert_int_equal(script.after_ns[25] - script.after_ns[24], 17 * 301000);
}

static void
calibration_follows_the_cpu_if_that_is_slower(void **state)
{
	struct script script = script_new(1, 400e3, 0);

	assert_int_equal(calibrated(&script, METHOD_MAX_LOOPS), 13);
	assert_int_equal(script.rig.n_frames, 4);
}

static void
calibration_keeps_to_its_limits(void **state)
{
	struct script script = script_new(5, 0, 1e9);
	uint64_t loops = 0;

	assert_int_equal(calibrated(&script, METHOD_MAX_LOOPS), 1);
	script = script_new(5, 0, 1);
	assert_int_equal(calibrated(&script, METHOD_MAX_LOOPS), 1000000);
	script = script_new(5, 0, 1);
	assert_int_equal(calibrated(&script, 100), 100);
	assert_int_equal(script.rig.n_frames, 7 * 5 + 4);

	script = script_new(5, 0, 0.004);
	assert_int_equal(method_calibrate(&script.rig, TARGET_NS, METHOD_MAX_LOOPS, &loops),
			 -ERANGE);
	assert_int_equal(script.loops[script.rig.n_frames - 1], 1 << 30);
}

static void
a_sample_has_neither_the_warm_up_nor_the_wait(void **state)
{
	for (unsigned lag = 2; lag <= 5; lag++) {
		struct script script = script_new(lag, 1234.5, 500e3);
		struct sample sample;

		script.cold_ns = 70 * NS_PER_MS;
		assert_int_equal(method_sample(&script.rig, 10, &sample), 0);
		assert_int_equal(script.rig.n_frames, lag + 1);
		assert_true(fabs(sample.cpu_ms - 0.0012345) < 1e-12);
		assert_true(fabs(sample.gpu_ms - 0.5) < 1e-12);
		assert_true(sample.from_ns <= script.before_ns[lag]);
		assert_int_equal(sample.to_ns, script.after_ns[lag]);
	}
}

static void
a_gpu_that_waits_for_the_cpu_has_that_in_its_time(void **state)
{
	struct script script = script_new(5, 2e6, 1e3);
	struct sample sample;

	assert_int_equal(method_sample(&script.rig, 3, &sample), 0);
	assert_true(fabs(sample.cpu_ms - 2) < 1e-12 && fabs(sample.gpu_ms - 2) < 1e-12);
}

/* Of a sample whose frame, the third, takes 4 ms. */
static bool
is_late(uint64_t frame, struct gpu_time lateness)
{
	struct script script = script_new(2, 0, 4e6);
	struct sample sample;

	script.late_frame = frame;
	script.lateness = lateness;
	assert_int_equal(method_sample(&script.rig, 1, &sample), 0);
	return sample.is_late;
}

static void
a_sample_is_late_only_if_its_own_frame_is(void **state)
{
	assert_true(is_late(2, (struct gpu_time){ .is_missed = true }));
	assert_false(is_late(1, (struct gpu_time){ .is_missed = true }));
	assert_true(is_late(2, (struct gpu_time){ .doubt_ns = NS_PER_MS + 1 }));
	assert_false(is_late(2, (struct gpu_time){ .doubt_ns = NS_PER_MS }));
}

static void
a_failed_wait_gives_no_result(void **state)
{
	for (uint64_t frame = 0; frame <= 1; frame++) {
		struct script sampled = script_new(1, 1e3, 1e3), searched;
		struct sample sample;
		uint64_t loops;

		sampled.failing_frame = frame;
		searched = sampled;
		assert_int_equal(method_sample(&sampled.rig, 1, &sample), -EIO);
		assert_int_equal(method_calibrate(&searched.rig, TARGET_NS, 1000, &loops), -EIO);
	}
}

static struct statistics
summarised(const double *values, size_t count, const char *expected_plot)
{
	struct statistics statistics;
	char plot[64] = "", *end = plot;

	assert_int_equal(statistics_of(values, count, &statistics), 0);
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, summary_bar(&statistics, values[i]));
	assert_string_equal(plot, expected_plot);
	return statistics;
}

static void
the_worked_example(void **state)
{
	struct statistics statistics = summarised((double[]){ 1, 2, 3, 6 }, 4, "▁▂▄█");

	assert_string_equal(summary_time(statistics.median).text, "3ms");
	assert_true(summary_spread(&statistics) == 72);
	summarised((double[]){ 6, 1, 3, 2 }, 4, "█▁▄▂");
}

static void
some_samples_have_no_spread(void **state)
{
	struct statistics one = summarised((double[]){ 4 }, 1, "▁");
	struct statistics zeros = summarised((double[]){ 0, 0 }, 2, "▁▁");
	struct statistics equal = summarised((double[]){ 4, 4, 4 }, 3, "▁▁▁");

	assert_true(isnan(summary_spread(&one)) && isnan(summary_spread(&zeros)));
	assert_true(summary_spread(&equal) == 0);
}

static void
times_have_three_digits_and_a_unit(void **state)
{
	static const struct {
		double ms;
		const char *text;
	} cases[] = {
		{ 0, "0ns" },         { 1.234e-8, "0.0123ns" },
		{ 999e-6, "999ns" },  { 1e-3, "1µs" },
		{ 0.0125, "12.5µs" }, { 0.1, "100µs" },
		{ 0.9996, "1000µs" }, { 1, "1ms" },
		{ 1.504, "1.5ms" },   { 9.996, "10ms" },
		{ 123.4, "123ms" },   { 1000, "1000ms" },
		{ 1001, "1s" },       { 60000, "60s" },
		{ 90000, "1.5m" },    { 74040000, "1230m" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(summary_time(cases[i].ms).text, cases[i].text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calibration_doubles_then_scales_and_warms_up),
		cmocka_unit_test(calibration_follows_the_cpu_if_that_is_slower),
		cmocka_unit_test(calibration_keeps_to_its_limits),
		cmocka_unit_test(a_sample_has_neither_the_warm_up_nor_the_wait),
		cmocka_unit_test(a_gpu_that_waits_for_the_cpu_has_that_in_its_time),
		cmocka_unit_test(a_sample_is_late_only_if_its_own_frame_is),
		cmocka_unit_test(a_failed_wait_gives_no_result),
		cmocka_unit_test(the_worked_example),
		cmocka_unit_test(some_samples_have_no_spread),
		cmocka_unit_test(times_have_three_digits_and_a_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
