#include "metrics/statistics.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"

/* Twice what halving needs. Past it the pivots are being defeated, and sorting is quicker. */
#define MAX_PARTITIONS 64

static int
by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Moves the values below `limit` to the front, without a branch for the CPU to guess. */
static size_t
partition(double *values, size_t count, double limit)
{
	size_t n_below = 0;

	for (size_t i = 0; i < count; i++) {
		double value = values[i];

		values[i] = values[n_below];
		values[n_below] = value;
		n_below += value < limit;
	}
	return n_below;
}

double
select_value(double *values, size_t count, size_t index)
{
	for (int round = 0; round < MAX_PARTITIONS; round++) {
		double a = values[count / 4], b = values[count / 2], c = values[count / 4 * 3];
		double pivot = MAX(MIN(a, b), MIN(MAX(a, b), c));
		size_t passed = partition(values, count, pivot);

		if (index < passed) {
			count = passed;
			continue;
		}
		/* Frame times repeat a lot, so those equal to the pivot are passed too. */
		passed += partition(values + passed, count - passed, nextafter(pivot, INFINITY));
		if (index < passed)
			return pivot;
		values += passed;
		count -= passed;
		index -= passed;
	}
	qsort(values, count, sizeof(*values), by_value);
	return values[index];
}

size_t
percentile_index(size_t count, unsigned percent)
{
	return (size_t)((unsigned long long)count * percent / 100);
}

double
mean_of(const double *values, size_t count)
{
	double sum = 0;

	/* From the first value, so that equal values have exactly it as their mean. */
	for (size_t i = 0; i < count; i++)
		sum += values[i] - values[0];
	return values[0] + sum / (double)count;
}

int
statistics_of(const double *values, size_t count, struct statistics *out)
{
	autofree double *copy = reallocarray(NULL, count, sizeof(*copy));
	size_t p50 = percentile_index(count, 50), p95 = percentile_index(count, 95);
	double squares = 0;

	if (!copy)
		return -ENOMEM;
	*out = (struct statistics){ .count = count, .min = values[0], .max = values[0] };
	for (size_t i = 0; i < count; i++) {
		out->min = MIN(out->min, values[i]);
		out->max = MAX(out->max, values[i]);
	}
	out->avg = mean_of(values, count);
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - out->avg) * (values[i] - out->avg);
	out->stddev = sqrt(squares / (double)count);

	memcpy(copy, values, count * sizeof(*copy));
	out->median = select_value(copy, count, p50);
	out->p95 = select_value(copy + p50, count - p50, p95 - p50);
	out->p99 = select_value(copy + p95, count - p95, percentile_index(count, 99) - p95);
	return 0;
}
