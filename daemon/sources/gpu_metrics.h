/* amdgpu's gpu_metrics: a binary table of what the firmware measures, in many versions. */
#pragma once

#include "daemon/sources/sysfs_reading.h"

/* Adds its readings. Returns 0, -EBADMSG, or -EPROTONOSUPPORT for an unknown version. */
int gpu_metrics_decode(const uint8_t *bytes, size_t size, struct sysfs_result *result);
