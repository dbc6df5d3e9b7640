#pragma once

#include <stddef.h>

struct statistics {
	size_t count;
	double min, max, avg;
	double stddev;           /* divides by the count */
	double median, p95, p99; /* pQ is element floor(count * Q / 100) of the sorted values */
};

size_t percentile_index(size_t count, unsigned percent);
double mean_of(const double *values, size_t count);

/* Of at least one value, in linear time. 0 or -ENOMEM. */
int statistics_of(const double *values, size_t count, struct statistics *out);

/* The value that sorting upward would put at `index`. Leaves it there, and none larger before. */
double select_value(double *values, size_t count, size_t index);
