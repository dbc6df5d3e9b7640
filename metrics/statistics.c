#include "metrics/statistics.h"

#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"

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
