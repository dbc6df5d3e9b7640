/* Each GPU's sensors and counters. Nothing here decides when a sensor is read. */
#pragma once

#include "daemon/sources/gpu_rest.h"
#include "daemon/sources/sysfs_counter.h"

#define SYSFS_MAX_SENSORS 64
#define SYSFS_MAX_COUNTERS 128

struct sysfs_gpu {
	struct gpu_device device;
	const struct sysfs_row *rows;
	struct gpu_output output;
	bool is_quiet;                           /* faults are kept, but not logged */
	ARRAY_OF(struct sysfs_sensor *) sensors; /* in the order of their rows */
	ARRAY_OF(struct sysfs_counter) counters;
	uint64_t stirred_ns; /* when it last gave a hint of work */
	bool has_lost_file;  /* since the last search */

	/* For the schedule. */
	enum gpu_turn turn;
	uint64_t look_ns, awake_ns; /* when it last ended a rest, and was last seen awake */
	uint64_t search_due_ns, search_delay_ns;
};

/* Set the first three and leave the rest zero. */
struct sysfs_gpus {
	const struct gpu_files *files;
	struct gpu_output output;
	bool is_quiet;
	struct gpu_devices devices;
	ARRAY_OF(struct sysfs_gpu) list;
};

/* Follows GPUs that come and go. A new one has no sensors until it is searched. */
void sysfs_gpus_update(struct sysfs_gpus *gpus);
void sysfs_gpus_clear(struct sysfs_gpus *gpus);

/* Adds the sensors that have appeared, and follows those that moved. It wakes nothing. */
void sysfs_gpu_search(struct sysfs_gpu *gpu, const struct gpu_files *files);

/* True for a row that is usual, and has never matched. */
bool sysfs_gpu_lacks(const struct sysfs_gpu *gpu, const struct sysfs_row *row);

/* True while an earlier sensor gives its counter. */
bool sysfs_gpu_can_spare(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor);

/* Makes samples of the result of a sensor that is SENSOR_READ. */
void sysfs_gpu_take(struct sysfs_gpu *gpu, struct sysfs_sensor *sensor);

/* The counters that it gave are unknown from now on. */
void sysfs_gpu_end_counters(struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor,
			    uint64_t now_ns);

/* Logs what is wrong with it, once. */
void sysfs_gpu_complain(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor,
			const char *fault);
