/* Reads sensors on other threads, so that one which blocks can be left behind. */
#pragma once

#include "daemon/sources/sysfs_sensor.h"

/* Start from zero. */
struct sysfs_reader {
	struct sysfs_worker *worker;
};

/*
 * Reads them in order and waits, but for no one of them longer than a few milliseconds. On return
 * each is SENSOR_READ, still SENSOR_READING or, if no thread could be had, SENSOR_UNUSED.
 */
void sysfs_reader_read(struct sysfs_reader *reader, const struct gpu_files *files,
		       struct sysfs_sensor *const *sensors, size_t count);

/* For a sensor that is known to be slow: it gets a thread of its own, and nobody waits. */
void sysfs_read_aside(const struct gpu_files *files, struct sysfs_sensor *sensor);

void sysfs_reader_clear(struct sysfs_reader *reader);
