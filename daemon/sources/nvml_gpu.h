/* One NVIDIA GPU, and when each query of it is made. */
#pragma once

#include "daemon/sources/gpu_rest.h"
#include "daemon/sources/gpu_sample.h"
#include "daemon/sources/nvml_library.h"
#include "daemon/sources/pace.h"

enum nvml_purpose {
	NVML_TO_RECORD,
	NVML_TO_PROBE,   /* every query at each round */
	NVML_TO_EXAMINE, /* the same, and nothing is logged */
};

/* What the GPUs of one reader share. */
struct nvml_context {
	const struct gpu_files *files;
	struct gpu_output output;
	enum nvml_purpose purpose;
	struct nvml_library library;
	uint64_t period_ns;
	uint64_t joined_ns; /* when a session last did, which should not wait a long period */
};

/* In the order in which they are made. */
enum nvml_query_id {
	NVML_QUERY_BUSY,
	NVML_QUERY_CLOCK,
	NVML_QUERY_MEMORY_CLOCK,
	NVML_QUERY_MEMORY,
	NVML_QUERY_TEMPERATURE,
	NVML_QUERY_POWER,
	NVML_QUERY_FAN,
	NVML_QUERY_THROTTLING,
	NVML_QUERY_CLIENTS,
	NVML_QUERY_CLIENTS_BUSY,
	NVML_N_QUERIES,
};

struct nvml_query {
	unsigned variant; /* which of the calls that can answer it is in use */
	bool has_worked, is_given_up;
	enum nvml_result result; /* the last */
	uint64_t asked_ns, back_off_ns;
	struct pace pace;

	uint64_t read_ns;     /* where the next interval starts; 0 after a gap */
	unsigned open_levels; /* a bit for each of its counters that a gap has to end */
};

struct nvml_client {
	int32_t pid;
	char process[32];
	bool has_memory;
	uint64_t loading_until_ns; /* it is young, and may be about to work */
};

struct nvml_gpu {
	struct nvml_context *context;
	struct gpu_device device;
	bool is_unlisted; /* only NVML knows of it */
	bool never_sleeps;
	enum gpu_turn turn;
	uint64_t rest_follows_ns; /* the work or the waking after which it last rested */
	uint64_t first_look_ns;   /* of that rest; UINT64_MAX once it is made */

	struct nvml_device *handle; /* NULL while NVML is stopped, or there is a problem */
	struct nvml_problem problem;
	uint64_t retry_ns, back_off_ns;

	struct nvml_query queries[NVML_N_QUERIES];
	uint64_t busy_ns; /* when it last was not known to be idle */
	uint64_t energy_mj;
	ARRAY_OF(struct nvml_client) clients;
};

/* Makes the queries that are due. Fails, at once, only if the GPU as a whole is out of reach. */
enum nvml_result nvml_gpu_read(struct nvml_gpu *gpu);
uint64_t nvml_gpu_next_due_ns(const struct nvml_gpu *gpu);

/* Ends every counter with a gap. */
void nvml_gpu_pause(struct nvml_gpu *gpu);

const char *nvml_query_name(enum nvml_query_id id);
/* True if the result says that this GPU or library has no such thing to give. */
bool nvml_is_unsupported(enum nvml_result result);

/* Logs it once. The subject is "" for NVML as a whole. */
void nvml_warn(const struct nvml_context *context, const char *subject,
	       const struct nvml_problem *problem);
/* Why a query last failed, and the fix. */
struct nvml_problem nvml_query_problem(const struct nvml_gpu *gpu, enum nvml_query_id id);
