/*
 * Everything here rests on batch means: long batches of a series are nearly independent even if its
 * values are not, so their scatter gives the error of the mean. A percentile is treated as a mean
 * too, of "is this value past it?", which needs no density and so suits times that vsync has
 * rounded.
 */
#include "metrics/uncertainty.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"
#include "metrics/statistics.h"

#define NORMAL_LIMIT 1.96
/* With no event seen, this many may still be expected: -ln(0.025). */
#define UNSEEN_EVENTS 3.69
#define FEWEST_BATCHES 4
/* Batches are long enough if neighbouring quarters of them are correlated less than this. */
#define MAX_CORRELATION 0.3
#define TAIL_VALUES 10

struct stretches {
	double means[STRETCHES];
	size_t count; /* a power of two */
};

double
student_t(double degrees)
{
	static const struct {
		double degrees, t;
	} known[] = { { 1, 12.706 }, { 2, 4.303 },  { 3, 3.182 },  { 4, 2.776 },
		      { 7, 2.365 },  { 15, 2.131 }, { 30, 2.042 }, { INFINITY, NORMAL_LIMIT } };
	size_t i = 1;
	double part;

	while (known[i].degrees < degrees)
		i++;
	/* Its logarithm is nearly linear in 1 / degrees. */
	part = (1 / known[i - 1].degrees - 1 / degrees) /
	       (1 / known[i - 1].degrees - 1 / known[i].degrees);
	return known[i - 1].t * pow(known[i].t / known[i - 1].t, part);
}

static double
covariance(const double *values, size_t count, size_t lag)
{
	double mean = mean_of(values, count), sum = 0;

	for (size_t i = lag; i < count; i++)
		sum += (values[i] - mean) * (values[i - lag] - mean);
	return sum / (double)count;
}

/* The half-width of the interval for the mean of independent values. */
static double
independent_margin(const double *values, size_t count)
{
	double degrees = (double)count - 1;

	return student_t(degrees) * sqrt(covariance(values, count, 0) / degrees);
}

static void
join_pairs(struct stretches *stretches)
{
	stretches->count /= 2;
	for (size_t i = 0; i < stretches->count; i++)
		stretches->means[i] = (stretches->means[2 * i] + stretches->means[2 * i + 1]) / 2;
}

static bool
are_correlated(const struct stretches *stretches)
{
	return covariance(stretches->means, stretches->count, 1) >
	       MAX_CORRELATION * covariance(stretches->means, stretches->count, 0);
}

/* The half-width of the interval for the mean, from 16, 8 or 4 batches. */
static double
batch_margin(struct stretches stretches)
{
	while (stretches.count > 4 * (size_t)FEWEST_BATCHES && are_correlated(&stretches))
		join_pairs(&stretches);
	for (int i = 0; i < 2 && stretches.count > FEWEST_BATCHES; i++)
		join_pairs(&stretches);
	return independent_margin(stretches.means, stretches.count);
}

static struct stretches
no_stretches(size_t n_values)
{
	struct stretches stretches = { .count = STRETCHES };

	while (stretches.count > n_values)
		stretches.count /= 2;
	return stretches;
}

static size_t
stretch_start(const struct stretches *stretches, size_t n_values, size_t index)
{
	return (size_t)((unsigned long long)n_values * index / stretches->count);
}

static double
mean_margin(const double *values, size_t count)
{
	struct stretches stretches = no_stretches(count);

	for (size_t i = 0; i < stretches.count; i++) {
		size_t start = stretch_start(&stretches, count, i);

		stretches.means[i] =
			mean_of(values + start, stretch_start(&stretches, count, i + 1) - start);
	}
	/* A few batches can agree by luck. */
	return MAX(batch_margin(stretches), independent_margin(values, count));
}

struct estimate
estimate_without_interval(double value)
{
	return (struct estimate){ value, -INFINITY, INFINITY };
}

static bool
are_all_positive(const struct series *series)
{
	for (size_t i = 0; i < series->count; i++)
		if (series->values[i] <= 0)
			return false;
	return true;
}

struct estimate
estimate_mean(const struct series *series)
{
	double mean = mean_of(series->values, series->count), margin;

	if (series->count < MIN_VALUES_FOR_INTERVAL)
		return estimate_without_interval(mean);
	margin = mean_margin(series->values, series->count);
	/* Lengths vary by factors, and a rate from a length of 0 would have no limit. */
	if (are_all_positive(series))
		return (struct estimate){ mean, mean * exp(-margin / mean),
					  mean * exp(margin / mean) };
	return (struct estimate){ mean, mean - margin, mean + margin };
}

