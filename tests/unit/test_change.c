/*
 * Simulates runs, to hold the intervals and verdicts to their error rates. Given a number of
 * trials, it prints the tables of docs/performance.md instead.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "metrics/change.h"
#include "tests/unit/unit.h"

#define MAX_FRAMES 3000
#define MAX_RUNS 5
#define REFRESH_MS (1000.0 / 60)
#define USUAL_MS 13.2
#define THRESHOLD_PERCENT 10
#define THRESHOLD_COUNT 3
#define REGRESSION 0.25
#define TEST_TRIALS 100

struct model {
	const char *name;
	size_t frames, old_runs, new_runs;
	double noise, correlation; /* of the logarithm of the frame time */
	double burst_share, burst_length;
	double tail;   /* the scale of a Pareto term of index 2.5 */
	double offset; /* between runs */
	bool is_quantised;
};

static const struct model models[] = {
	{ "independent", 3000, 1, 1, .noise = 0.1 },
	{ "constant", 3000, 1, 1, .noise = 0 },
	{ "AR(1) 0.9", 3000, 1, 1, .noise = 0.1, .correlation = 0.9 },
	{ "AR(1) 0.99", 3000, 1, 1, .noise = 0.1, .correlation = 0.99 },
	{ "bursts of 20", 3000, 1, 1, .noise = 0.05, .burst_share = 0.01, .burst_length = 20 },
	{ "heavy tail", 3000, 1, 1, .noise = 0.05, .tail = 0.1 },
	{ "vsync, 0.2% missed", 3000, 1, 1, .noise = 0.08, .correlation = 0.5,
	  .is_quantised = true },
	{ "vsync, 1% missed", 3000, 1, 1, .noise = 0.1, .correlation = 0.5, .is_quantised = true },
	{ "100 frames", 100, 1, 1, .noise = 0.1, .correlation = 0.5 },
	{ "20 frames", 20, 1, 1, .noise = 0.1, .correlation = 0.5 },
	{ "5% offsets, 1 run", 1000, 1, 1, .noise = 0.1, .offset = 0.05 },
	{ "5% offsets, 2 runs", 1000, 2, 2, .noise = 0.1, .offset = 0.05 },
	{ "5% offsets, 3 runs", 1000, 3, 3, .noise = 0.1, .offset = 0.05 },
	{ "5% offsets, 5 runs", 1000, 5, 5, .noise = 0.1, .offset = 0.05 },
	{ "5% offsets, 5 and 1", 1000, 5, 1, .noise = 0.1, .offset = 0.05 },
	{ "15% offsets, 5 runs", 1000, 5, 5, .noise = 0.1, .offset = 0.15 },
};

enum {
	MEAN,
	MEDIAN,
	P99,
	N_STATISTICS
};

/* Shares of the trials. "Loose" and "strict" are the two rules that the verdict chooses between. */
struct rates {
	double covered;
	double alarms, loose_alarms, strict_alarms;
	double found, loose_found, strict_found;
};

struct simulated {
	struct estimate runs[MAX_RUNS];
	struct profile profiles[MAX_RUNS];
};

static unsigned short seed[3];
static double values[MAX_FRAMES], scratch[MAX_FRAMES];

static void
reseed(void)
{
	seed[0] = 1, seed[1] = 2, seed[2] = 3;
}

static double
uniform(void)
{
	return 1 - erand48(seed);
}

static double
normal(void)
{
	double radius = sqrt(-2 * log(uniform()));

	return radius * cos(2 * M_PI * uniform());
}

static bool
next_in_burst(bool is_in_burst, double share, double length)
{
	return is_in_burst ? uniform() > 1 / length : uniform() < share / (1 - share) / length;
}

static void
simulate_run(const struct model *model, double slowdown)
{
	double level = model->offset * normal(), state = normal();
	bool is_in_burst = uniform() < model->burst_share;

	for (size_t i = 0; i < model->frames; i++) {
		state = model->correlation * state +
			sqrt(1 - pow(model->correlation, 2)) * normal();
		values[i] = slowdown * USUAL_MS * exp(level + model->noise * state);
		if (model->burst_share > 0)
			is_in_burst =
				next_in_burst(is_in_burst, model->burst_share, model->burst_length);
		if (is_in_burst)
			values[i] *= 2.5;
		if (model->tail > 0)
			values[i] *= 1 + model->tail * pow(uniform(), -1 / 2.5);
		if (model->is_quantised)
			values[i] = ceil(values[i] / REFRESH_MS) * REFRESH_MS;
	}
}

