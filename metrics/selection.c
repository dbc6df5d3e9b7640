/* The percentiles of statistics.h. judderd needs only these, and so needs no libm. */
#include <stdbool.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/macros.h"
#include "metrics/statistics.h"

/* Twice what halving needs. Past it the pivots are being defeated, and sorting is quicker. */
#define MAX_PARTITIONS 64

static int
by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Moves the values below `limit` to the front, without a branch for the CPU to guess. */
static ALWAYS_INLINE size_t
partition(double *values, size_t count, double limit, bool or_equal)
{
	size_t n_below = 0;

	for (size_t i = 0; i < count; i++) {
		double value = values[i];

		values[i] = values[n_below];
		values[n_below] = value;
		n_below += or_equal ? value <= limit : value < limit;
	}
	return n_below;
}

double
select_value(double *values, size_t count, size_t index)
{
	for (int round = 0; round < MAX_PARTITIONS; round++) {
		double a = values[count / 4], b = values[count / 2], c = values[count / 4 * 3];
		double pivot = MAX(MIN(a, b), MIN(MAX(a, b), c));
		size_t passed = partition(values, count, pivot, false);

		if (index < passed) {
			count = passed;
			continue;
		}
		/* Frame times repeat a lot, so those equal to the pivot are passed too. */
		passed += partition(values + passed, count - passed, pivot, true);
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
