/* One GPU counter over time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define SERIES_NAME_BYTES 96

enum series_quantity {
	QUANTITY_CLOCK,
	QUANTITY_TEMPERATURE,
	QUANTITY_THROTTLED,
	QUANTITY_CLIENT_BUSY,
};

struct series_point {
	int64_t at_ns;
	double value;
	double sum; /* of value times ns, before it */
};

struct gpu_series {
	enum series_quantity quantity;
	int32_t pid;
	char name[SERIES_NAME_BYTES], process[SERIES_NAME_BYTES];
	char device[SERIES_NAME_BYTES], part[SERIES_NAME_BYTES];
	ARRAY_OF(struct series_point) points;
	int64_t last_busy_ns; /* the latest value above 0 */
};

/* Sets the quantity, device and part. False for a name that says nothing of a slow frame. */
bool gpu_series_parse_name(struct gpu_series *series, int32_t pid, const char *name);

/* With a `keep_ns` that is not 0, older points go. */
void gpu_series_add(struct gpu_series *series, int64_t at_ns, double value, int64_t keep_ns);

struct value_range {
	double min, max, min_above_zero; /* NAN if no such value is known */
};

struct value_range gpu_series_range(const struct gpu_series *series, int64_t from_ns,
				    int64_t to_ns);

/* Of value times ns. A gap counts as 0. */
double gpu_series_sum(const struct gpu_series *series, int64_t from_ns, int64_t to_ns);

/* Moves two times outward to the samples around them, by `limit_ns` at most. */
void gpu_series_widen(const struct gpu_series *series, int64_t *from_ns, int64_t *to_ns,
		      int64_t limit_ns);

/* "GPU PART QUANTITY (DEVICE #N)", where the part and the number are optional. */
struct gpu_name {
	char words[SERIES_NAME_BYTES]; /* the part and the quantity */
	const char *device;            /* further on in the same array */
};

bool gpu_name_split(const char *name, struct gpu_name *out);