static void
simulate_side(const struct model *model, size_t n_runs, double slowdown,
	      struct simulated out[N_STATISTICS])
{
	const struct series series = { values, model->frames, scratch };

	for (size_t run = 0; run < n_runs; run++) {
		simulate_run(model, slowdown);
		out[MEAN].runs[run] = estimate_mean(&series);
		out[MEAN].profiles[run] = profile_of_mean(&series);
		for (int i = MEDIAN; i <= P99; i++) {
			size_t index = series.count * (i == P99 ? 99 : 50) / 100;

			out[i].runs[run] = estimate_quantile(&series, index);
			out[i].profiles[run] = profile_of_quantile(&series, index);
		}
	}
}

static void
tally(const struct change *change, bool is_count, double *verdicts, double *loose, double *strict)
{
	const struct estimate *estimate = is_count ? &change->difference : &change->percent;
	double size = is_count ? THRESHOLD_COUNT : THRESHOLD_PERCENT;

	*verdicts += (is_count ? change_exceeds : change_exceeds_percent)(change, 1, size) >=
		     EVIDENCE_PAST;
	*loose += estimate->value > size && estimate->low > 0;
	*strict += estimate->low > size;
}

static void
tally_same(struct rates *rates, const struct change *change, bool is_count)
{
	rates->covered += change->difference.low <= 0 && change->difference.high >= 0;
	tally(change, is_count, &rates->alarms, &rates->loose_alarms, &rates->strict_alarms);
}

static void
tally_worse(struct rates *rates, const struct change *change, bool is_count)
{
	tally(change, is_count, &rates->found, &rates->loose_found, &rates->strict_found);
}

static struct rates
per_trial(struct rates sums, int trials)
{
	return (struct rates){ sums.covered / trials,      sums.alarms / trials,
			       sums.loose_alarms / trials, sums.strict_alarms / trials,
			       sums.found / trials,        sums.loose_found / trials,
			       sums.strict_found / trials };
}

static void
measure(const struct model *model, int trials, struct rates rates[N_STATISTICS])
{
	struct rates sums[N_STATISTICS] = { 0 };

	reseed();
	for (int trial = 0; trial < trials; trial++) {
		struct simulated before[N_STATISTICS], same[N_STATISTICS], worse[N_STATISTICS];

		simulate_side(model, model->old_runs, 1, before);
		simulate_side(model, model->new_runs, 1, same);
		simulate_side(model, model->new_runs, 1 + REGRESSION, worse);
		for (int i = 0; i < N_STATISTICS; i++) {
			struct run_estimates old_runs = { before[i].runs, model->old_runs,
							  before[i].profiles };
			struct run_estimates same_runs = { same[i].runs, model->new_runs,
							   same[i].profiles };
			struct run_estimates worse_runs = { worse[i].runs, model->new_runs,
							    worse[i].profiles };
			struct change change = change_between(old_runs, same_runs);

			tally_same(&sums[i], &change, false);
			change = change_between(old_runs, worse_runs);
			tally_worse(&sums[i], &change, false);
		}
	}
	for (int i = 0; i < N_STATISTICS; i++)
		rates[i] = per_trial(sums[i], trials);
}

static struct estimate
simulate_drops(double expected, double burst_length)
{
	double events[STRETCHES] = { 0 }, total = 0;
	bool is_dropped = false;

	for (size_t i = 0; i < MAX_FRAMES; i++) {
		is_dropped = next_in_burst(is_dropped, expected / MAX_FRAMES, burst_length);
		events[i * STRETCHES / MAX_FRAMES] += is_dropped;
		total += is_dropped;
	}
	return estimate_count(total, bunching_of(events));
}

