/* The sysfs source without a daemon. */
#pragma once

#include "daemon/sources/finding.h"
#include "daemon/sources/gpu_sample.h"

extern const struct gpu_probe sysfs_probe;

void sysfs_examine(struct examination *examination);
