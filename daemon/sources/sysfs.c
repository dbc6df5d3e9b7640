/* The sysfs source: the counters of each GPU as a whole. */
#include <string.h>

#include "base/cleanup.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/source_types.h"
#include "daemon/sources/sysfs_probe.h"
#include "daemon/sources/sysfs_schedule.h"

#define UPDATE_PERIOD_NS NS_PER_S

struct sysfs_source {
	struct source_host *host;
	struct gpu_files files;
	struct sysfs_gpus gpus;
	struct sysfs_reader reader;
	uint64_t update_due_ns, update_delay_ns;
};

static bool
has_sensors(const struct sysfs_source *source)
{
	ARRAY_FOR_EACH (gpu, &source->gpus.list) {
		if (gpu->sensors.count > 0)
			return true;
	}
	return false;
}

static int
sysfs_open(void *state, struct source_host *host)
{
	struct sysfs_source *source = state;

	source->host = host;
	source->files = gpu_files_from_environment();
	source->gpus =
		(struct sysfs_gpus){ .files = &source->files, .output = gpu_output_to_host(host) };
	/* For the first status. A search reads no sensor, and so waits for no driver. */
	sysfs_gpus_update(&source->gpus);
	ARRAY_FOR_EACH (gpu, &source->gpus.list)
		sysfs_gpu_search(gpu, &source->files);
	return 0;
}

/* With nothing to read, the looks for a GPU become ever rarer. */
static void
plan_update(struct sysfs_source *source, uint64_t now_ns)
{
	source->update_delay_ns = has_sensors(source)
					  ? UPDATE_PERIOD_NS
					  : polled_source_back_off(source->update_delay_ns);
	source->update_due_ns = source_next_tick(
		now_ns + source->update_delay_ns - UPDATE_PERIOD_NS, UPDATE_PERIOD_NS);
}

static uint64_t
sysfs_poll(void *state)
{
	struct sysfs_source *source = state;
	uint64_t now_ns = monotonic_ns(), next_ns = UINT64_MAX;
	bool is_woken = source->host->is_woken;
	bool should_update = is_woken || now_ns >= source->update_due_ns;

	source->files.beat_ns = source->host->beat_ns;
	if (should_update)
		sysfs_gpus_update(&source->gpus);
	ARRAY_FOR_EACH (gpu, &source->gpus.list) {
		uint64_t due_ns;

		/* A new session, or the first frame after idleness, should not wait a period. */
		if (is_woken)
			sysfs_gpu_hurry(gpu);
		due_ns = sysfs_gpu_poll(gpu, &source->reader, &source->files,
					source->host->period_ns);
		next_ns = MIN(next_ns, due_ns);
		/* Whether a GPU that has just stirred is at work takes a second reading. */
		source->host->skips_beat |= gpu->stirred_ns >= now_ns;
	}
	if (should_update)
		plan_update(source, now_ns);
	now_ns = monotonic_ns();
	return MAX(MIN(next_ns, source->update_due_ns), now_ns) - now_ns;
}

static void
sysfs_close(void *state)
{
	struct sysfs_source *source = state;

	sysfs_reader_clear(&source->reader);
	sysfs_gpus_clear(&source->gpus);
}

static void
describe_sensor(const struct sysfs_sensor *sensor, uint64_t period_ns, FILE *text)
{
	if (sensor->is_hung)
		fprintf(text, ", %s does not answer", sensor->name);
	else if (sensor->error)
		fprintf(text, ", %s fails (%s)", sensor->name, sensor->fault);
	else if (sysfs_sensor_is_backed_off(sensor, period_ns))
		fprintf(text, ", %s is backed off (%.3g ms a read)", sensor->name,
			(double)sensor->pace.cost_ns / NS_PER_MS);
}

static void
describe_gpu(const struct sysfs_gpu *gpu, uint64_t period_ns, FILE *text)
{
	size_t count = 0;

	ARRAY_FOR_EACH (counter, &gpu->counters)
		count += counter->giver != NULL;
	fprintf(text, "%s: %zu counter%s", gpu->device.label, count, text_plural(count));
	if (gpu->turn != GPU_READABLE)
		fputs(gpu->turn == GPU_ASLEEP ? ", asleep" : ", left alone to fall asleep", text);
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if (!sysfs_gpu_can_spare(gpu, *sensor))
			describe_sensor(*sensor, period_ns, text);
	}
}

static void
sysfs_status(void *state, struct source_status *status)
{
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	const struct sysfs_source *source = state;
	const char *separator = "";

	status->available = has_sensors(source);
	status->is_absent = !status->available;
	if (!text)
		return;
	if (!status->available)
		fputs("this machine has no device counters in sysfs", text);
	ARRAY_FOR_EACH (gpu, &source->gpus.list) {
		if (gpu->sensors.count == 0)
			continue;
		fputs(separator, text);
		describe_gpu(gpu, source->host->period_ns, text);
		separator = "; ";
	}
	if (source->files.root[0])
		fprintf(text, "; read from %s, as " GPU_ROOT_VARIABLE " asks", source->files.root);
}

static int
sysfs_start(struct source_host *host, void **handle)
{
	static const struct polled_source_type polled = {
		.thread_name = "sysfs",
		.state_size = sizeof(struct sysfs_source),
		.open = sysfs_open,
		.poll = sysfs_poll,
		.status = sysfs_status,
		.close = sysfs_close,
	};

	return polled_source_start(&polled, host, handle);
}

const struct source_type sysfs_source = {
	.name = "sysfs",
	.start = sysfs_start,
	POLLED_SOURCE_CALLS,
	.probe = &sysfs_probe,
	.examine = sysfs_examine,
};