/* The regression is 30 more, dropped one at a time. */
static struct rates
measure_drops(double expected, double burst_length, int trials)
{
	struct rates sums = { 0 };

	reseed();
	for (int trial = 0; trial < trials; trial++) {
		struct estimate before = simulate_drops(expected, burst_length);
		struct estimate after = simulate_drops(expected, burst_length);
		struct run_estimates old_runs = { &before, 1, NULL },
				     new_runs = { &after, 1, NULL };
		struct change change = change_between(old_runs, new_runs);

		tally_same(&sums, &change, true);
		after = simulate_drops(expected + 30, 1);
		change = change_between(old_runs, new_runs);
		tally_worse(&sums, &change, true);
	}
	return per_trial(sums, trials);
}

static void
print_rates(const char *name, const char *statistic, struct rates rates)
{
	printf("%-22s %-7s %6.1f %9.1f %5.1f %6.1f %9.1f %5.1f %6.1f\n", name, statistic,
	       100 * rates.covered, 100 * rates.alarms, 100 * rates.loose_alarms,
	       100 * rates.strict_alarms, 100 * rates.found, 100 * rates.loose_found,
	       100 * rates.strict_found);
}

static void
print_tables(int trials)
{
	static const char *const names[] = { "avg", "median", "p99" };

	printf("%-29s covered    alarms loose strict     found loose strict\n",
	       "percent of trials");
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		struct rates rates[N_STATISTICS];

		measure(&models[i], trials, rates);
		for (int j = 0; j < N_STATISTICS; j++)
			print_rates(models[i].name, names[j], rates[j]);
	}
	print_rates("2 drops", "count", measure_drops(2, 1, trials));
	print_rates("20 drops", "count", measure_drops(20, 1, trials));
	print_rates("20 drops in tens", "count", measure_drops(20, 10, trials));
}

static void
assert_share(double share, double least, double most, const char *what, const char *model)
{
	if (!(share >= least && share <= most))
		fail_msg("%s: %s is %g, not from %g to %g", model, what, share, least, most);
}

/* Wide intervals would pass the other checks, so these must find the regression. */
static double
least_found(const struct model *model, int statistic)
{
	bool is_long = model->frames == MAX_FRAMES && model->correlation <= 0.9;

	if (model->offset > 0)
		return model->offset < 0.1 && model->new_runs >= 3 ? 0.8 : 0;
	if (statistic == P99)
		return is_long && model->burst_share == 0 && model->noise < 0.1 ? 0.5 : 0;
	return is_long && !(model->is_quantised && statistic == MEDIAN) ? 0.9 : 0;
}

static void
test_error_rates(void **state)
{
	double covered = 0, alarms = 0, n_cases = 0;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		const struct model *model = &models[i];
		struct rates rates[N_STATISTICS];

		/* What one run a side cannot see; the documentation says so. */
		if (model->offset > 0 && model->old_runs == 1)
			continue;
		measure(model, TEST_TRIALS, rates);
		for (int j = 0; j < N_STATISTICS; j++) {
			assert_share(rates[j].covered, 0.88, 1, "coverage", model->name);
			assert_share(rates[j].alarms, 0, 0.07, "false alarms", model->name);
			assert_share(rates[j].found, least_found(model, j), 1, "found",
				     model->name);
			covered += rates[j].covered;
			alarms += rates[j].alarms;
			n_cases++;
		}
	}
	assert_share(covered / n_cases, 0.95, 0.99, "coverage", "all");
	assert_share(alarms / n_cases, 0, 0.01, "false alarms", "all");
}

static void
test_error_rates_of_counts(void **state)
{
	struct rates alone = measure_drops(20, 1, 400), bunched = measure_drops(20, 10, 400);

	assert_share(alone.covered, 0.94, 0.995, "coverage", "single drops");
	assert_share(alone.alarms, 0, 0.025, "false alarms", "single drops");
	assert_share(alone.found, 0.7, 1, "found", "single drops");
	assert_share(bunched.covered, 0.94, 1, "coverage", "bunched drops");
	assert_share(bunched.alarms, 0, 0.025, "false alarms", "bunched drops");
}

static bool
holds(struct estimate estimate, double value)
{
	return estimate.low <= value && value <= estimate.high;
}

