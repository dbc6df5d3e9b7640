/* When each of a GPU's sensors is read. */
#pragma once

#include "daemon/sources/sysfs_gpu.h"
#include "daemon/sources/sysfs_reader.h"

/* Reads what is due and allowed. Returns when to call again; a call before that does no harm. */
uint64_t sysfs_gpu_poll(struct sysfs_gpu *gpu, struct sysfs_reader *reader,
			const struct gpu_files *files, uint64_t period_ns);

/* Each sensor is read as soon as its row and its pace allow. */
void sysfs_gpu_hurry(struct sysfs_gpu *gpu);

/* True if its reads take too long for it to be read as often as was asked. */
bool sysfs_sensor_is_backed_off(const struct sysfs_sensor *sensor, uint64_t period_ns);
