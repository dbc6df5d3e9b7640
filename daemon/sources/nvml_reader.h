/* Finds NVIDIA's GPUs, and has NVML running only while that keeps none of them awake. */
#pragma once

#include "daemon/sources/nvml_gpu.h"

/* Start from zero, with the context's files, output and purpose set. It must not move. */
struct nvml_reader {
	struct nvml_context context;
	bool has_driver;
	ARRAY_OF(struct nvml_gpu) gpus;
	uint64_t search_due_ns, search_period_ns;

	struct nvml_problem problem; /* of NVML as a whole */
	uint64_t retry_ns, back_off_ns;
};

/* Reads a few files, and does not load NVML. */
void nvml_reader_search(struct nvml_reader *reader);

/* Reads what is due. Returns the time at which to call it again. */
uint64_t nvml_reader_read(struct nvml_reader *reader);

/* A GPU for whose sake NVML is stopped, or NULL. */
const struct nvml_gpu *nvml_reader_spared_gpu(const struct nvml_reader *reader);

/* Whether NVML is running, and will have to be stopped for an idle GPU to fall asleep. */
bool nvml_reader_holds_gpu_awake(const struct nvml_reader *reader);

/* Closes the library, unless that was done, and gives no more samples. */
void nvml_reader_clear(struct nvml_reader *reader);
