/* A file that a row has matched. One read of it serves all the counters that it gives. */
#pragma once

#include <stdatomic.h>

#include "daemon/sources/pace.h"
#include "daemon/sources/sysfs_drivers.h"

#define SYSFS_PART_SIZE 32
#define SYSFS_DIRECTORY_SIZE 256

enum sysfs_sensor_state {
	SENSOR_UNUSED,
	SENSOR_READING,
	SENSOR_READ, /* its result has not been taken */
	SENSOR_DROPPED,
};

/* It refers to nothing that is ever freed, so that a read which hangs may outlive its GPU. */
struct sysfs_sensor {
	const struct sysfs_row *row;
	char part[SYSFS_PART_SIZE];

	/* While it is SENSOR_READING these belong to the thread that reads. */
	struct gpu_files files;
	char directory[SYSFS_DIRECTORY_SIZE], name[48];
	struct sysfs_result result;
	_Atomic enum sysfs_sensor_state state;

	char fault[96];    /* what was wrong with the last result, or "" */
	int error;         /* the same, as a negative errno */
	bool shows_work;   /* it has given a busy counter */
	bool is_hung;      /* the read has gone on for too long */
	uint64_t begun_ns; /* of the last read */
	bool is_hurried;   /* its next read need not wait for a tick */
	struct pace pace;
};

/* Call before the next, which any thread may then make. */
void sysfs_sensor_begin(struct sysfs_sensor *sensor, const struct gpu_files *files);

/* Fills the result, and may block for ever. Frees the sensor if it was dropped meanwhile. */
void sysfs_sensor_read(struct sysfs_sensor *sensor);

/* Frees it, now or when its read returns. */
void sysfs_sensor_drop(struct sysfs_sensor *sensor);
