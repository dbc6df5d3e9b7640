/* Loads NVML, starts and stops it, and puts its errors into words. Start from zero. */
#pragma once

#include <stdbool.h>

#include "daemon/sources/nvml_abi.h"

struct nvml_library {
	void *handle;
	bool is_started;
	struct nvml_calls calls;
};

struct nvml_problem {
	enum nvml_result result; /* NVML_OK if there is none */
	char cause[200];
	const char *fix; /* or NULL */
};

/* Both wake every NVIDIA GPU, and may block for seconds. */
bool nvml_library_start(struct nvml_library *library, struct nvml_problem *problem);
void nvml_library_stop(struct nvml_library *library);

/* Stops and unloads it. */
void nvml_library_close(struct nvml_library *library);
void nvml_library_close_in_background(struct nvml_library *library);

struct nvml_problem nvml_library_explain(const struct nvml_library *library,
					 enum nvml_result result);
