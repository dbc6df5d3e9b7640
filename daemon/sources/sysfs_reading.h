/* What one read of a sensor gives, before it is compared with the one before. */
#pragma once

#include "base/text.h"
#include "daemon/sources/gpu_sample.h"

#define SYSFS_MAX_READINGS 16

enum sysfs_method {
	SYSFS_LEVEL,
	SYSFS_RECENT,    /* already a mean over the recent past */
	SYSFS_RATE,      /* a running total; `scale` makes unit-seconds of it */
	SYSFS_IDLE_RATE, /* the same, of the time that was not busy */
	SYSFS_GROWTH,    /* a running total, and 1 if it grew at all */
};

struct sysfs_reading {
	char part[16];
	enum gpu_quantity quantity;
	enum sysfs_method method;
	int error;        /* or 0; -ENODATA if the device marks it as unsupported */
	bool is_optional; /* many devices lack it, which is not worth a message */
	bool is_engine;   /* the busiest engine stands for the GPU */
	int64_t raw;
	double scale;
	int64_t clock_ns; /* the driver's own stamp, or 0 */
};

struct sysfs_result {
	int error;       /* of the whole file, which then has no readings */
	char version[8]; /* with -EPROTONOSUPPORT */
	struct sysfs_reading readings[SYSFS_MAX_READINGS];
	size_t count;
	uint64_t start_ns, end_ns;
};

/* The caller sees to it that there is room. */
static inline void
sysfs_result_add(struct sysfs_result *result, const char *part, struct sysfs_reading reading)
{
	text_copy(reading.part, sizeof(reading.part), part);
	result->readings[result->count++] = reading;
}
