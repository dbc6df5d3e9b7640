/* A statistic in each part of a run, to see whether a change lasts throughout. */
#pragma once

#include "metrics/uncertainty.h"

#define PROFILE_PARTS 16
/* A shorter run repeats values to fill its parts, down to this many. */
#define MIN_VALUES_FOR_PROFILE 5

struct profile {
	size_t n_values; /* 0 if there is no profile */
	double parts[PROFILE_PARTS];
};

struct profile profile_of_mean(const struct series *series);

/* Of the quantile that sorting the whole series upward would put at `index`. */
struct profile profile_of_quantile(const struct series *series, size_t index);
