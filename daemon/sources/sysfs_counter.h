/* Turns the readings of one counter into samples. */
#pragma once

#include "daemon/sources/sysfs_sensor.h"

struct sysfs_counter {
	char part[2 * SYSFS_PART_SIZE];
	const struct sysfs_sensor *giver; /* NULL while it is unknown */
	uint64_t known_until_ns;          /* no sample may lie before this */
	double level;
	enum gpu_quantity quantity;
	bool holds_level;

	/* The reading from which the next interval starts. */
	bool has_base;
	int64_t base_raw, base_clock_ns;
	uint64_t base_ns, base_doubt_ns;
};

/*
 * Fills the sample's kind, value and times. Returns 1, 0 if there is no sample yet, or -ERANGE for
 * what no GPU can do.
 */
int sysfs_counter_take(struct sysfs_counter *counter, const struct sysfs_reading *reading,
		       const struct sysfs_result *result, struct gpu_sample *sample);

/* It becomes unknown. True if that takes a gap, which is then in the sample. */
bool sysfs_counter_end(struct sysfs_counter *counter, uint64_t now_ns, struct gpu_sample *sample);
