/* One side's samples in a few words. */
#pragma once

#include "base/units.h"
#include "metrics/statistics.h"

/* 100 s / mean, where s divides by n - 1. NAN for one sample, or a mean of 0. */
double summary_spread(const struct statistics *statistics);

/* The bar for one of the samples. */
const char *summary_bar(const struct statistics *statistics, double value);

/* With three significant digits, such as "3ms" or "12.5µs". */
struct formatted summary_time(double ms);
