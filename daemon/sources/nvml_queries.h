/* The questions that NVML is asked. Each gives its samples to the GPU's output. */
#pragma once

#include "daemon/sources/nvml_gpu.h"

#define NVML_MAX_COUNTERS 3

struct nvml_query_type {
	const char *name;
	uint64_t floor_ns; /* of its period */
	unsigned n_variants;
	enum nvml_result (*ask)(struct nvml_gpu *gpu, struct nvml_query *query);
	struct nvml_counter {
		const char *part;
		enum gpu_quantity quantity;
	} counters[NVML_MAX_COUNTERS];
};

extern const struct nvml_query_type nvml_query_types[NVML_N_QUERIES];

/* Ends what the query measures with a gap. */
void nvml_query_pause(struct nvml_gpu *gpu, struct nvml_query *query);
