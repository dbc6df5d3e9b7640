#pragma once

#include "daemon/sources/gpu_device.h"

/* A GPU's name for people, or "". It comes only from what the kernel knows without waking it. */
void gpu_find_model(const struct gpu_files *files, const struct gpu_device *device, char *model,
		    size_t size);
