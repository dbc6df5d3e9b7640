#include "daemon/sources/nvml_clients.h"

#include <string.h>

#include "base/cleanup.h"

#define FIRST_CAPACITY 128
#define MAX_CAPACITY 16384
/* Some 535 drivers write entries of this size in place of struct nvml_process_v2. */
#define LARGEST_ENTRY 32
#define MAX_CLIENTS 512
/* The driver keeps few samples. */
#define LONGEST_WINDOW_NS (10 * NS_PER_S)

#define LOADING_NS (20 * NS_PER_S)
/* In /proc/PID/stat, counted from the process's name. */
#define START_TIME_FIELD 20

#define UNKNOWN_BYTES UINT64_MAX

struct reply {
	void *entries;
	uint32_t count, capacity;
};

struct processes {
	ARRAY_OF(struct nvml_process) list;
};

static void
reply_clear(struct reply *reply)
{
	free(reply->entries);
}

static void
processes_clear(struct processes *processes)
{
	free(processes->list.items);
}

/* Makes room for a call. Not every driver says how much it wants, and that may grow meanwhile. */
static bool
grow(struct reply *reply)
{
	uint64_t wanted = MAX(2 * (uint64_t)MAX(reply->count, reply->capacity), FIRST_CAPACITY);

	if (reply->capacity == MAX_CAPACITY)
		return false;
	free(reply->entries);
	reply->count = reply->capacity = (uint32_t)MIN(wanted, MAX_CAPACITY);
	reply->entries =
		calloc(reply->capacity, MAX(LARGEST_ENTRY, sizeof(struct nvml_process_sample)));
	return reply->entries != NULL;
}

static struct nvml_process *
find_process(const struct processes *processes, uint32_t pid)
{
	ARRAY_FOR_EACH (process, &processes->list) {
		if (process->pid == pid)
			return process;
	}
	return NULL;
}

/* A process has an entry for each MIG instance, to be added, and the same ones in both lists. */
static enum nvml_result
add_process(struct processes *processes, struct nvml_process process, bool is_further_entry)
{
	struct nvml_process *known = find_process(processes, process.pid);

	if (known && known->used_bytes == UNKNOWN_BYTES)
		known->used_bytes = process.used_bytes;
	else if (known && process.used_bytes != UNKNOWN_BYTES)
		known->used_bytes = is_further_entry ? known->used_bytes + process.used_bytes
						     : MAX(known->used_bytes, process.used_bytes);
	if (known || process.pid == 0 || process.pid > INT32_MAX ||
	    processes->list.count == MAX_CLIENTS)
		return NVML_OK;
	return ARRAY_APPEND(&processes->list, process) < 0 ? NVML_MEMORY : NVML_OK;
}

static enum nvml_result
add_list(struct processes *all, struct nvml_gpu *gpu, nvml_list_call *call, size_t entry_size)
{
	CLEANUP(processes_clear) struct processes listed = { 0 };
	CLEANUP(reply_clear) struct reply reply = { 0 };
	enum nvml_result r = NVML_INSUFFICIENT_SIZE;

	while (r == NVML_INSUFFICIENT_SIZE && grow(&reply))
		r = NVML_CALL(call, gpu->handle, &reply.count, reply.entries);
	for (size_t i = 0; r == NVML_OK && i < MIN(reply.count, reply.capacity); i++) {
		struct nvml_process process;

		memcpy(&process, (char *)reply.entries + i * entry_size, sizeof(process));
		r = add_process(&listed, process, true);
	}
	for (size_t i = 0; r == NVML_OK && i < listed.list.count; i++)
		r = add_process(all, listed.list.items[i], false);
	return r;
}

/* The oldest call is preferred: only its entries have had one size in every driver. */
static enum nvml_result
list_processes(struct processes *all, struct nvml_gpu *gpu, unsigned version)
{
	const struct nvml_calls *calls = &gpu->context->library.calls;
	size_t size = version == 0 ? sizeof(struct nvml_process) : sizeof(struct nvml_process_v2);
	enum nvml_result compute, graphics;

	compute = add_list(all, gpu, calls->compute_processes[version], size);
	if (compute != NVML_OK && !nvml_is_unsupported(compute))
		return compute;
	graphics = add_list(all, gpu, calls->graphics_processes[version], size);
	return nvml_is_unsupported(graphics) ? compute : graphics;
}

static struct gpu_client
describe(const struct nvml_gpu *gpu, const struct nvml_client *client)
{
	return (struct gpu_client){ .driver = gpu->device.driver,
				    .pdev = gpu->device.pdev,
				    .pid = client->pid,
				    .process = client->process,
				    .ordinal = 1 };
}

static void
give(const struct nvml_gpu *gpu, const struct nvml_client *client, struct gpu_sample sample)
{
	struct gpu_client described = describe(gpu, client);

	sample.client = &described;
	gpu->context->output.sample(gpu->context->output.context, &sample);
}

static void
give_memory(const struct nvml_gpu *gpu, struct nvml_client *client, uint64_t bytes)
{
	bool is_known = bytes != UNKNOWN_BYTES;

	if (is_known || client->has_memory)
		give(gpu, client,
		     (struct gpu_sample){ .part = "vram",
					  .quantity = GPU_RESIDENT,
					  .kind = is_known ? SOURCE_LEVEL : SOURCE_GAP,
					  .value = is_known ? (double)bytes : 0,
					  .at_ns = gpu->context->files->now_ns() });
	client->has_memory = is_known;
}