static void
test_intervals_hold_the_true_values(void **state)
{
	const struct model model = { "", 2000, 1, 1, .noise = 0.1, .correlation = 0.8 };
	const struct series series = { values, model.frames, scratch };
	/* Of the log-normal distribution. */
	const double mean = USUAL_MS * exp(0.005), stddev = mean * sqrt(expm1(0.01));
	const double truths[] = { mean, stddev, USUAL_MS, USUAL_MS * exp(0.2326), 25 };
	double covered[ARRAY_SIZE(truths)] = { 0 };
	const int trials = 300;

	reseed();
	for (int trial = 0; trial < trials; trial++) {
		struct estimate estimates[ARRAY_SIZE(truths)], slower;

		simulate_run(&model, 1);
		estimates[0] = estimate_mean(&series);
		estimates[1] = estimate_stddev(&series);
		estimates[2] = estimate_quantile(&series, 1000);
		estimates[3] = estimate_quantile(&series, 1980);
		simulate_run(&model, 1.25);
		slower = estimate_mean(&series);
		estimates[4] = change_between((struct run_estimates){ estimates, 1, NULL },
					      (struct run_estimates){ &slower, 1, NULL })
				       .percent;
		for (size_t i = 0; i < ARRAY_SIZE(truths); i++)
			covered[i] += holds(estimates[i], truths[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(truths); i++)
		assert_share(covered[i] / trials, 0.91, 0.997, "coverage", "AR(1) 0.8");
}

static void
test_limits_agree_with_tables(void **state)
{
	struct estimate none = estimate_count(0, 1), ten = estimate_count(10, 1);

	assert_float_equal(student_t(1), 12.706, 0.001);
	assert_float_equal(student_t(5), 2.571, 0.01);
	assert_float_equal(student_t(10), 2.228, 0.01);
	assert_float_equal(student_t(120), 1.980, 0.01);
	assert_float_equal(none.low, 0, 0);
	assert_float_equal(none.high, 3.69, 0.03);
	assert_float_equal(ten.low, 4.80, 0.03);
	assert_float_equal(ten.high, 18.39, 0.03);
}

static void
test_runs_without_intervals_get_welchs(void **state)
{
	const struct estimate before[] = { estimate_without_interval(9),
					   estimate_without_interval(10),
					   estimate_without_interval(11) };
	const struct estimate after[] = { estimate_without_interval(14),
					  estimate_without_interval(15),
					  estimate_without_interval(16) };
	struct change three = change_between((struct run_estimates){ before, 3, NULL },
					     (struct run_estimates){ after, 3, NULL });
	struct change one = change_between((struct run_estimates){ before, 1, NULL },
					   (struct run_estimates){ after, 1, NULL });

	assert_float_equal(three.difference.low, 5 - 2.776 * sqrt(2.0 / 3), 0.001);
	assert_float_equal(three.difference.high, 5 + 2.776 * sqrt(2.0 / 3), 0.001);
	assert_int_equal(change_exceeds(&three, 1, 4), EVIDENCE_PAST);
	assert_int_equal(change_exceeds(&three, 1, 5), EVIDENCE_WITHIN);
	assert_int_equal(change_exceeds(&three, -1, 0), EVIDENCE_WITHIN);
	assert_int_equal(change_exceeds(&one, 1, 1), EVIDENCE_WEAK);
}

static void
test_every_quantile_of_a_short_series_is_within_its_limits(void **state)
{
	reseed();
	for (size_t count = 1; count <= 70; count++) {
		for (size_t i = 0; i < count; i++)
			values[i] = count % 2 ? round(normal()) : normal();
		for (size_t index = 0; index < count; index++) {
			struct estimate estimate = estimate_quantile(
				&(struct series){ values, count, scratch }, index);

			assert_true(holds(estimate, estimate.value));
			assert_int_equal(!isfinite(estimate.high), count < MIN_VALUES_FOR_INTERVAL);
		}
	}
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_error_rates),
		cmocka_unit_test(test_error_rates_of_counts),
		cmocka_unit_test(test_intervals_hold_the_true_values),
		cmocka_unit_test(test_limits_agree_with_tables),
		cmocka_unit_test(test_runs_without_intervals_get_welchs),
		cmocka_unit_test(test_every_quantile_of_a_short_series_is_within_its_limits),
	};

	if (argc < 2)
		return cmocka_run_group_tests(tests, NULL, NULL);
	print_tables((int)strtol(argv[1], NULL, 10));
	return 0;
}
