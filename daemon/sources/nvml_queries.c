#include "daemon/sources/nvml_queries.h"

#include <math.h>

#include "daemon/sources/nvml_clients.h"

/* Depending on the product, NVML measures utilization over the last 1/6 s to 1 s. */
#define SHORTEST_WINDOW_NS (NS_PER_S / 6)
#define LONGEST_WINDOW_NS (1250 * NS_PER_MS) /* with room for a late reading */

#define MAX_CELSIUS 200

#define THERMAL_REASONS (NVML_REASON_SOFTWARE_THERMAL | NVML_REASON_HARDWARE_THERMAL)
#define POWER_REASONS (NVML_REASON_POWER_CAP | NVML_REASON_POWER_BRAKE)

static const struct nvml_calls *
calls_of(const struct nvml_gpu *gpu)
{
	return &gpu->context->library.calls;
}

static void
give(struct nvml_gpu *gpu, struct nvml_query *query, unsigned index, struct gpu_sample sample)
{
	const struct nvml_counter *counter =
		&nvml_query_types[query - gpu->queries].counters[index];

	sample.device = gpu->device.label;
	sample.part = counter->part;
	sample.quantity = counter->quantity;
	gpu->context->output.sample(gpu->context->output.context, &sample);
}

/* Here and in the next, NAN is a value that is unknown. */
static void
give_level(struct nvml_gpu *gpu, struct nvml_query *query, unsigned index, double value)
{
	unsigned bit = 1U << index;

	if (isnan(value) && !(query->open_levels & bit))
		return;
	query->open_levels = isnan(value) ? query->open_levels & ~bit : query->open_levels | bit;
	give(gpu, query, index,
	     (struct gpu_sample){ .kind = isnan(value) ? SOURCE_GAP : SOURCE_LEVEL,
				  .value = value,
				  .at_ns = gpu->context->files->now_ns() });
}

static void
give_interval(struct nvml_gpu *gpu, struct nvml_query *query, unsigned index, double value,
	      uint64_t at_ns)
{
	if (!isnan(value) && query->read_ns < at_ns)
		give(gpu, query, index,
		     (struct gpu_sample){ .kind = SOURCE_INTERVAL,
					  .value = value,
					  .since_ns = query->read_ns,
					  .at_ns = at_ns });
}

/* All ones mark what the GPU does not have. */
static double
known(uint64_t value, uint64_t all_ones)
{
	return value == all_ones ? NAN : (double)value;
}

static double
at_most(uint32_t value, uint32_t limit)
{
	return value > limit ? NAN : (double)value;
}

static enum nvml_result
ask_busy(struct nvml_gpu *gpu, struct nvml_query *query)
{
	struct nvml_utilization busy = { 0 };
	enum nvml_result r = NVML_CALL(calls_of(gpu)->utilization, gpu->handle, &busy);
	uint64_t now_ns = gpu->context->files->now_ns();

	if (r != NVML_OK)
		return r;
	if (!query->read_ns || now_ns - query->read_ns > LONGEST_WINDOW_NS)
		query->read_ns = now_ns - MIN(now_ns, SHORTEST_WINDOW_NS);
	give_interval(gpu, query, 0, at_most(busy.gpu, 100), now_ns);
	give_interval(gpu, query, 1, at_most(busy.memory, 100), now_ns);
	query->read_ns = now_ns;
	if (busy.gpu > 0)
		gpu->busy_ns = now_ns;
	if (at_most(busy.gpu, 100) > 0)
		gpu_note_busy(&gpu->device, now_ns);
	return NVML_OK;
}

static enum nvml_result
ask_clock(struct nvml_gpu *gpu, struct nvml_query *query)
{
	bool is_main = query == &gpu->queries[NVML_QUERY_CLOCK];
	uint32_t clock = is_main ? NVML_CLOCK_OF_GRAPHICS : NVML_CLOCK_OF_MEMORY, mhz = 0;
	enum nvml_result r = NVML_CALL(calls_of(gpu)->clock, gpu->handle, clock, &mhz);

	if (r == NVML_OK)
		give_level(gpu, query, 0, known(mhz, UINT32_MAX));
	return r;
}

static enum nvml_result
ask_memory(struct nvml_gpu *gpu, struct nvml_query *query)
{
	struct nvml_memory_v2 newer = { .version = NVML_VERSION_OF(struct nvml_memory_v2, 2) };
	struct nvml_memory older = { 0 };
	bool is_newer = query->variant == 0;
	enum nvml_result r = is_newer ? NVML_CALL(calls_of(gpu)->memory_v2, gpu->handle, &newer)
				      : NVML_CALL(calls_of(gpu)->memory, gpu->handle, &older);

	if (r == NVML_OK) {
		give_level(gpu, query, 0, known(is_newer ? newer.used : older.used, UINT64_MAX));
		give_level(gpu, query, 1, known(is_newer ? newer.total : older.total, UINT64_MAX));
	}
	return r;
}

static enum nvml_result
ask_temperature(struct nvml_gpu *gpu, struct nvml_query *query)
{
	struct nvml_temperature reading = { .version = NVML_VERSION_OF(struct nvml_temperature, 1),
					    .sensor = NVML_SENSOR_OF_DIE };
	enum nvml_result r =
		query->variant == 0 ? NVML_CALL(calls_of(gpu)->temperature_v, gpu->handle, &reading)
				    : NVML_CALL(calls_of(gpu)->temperature, gpu->handle,
						reading.sensor, (uint32_t *)&reading.celsius);
	bool is_known = reading.celsius != -1 && reading.celsius >= -MAX_CELSIUS &&
			reading.celsius <= MAX_CELSIUS;

	if (r == NVML_OK)
		give_level(gpu, query, 0, is_known ? (double)reading.celsius : NAN);
	return r;
}