static void
drop_absent(struct nvml_gpu *gpu, const struct processes *present)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (client, &gpu->clients) {
		if (find_process(present, (uint32_t)client->pid))
			gpu->clients.items[n_kept++] = *client;
		else
			give_memory(gpu, client, UNKNOWN_BYTES);
	}
	gpu->clients.count = n_kept;
}

/* 0 if that time is past or unknown. */
static uint64_t
find_end_of_loading(const struct gpu_files *files, const char *process_directory)
{
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK), age_ns;
	char text[2048];
	const char *blank;

	gpu_files_read_text(files, process_directory, "stat", text, sizeof(text));
	blank = strrchr(text, ')');
	for (unsigned i = 0; blank && i < START_TIME_FIELD; i++)
		blank = strchr(blank + 1, ' ');
	if (!blank)
		return 0;
	age_ns = boottime_ns() - strtoull(blank, NULL, 10) * tick_ns;
	return age_ns < LOADING_NS ? files->now_ns() + LOADING_NS - age_ns : 0;
}

/* NULL if memory has run out. */
static struct nvml_client *
find_or_add_client(struct nvml_gpu *gpu, int32_t pid)
{
	struct nvml_client added = { .pid = pid };
	char directory[32];

	ARRAY_FOR_EACH (client, &gpu->clients) {
		if (client->pid == pid)
			return client;
	}
	snprintf(directory, sizeof(directory), "/proc/%d", pid);
	gpu_files_read_text(gpu->context->files, directory, "comm", added.process,
			    sizeof(added.process));
	if (gpu->context->purpose == NVML_TO_RECORD)
		added.loading_until_ns = find_end_of_loading(gpu->context->files, directory);
	if (ARRAY_APPEND(&gpu->clients, added) < 0)
		return NULL;
	return &gpu->clients.items[gpu->clients.count - 1];
}

enum nvml_result
nvml_clients_ask(struct nvml_gpu *gpu, struct nvml_query *query)
{
	CLEANUP(processes_clear) struct processes present = { 0 };
	const struct gpu_output *output = &gpu->context->output;
	enum nvml_result r = list_processes(&present, gpu, query->variant);

	if (r != NVML_OK)
		return r;
	drop_absent(gpu, &present);
	ARRAY_FOR_EACH (process, &present.list) {
		struct nvml_client *client = find_or_add_client(gpu, (int32_t)process->pid);
		struct gpu_client described;

		if (!client)
			return NVML_MEMORY;
		described = describe(gpu, client);
		if (output->client)
			output->client(output->context, &described);
		give_memory(gpu, client, process->used_bytes);
	}
	return NVML_OK;
}

/* Only processes that worked have samples. Negative if its own are all nonsense. */
static double
mean_busy(const struct reply *reply, int32_t pid, uint64_t after_us)
{
	const struct nvml_process_sample *samples = reply->entries;
	unsigned sum = 0, n_good = 0, n_bad = 0;

	for (size_t i = 0; i < MIN(reply->count, reply->capacity); i++) {
		if (samples[i].pid != (uint32_t)pid || samples[i].realtime_us <= after_us)
			continue;
		if (samples[i].busy > 100) {
			n_bad++;
		} else {
			sum += samples[i].busy;
			n_good++;
		}
	}
	if (n_good == 0)
		return n_bad ? -1 : 0;
	return (double)sum / n_good;
}

/* Whether the GPU's own reading says that nothing has worked since then. */
static bool
was_idle(const struct nvml_gpu *gpu, uint64_t since_ns)
{
	return gpu->queries[NVML_QUERY_BUSY].read_ns > since_ns && gpu->busy_ns <= since_ns;
}

enum nvml_result
nvml_clients_ask_busy(struct nvml_gpu *gpu, struct nvml_query *query)
{
	CLEANUP(reply_clear) struct reply reply = { 0 };
	uint64_t now_ns = gpu->context->files->now_ns();
	uint64_t window_ns = MIN(now_ns - query->read_ns, LONGEST_WINDOW_NS);
	uint64_t after_us = (clock_ns(CLOCK_REALTIME) - window_ns) / NS_PER_US;
	bool is_first = !query->read_ns;
	enum nvml_result r = NVML_INSUFFICIENT_SIZE;

	query->read_ns = now_ns;
	while (r == NVML_INSUFFICIENT_SIZE && grow(&reply))
		r = NVML_CALL(gpu->context->library.calls.process_samples, gpu->handle,
			      reply.entries, &reply.count, after_us);
	if (r == NVML_NOT_FOUND)
		reply.count = 0;
	else if (r != NVML_OK)
		return r;
	/* No samples from a GPU that worked means that they are late, not that all are idle. */
	if (is_first || (reply.count == 0 && !was_idle(gpu, now_ns - window_ns)))
		return NVML_OK;

	ARRAY_FOR_EACH (client, &gpu->clients) {
		double busy = mean_busy(&reply, client->pid, after_us);

		if (busy > 0)
			gpu_note_busy(&gpu->device, now_ns);
		if (busy >= 0)
			give(gpu, client,
			     (struct gpu_sample){ .part = "sm",
						  .quantity = GPU_BUSY,
						  .kind = SOURCE_INTERVAL,
						  .value = busy,
						  .since_ns = now_ns - window_ns,
						  .at_ns = now_ns });
	}
	return NVML_OK;
}

void
nvml_clients_end(struct nvml_gpu *gpu)
{
	drop_absent(gpu, &(struct processes){ 0 });
}
