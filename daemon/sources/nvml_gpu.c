#include "daemon/sources/nvml_gpu.h"

#include <stdio.h>

#include "base/log.h"
#include "daemon/sources/nvml_queries.h"
#include "daemon/sources/polled_source.h"

/* Whatever the sessions ask, this is how soon work is noticed, which decides on the GPU's rest. */
#define LONGEST_BUSY_PERIOD_NS NS_PER_S
#define IDLE_AFTER_NS (2 * NS_PER_S)

const char *
nvml_query_name(enum nvml_query_id id)
{
	return nvml_query_types[id].name;
}

bool
nvml_is_unsupported(enum nvml_result result)
{
	return result == NVML_NOT_SUPPORTED || result == NVML_FUNCTION_NOT_FOUND ||
	       result == NVML_INVALID_ARGUMENT || result == NVML_ARGUMENT_VERSION_MISMATCH ||
	       result == NVML_DEPRECATED;
}

static bool
is_out_of_reach(enum nvml_result result)
{
	return result == NVML_GPU_IS_LOST || result == NVML_RESET_REQUIRED ||
	       result == NVML_UNINITIALIZED || result == NVML_DRIVER_NOT_LOADED ||
	       result == NVML_LIB_RM_VERSION_MISMATCH;
}

void
nvml_warn(const struct nvml_context *context, const char *subject,
	  const struct nvml_problem *problem)
{
	char key[200];

	if (context->purpose == NVML_TO_EXAMINE)
		return;
	snprintf(key, sizeof(key), "nvml %d %s", (int)problem->result, subject);
	log_warning_once(key, "cannot read %s: %s%s%s", subject[0] ? subject : "NVIDIA GPUs",
			 problem->cause, problem->fix ? ": " : "",
			 problem->fix ? problem->fix : "");
}

struct nvml_problem
nvml_query_problem(const struct nvml_gpu *gpu, enum nvml_query_id id)
{
	struct nvml_problem problem =
		nvml_library_explain(&gpu->context->library, gpu->queries[id].result);

	/* The other fixes are for a GPU that cannot be opened at all. */
	problem.fix =
		problem.result == NVML_NO_PERMISSION
			? "run as root or, with MIG, give this user read access to the monitor "
			  "capability in /dev/nvidia-caps"
			: NULL;
	return problem;
}

static uint64_t
period_of(const struct nvml_gpu *gpu, enum nvml_query_id id)
{
	uint64_t period_ns = MAX(gpu->context->period_ns, nvml_query_types[id].floor_ns);

	if (gpu->queries[id].asked_ns < gpu->context->joined_ns)
		return nvml_query_types[id].floor_ns;
	if (id != NVML_QUERY_BUSY)
		return period_ns;
	if (gpu->queries[id].asked_ns > gpu->busy_ns + IDLE_AFTER_NS)
		return LONGEST_BUSY_PERIOD_NS;
	return MIN(period_ns, LONGEST_BUSY_PERIOD_NS);
}

static uint64_t
due_ns(const struct nvml_gpu *gpu, enum nvml_query_id id)
{
	const struct nvml_query *query = &gpu->queries[id];
	uint64_t period_ns = period_of(gpu, id);

	if (query->is_given_up)
		return UINT64_MAX;
	if (!query->asked_ns || gpu->context->purpose != NVML_TO_RECORD)
		return 0;
	/* The first is made off the tick, and the next must not follow at once. */
	return source_next_tick(
		MAX(query->asked_ns + MAX(period_ns / 2, query->back_off_ns), query->pace.due_ns),
		period_ns);
}

uint64_t
nvml_gpu_next_due_ns(const struct nvml_gpu *gpu)
{
	uint64_t first_ns = UINT64_MAX;

	for (enum nvml_query_id id = 0; id < NVML_N_QUERIES; id++)
		first_ns = MIN(first_ns, due_ns(gpu, id));
	return first_ns;
}

/* What has worked once is not unsupported, whatever the driver says later. */
static enum nvml_result
ask_some_variant(struct nvml_gpu *gpu, enum nvml_query_id id)
{
	const struct nvml_query_type *type = &nvml_query_types[id];
	struct nvml_query *query = &gpu->queries[id];

	for (;; query->variant++) {
		enum nvml_result r = type->ask(gpu, query);

		if (query->has_worked || !nvml_is_unsupported(r))
			return r;
		query->is_given_up = query->variant + 1 == type->n_variants;
		if (query->is_given_up)
			return r;
	}
}

static void
note_failure(struct nvml_gpu *gpu, enum nvml_query_id id)
{
	struct nvml_query *query = &gpu->queries[id];
	struct nvml_problem problem = nvml_query_problem(gpu, id);
	char subject[160];

	nvml_query_pause(gpu, query);
	query->back_off_ns = polled_source_back_off(query->back_off_ns);
	snprintf(subject, sizeof(subject), "the %s of %s", nvml_query_name(id), gpu->device.label);
	if (!query->is_given_up)
		nvml_warn(gpu->context, subject, &problem);
}

enum nvml_result
nvml_gpu_read(struct nvml_gpu *gpu)
{
	uint64_t (*now_ns)(void) = gpu->context->files->now_ns;

	for (enum nvml_query_id id = 0; id < NVML_N_QUERIES; id++) {
		struct nvml_query *query = &gpu->queries[id];

		if (due_ns(gpu, id) > now_ns())
			continue;
		query->asked_ns = now_ns();
		query->result = ask_some_variant(gpu, id);
		pace_note_read(&query->pace, query->asked_ns, now_ns());
		if (is_out_of_reach(query->result))
			return query->result;
		if (query->result == NVML_OK) {
			query->has_worked = true;
			query->back_off_ns = 0;
		} else {
			note_failure(gpu, id);
		}
	}
	return NVML_OK;
}

void
nvml_gpu_pause(struct nvml_gpu *gpu)
{
	for (enum nvml_query_id id = 0; id < NVML_N_QUERIES; id++)
		nvml_query_pause(gpu, &gpu->queries[id]);
}
