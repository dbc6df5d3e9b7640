/*
 * How far a run's statistics hold, when neighbouring frames are alike. docs/reference/compare.md
 * has the method. All intervals are 95% ones, and take linear time.
 */
#pragma once

#include <stddef.h>

/* Fewer values than this say nothing about their own spread. */
#define MIN_VALUES_FOR_INTERVAL 8

/* A run is cut into this many stretches, to see how much it varies over time. */
#define STRETCHES 64

/* A limit is infinite if the run does not give one. */
struct estimate {
	double value, low, high;
};

struct series {
	const double *values; /* in time order; at least one */
	size_t count;
	double *scratch; /* as many; overwritten */
};

struct estimate estimate_without_interval(double value);
struct estimate estimate_mean(const struct series *series);
struct estimate estimate_stddev(const struct series *series);

/* The value that sorting upward would put at `index`. */
struct estimate estimate_quantile(const struct series *series, size_t index);

/* A number of events. `bunching` is from bunching_of(), or 1 if they are independent. */
struct estimate estimate_count(double count, double bunching);

/* How many events act as one, given their number in each stretch of the run. At least 1. */
double bunching_of(const double events[STRETCHES]);

/* The 97.5th percentile of Student's t, within 3%, for at least one degree of freedom. */
double student_t(double degrees);