static enum nvml_result
ask_energy(struct nvml_gpu *gpu, struct nvml_query *query)
{
	uint64_t mj = 0, now_ns;
	enum nvml_result r = NVML_CALL(calls_of(gpu)->energy, gpu->handle, &mj);

	if (r != NVML_OK)
		return r;
	if (mj == 0 || mj == UINT64_MAX)
		return NVML_NOT_SUPPORTED;
	/* A GPU that is on draws power: the counter has yet to move. */
	if (query->read_ns && mj == gpu->energy_mj)
		return NVML_OK;
	now_ns = gpu->context->files->now_ns();
	if (query->read_ns && mj > gpu->energy_mj)
		give_interval(gpu, query, 0,
			      (double)(mj - gpu->energy_mj) * 1e6 /
				      (double)(now_ns - query->read_ns),
			      now_ns);
	gpu->energy_mj = mj;
	query->read_ns = now_ns;
	return NVML_OK;
}

static enum nvml_result
ask_power(struct nvml_gpu *gpu, struct nvml_query *query)
{
	uint32_t mw = 0;
	enum nvml_result r;

	/* The energy counter moves in steps, too coarse for the short time between probes. */
	if (query->variant == 0)
		return gpu->context->purpose == NVML_TO_RECORD ? ask_energy(gpu, query)
							       : NVML_NOT_SUPPORTED;
	r = NVML_CALL(calls_of(gpu)->power, gpu->handle, &mw);
	if (r == NVML_OK)
		give_level(gpu, query, 0, known(mw, UINT32_MAX) / 1000);
	return r;
}

static enum nvml_result
ask_fan(struct nvml_gpu *gpu, struct nvml_query *query)
{
	struct nvml_fan fan = { .version = NVML_VERSION_OF(struct nvml_fan, 1) };
	enum nvml_result r = NVML_CALL(calls_of(gpu)->fan, gpu->handle, &fan);

	if (r == NVML_OK)
		give_level(gpu, query, 0, known(fan.rpm, UINT32_MAX));
	return r;
}

/* The other reasons are idleness and clocks that somebody chose. */
static enum nvml_result
ask_throttling(struct nvml_gpu *gpu, struct nvml_query *query)
{
	static const uint64_t masks[] = { THERMAL_REASONS | POWER_REASONS | NVML_REASON_SLOWDOWN,
					  THERMAL_REASONS, POWER_REASONS };
	uint64_t reasons = 0;
	enum nvml_result r =
		query->variant == 0
			? NVML_CALL(calls_of(gpu)->event_reasons, gpu->handle, &reasons)
			: NVML_CALL(calls_of(gpu)->throttle_reasons, gpu->handle, &reasons);

	for (unsigned i = 0; r == NVML_OK && i < ARRAY_SIZE(masks); i++)
		give_level(gpu, query, i,
			   reasons == UINT64_MAX ? NAN : (double)((reasons & masks[i]) != 0));
	return r;
}

/* clang-format off */
const struct nvml_query_type nvml_query_types[NVML_N_QUERIES] = {
	[NVML_QUERY_BUSY] = { "busy", 200 * NS_PER_MS, 1, ask_busy,
		{ { "", GPU_BUSY }, { "memory", GPU_BUSY } } },
	[NVML_QUERY_CLOCK] = { "clock", NS_PER_S, 1, ask_clock, { { "", GPU_CLOCK } } },
	[NVML_QUERY_MEMORY_CLOCK] = { "memory clock", NS_PER_S, 1, ask_clock,
		{ { "memory", GPU_CLOCK } } },
	[NVML_QUERY_MEMORY] = { "memory", NS_PER_S, 2, ask_memory,
		{ { "vram", GPU_USED }, { "vram", GPU_TOTAL } } },
	[NVML_QUERY_TEMPERATURE] = { "temperature", NS_PER_S, 2, ask_temperature,
		{ { "", GPU_TEMPERATURE } } },
	[NVML_QUERY_POWER] = { "power", NS_PER_S, 2, ask_power, { { "", GPU_POWER } } },
	[NVML_QUERY_FAN] = { "fan", 2 * NS_PER_S, 1, ask_fan, { { "", GPU_FAN } } },
	[NVML_QUERY_THROTTLING] = { "throttling", NS_PER_S, 2, ask_throttling,
		{ { "", GPU_THROTTLED }, { "thermal", GPU_THROTTLED }, { "power", GPU_THROTTLED } } },
	[NVML_QUERY_CLIENTS] = { "processes", 2 * NS_PER_S, NVML_PROCESS_LIST_VERSIONS,
		nvml_clients_ask, { { 0 } } },
	[NVML_QUERY_CLIENTS_BUSY] = { "processes' busy time", NS_PER_S, 1, nvml_clients_ask_busy,
		{ { 0 } } },
};
/* clang-format on */

void
nvml_query_pause(struct nvml_gpu *gpu, struct nvml_query *query)
{
	for (unsigned i = 0; i < NVML_MAX_COUNTERS; i++)
		give_level(gpu, query, i, NAN);
	query->read_ns = 0;
	if (query == &gpu->queries[NVML_QUERY_CLIENTS])
		nvml_clients_end(gpu);
}
