/* The processes that use an NVIDIA GPU. NVML does not tell a process's contexts apart. */
#pragma once

#include "daemon/sources/nvml_gpu.h"

/* Finds them, and gives their memory. */
enum nvml_result nvml_clients_ask(struct nvml_gpu *gpu, struct nvml_query *query);
enum nvml_result nvml_clients_ask_busy(struct nvml_gpu *gpu, struct nvml_query *query);

/* Ends their counters, and forgets them. */
void nvml_clients_end(struct nvml_gpu *gpu);
