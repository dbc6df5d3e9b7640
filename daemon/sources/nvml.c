/* The nvml source: NVIDIA's GPUs, through the library that comes with its driver. */
#include "base/cleanup.h"
#include "daemon/sources/level_guard.h"
#include "daemon/sources/nvml_report.h"
#include "daemon/sources/source_types.h"

struct nvml_source {
	struct source_host *host;
	struct gpu_files files;
	struct nvml_reader reader;
};

static int
nvml_open(void *state, struct source_host *host)
{
	struct nvml_source *source = state;

	source->host = host;
	source->files = gpu_files_from_environment();
	source->reader.context = (struct nvml_context){ .files = &source->files,
							.output = gpu_output_to_host(host),
							.purpose = NVML_TO_RECORD };
	nvml_reader_search(&source->reader);
	return 0;
}

static uint64_t
nvml_poll(void *state)
{
	struct nvml_source *source = state;
	uint64_t now_ns = monotonic_ns(), next_ns;

	if (source->host->is_woken)
		source->reader.context.joined_ns = now_ns;
	source->reader.context.period_ns = source->host->period_ns;
	source->files.beat_ns = source->host->beat_ns;
	next_ns = nvml_reader_read(&source->reader);
	source->host->skips_beat = nvml_reader_holds_gpu_awake(&source->reader);
	now_ns = monotonic_ns();
	return MAX(next_ns, now_ns) - now_ns;
}

static void
nvml_status(void *state, struct source_status *status)
{
	nvml_report_status(&((struct nvml_source *)state)->reader, status);
}

static void
nvml_close(void *state)
{
	struct nvml_source *source = state;

	/* This may be the event loop's thread. */
	nvml_library_close_in_background(&source->reader.context.library);
	nvml_reader_clear(&source->reader);
}

static int
nvml_start(struct source_host *host, void **handle)
{
	static const struct polled_source_type polled = {
		.thread_name = "nvml",
		.state_size = sizeof(struct nvml_source),
		.open = nvml_open,
		.poll = nvml_poll,
		.status = nvml_status,
		.close = nvml_close,
	};

	return level_guard_start(&polled, host, handle);
}

static int
probe_open(const struct gpu_files *files, struct gpu_output output, void **state)
{
	struct nvml_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->context =
		(struct nvml_context){ .files = files, .output = output, .purpose = NVML_TO_PROBE };
	*state = reader;
	return 0;
}

static void
probe_read(void *state)
{
	struct nvml_reader *reader = state;

	if (!reader->context.files->is_replay)
		nvml_reader_read(reader);
}

static void
probe_close(void *state)
{
	nvml_reader_clear(state);
	free(state);
}

const struct source_type nvml_source = {
	.name = "nvml",
	.start = nvml_start,
	LEVEL_GUARD_CALLS,
	.probe = &(const struct gpu_probe){ probe_open, probe_read, probe_close },
	.examine = nvml_examine,
};
