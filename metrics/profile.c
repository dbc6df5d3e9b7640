#include "metrics/profile.h"

#include <stdint.h>
#include <string.h>

#include "base/macros.h"
#include "metrics/statistics.h"

static struct series
part_of(const struct series *series, size_t part)
{
	size_t start = (size_t)((uint64_t)series->count * part / PROFILE_PARTS);
	size_t end = (size_t)((uint64_t)series->count * (part + 1) / PROFILE_PARTS);

	return (struct series){ series->values + start, MAX(end - start, 1), series->scratch };
}

static struct profile
empty_profile(const struct series *series)
{
	return (struct profile){ .n_values = series->count < MIN_VALUES_FOR_PROFILE
						     ? 0
						     : series->count };
}

struct profile
profile_of_mean(const struct series *series)
{
	struct profile profile = empty_profile(series);

	for (size_t i = 0; i < PROFILE_PARTS; i++) {
		struct series part = part_of(series, i);

		profile.parts[i] = mean_of(part.values, part.count);
	}
	return profile;
}

struct profile
profile_of_quantile(const struct series *series, size_t index)
{
	struct profile profile = empty_profile(series);

	for (size_t i = 0; i < PROFILE_PARTS; i++) {
		struct series part = part_of(series, i);
		uint64_t index_in_part = ((uint64_t)index + 1) * part.count / series->count;

		memcpy(part.scratch, part.values, part.count * sizeof(double));
		profile.parts[i] = select_value(part.scratch, part.count,
						(size_t)MIN(index_in_part, part.count - 1));
	}
	return profile;
}