struct estimate
estimate_stddev(const struct series *series)
{
	double mean = mean_of(series->values, series->count);
	struct estimate variance;

	for (size_t i = 0; i < series->count; i++)
		series->scratch[i] = (series->values[i] - mean) * (series->values[i] - mean);
	variance = estimate_mean(&(struct series){ series->scratch, series->count, NULL });
	return (struct estimate){ sqrt(variance.value), sqrt(MAX(variance.low, 0)),
				  sqrt(variance.high) };
}

/* How many values are past `limit` in the direction of `sign`, give or take `margin`. */
static double
count_past(const struct series *series, double sign, double limit, double *margin)
{
	struct stretches stretches = no_stretches(series->count);
	size_t total = 0;

	for (size_t i = 0; i < stretches.count; i++) {
		size_t start = stretch_start(&stretches, series->count, i), past = 0;
		size_t end = stretch_start(&stretches, series->count, i + 1);

		for (size_t j = start; j < end; j++)
			past += sign * series->values[j] > limit;
		stretches.means[i] = (double)past / (double)(end - start);
		total += past;
	}
	*margin = batch_margin(stretches) * (double)series->count;
	return (double)total;
}

/* For a limit past the largest of `values`: carries on their tail, as an exponential one. */
static double
extrapolate(double *values, size_t count, double expected_past)
{
	size_t n_tail = MIN(TAIL_VALUES, count / 2), base = count - n_tail - 1;
	double start = select_value(values, count, base);
	double scale = mean_of(values + base + 1, n_tail) - start;

	return select_value(values + base, n_tail + 1, n_tail) +
	       scale * MAX(log(UNSEEN_EVENTS / expected_past), 0);
}

/*
 * The upper limit of a quantile of the values times `sign`: the first one that has clearly too few
 * past it to be the quantile. The margin is measured anew at each candidate, so that the search
 * goes through the whole of a burst rather than trusting it as many separate frames.
 */
static double
quantile_limit(const struct series *series, double sign, size_t index)
{
	size_t count = series->count, at = index;
	double expected = (double)(count - index) - 0.5, *sorted = series->scratch;
	double least = NORMAL_LIMIT * sqrt(expected * (1 - expected / (double)count));
	double widest = least, limit;

	for (size_t i = 0; i < count; i++)
		sorted[i] = sign * series->values[i];
	limit = select_value(sorted, count, at);
	for (;;) {
		double margin, past = count_past(series, sign, limit, &margin);
		size_t step;

		widest = MAX(widest, margin);
		if (past <= expected - widest)
			return limit;
		if (widest > expected)
			return extrapolate(sorted, count, expected * pow(least / widest, 2));
		/* At least an eighth further, to keep the rounds few. */
		step = MAX(count - 1 - (size_t)(expected - widest) - at, (at - index) / 8);
		step = MIN(step, count - 1 - at);
		limit = select_value(sorted + at, count - at, step);
		at += step;
	}
}

struct estimate
estimate_quantile(const struct series *series, size_t index)
{
	double value;

	memcpy(series->scratch, series->values, series->count * sizeof(double));
	value = select_value(series->scratch, series->count, index);
	if (series->count < MIN_VALUES_FOR_INTERVAL)
		return estimate_without_interval(value);
	return (struct estimate){ value, -quantile_limit(series, -1, series->count - 1 - index),
				  quantile_limit(series, 1, index) };
}

double
bunching_of(const double events[STRETCHES])
{
	struct stretches stretches = { .count = STRETCHES };
	double total = mean_of(events, STRETCHES) * STRETCHES, error;

	memcpy(stretches.means, events, sizeof(stretches.means));
	error = batch_margin(stretches) * STRETCHES / NORMAL_LIMIT;
	return total > 0 ? MAX(error * error / total, 1) : 1;
}

/* Byar's approximation of a Poisson limit. */
static double
poisson_limit(double count, double z)
{
	return count > 0 ? count * pow(MAX(1 - 1 / (9 * count) + z / (3 * sqrt(count)), 0), 3) : 0;
}

struct estimate
estimate_count(double count, double bunching)
{
	double bunches = count / bunching, low = poisson_limit(bunches, -NORMAL_LIMIT);

	/* The size of a bunch is itself a guess when there are few, so three prove nothing. */
	if (bunching > 2)
		low = MAX(bunches - NORMAL_LIMIT * sqrt(bunches), 0);
	return (struct estimate){ count, low * bunching,
				  poisson_limit(bunches + 1, NORMAL_LIMIT) * bunching };
}
