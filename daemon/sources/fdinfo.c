/* The fdinfo source: when to search and when to read, and what to say about it. */
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/sources/fdinfo_reader.h"
#include "daemon/sources/gpu_device.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/source_types.h"

#define SEARCH_PERIOD_NS NS_PER_S

struct fdinfo_source {
	struct source_host *host;
	struct gpu_files files;
	struct fdinfo_reader reader;
	bool has_gpu;
	int search_error;
	uint64_t search_due_ns;
	uint64_t no_gpu_delay_ns;
};

static bool
gpu_exists(void)
{
	CLEANUP(gpu_devices_clear) struct gpu_devices devices = { 0 };

	return gpu_devices_update(&devices, &(struct gpu_files){ .root = "" }) > 0;
}

static int
fdinfo_open(void *state, struct source_host *host)
{
	struct fdinfo_source *source = state;
	char proc[PATH_MAX];

	source->host = host;
	source->files = gpu_files_from_environment();
	source->reader.files = &source->files;
	source->reader.tracker.output = gpu_output_to_host(host);
	source->has_gpu = source->files.root[0] || gpu_exists();
	snprintf(proc, sizeof(proc), "%s/proc/", source->files.root);
	source->search_error = access(proc, R_OK) < 0 ? -errno : 0;
	return 0;
}

static uint64_t
fdinfo_poll(void *state)
{
	struct fdinfo_source *source = state;
	uint64_t start_ns = monotonic_ns(), period_ns, spent_ns;

	source->has_gpu = source->has_gpu || gpu_exists();
	if (!source->has_gpu) {
		source->no_gpu_delay_ns = polled_source_back_off(source->no_gpu_delay_ns);
		return source->no_gpu_delay_ns;
	}

	if (start_ns >= source->search_due_ns) {
		source->search_error = fdinfo_reader_search(&source->reader);
		source->search_due_ns = start_ns + SEARCH_PERIOD_NS;
	} else {
		fdinfo_reader_reread(&source->reader);
	}
	period_ns = fdinfo_tracker_count(&source->reader.tracker) ? source->host->period_ns
								  : SEARCH_PERIOD_NS;
	/* A slow round is followed by a rest at least as long. */
	spent_ns = monotonic_ns() - start_ns;
	return 2 * spent_ns < period_ns ? period_ns - spent_ns : spent_ns;
}

static void
fdinfo_close(void *state)
{
	struct fdinfo_source *source = state;

	fdinfo_tracker_clear(&source->reader.tracker);
}

static void
describe_clients(const struct fdinfo_reader *reader, FILE *text)
{
	size_t count = fdinfo_tracker_count(&reader->tracker);

	fprintf(text, "%zu GPU client%s", count, count == 1 ? "" : "s");
	if (count == FDINFO_MAX_CLIENTS)
		fputs(", the most that are followed", text);
	if (count == 0 && reader->saw_any_node)
		fputs(": the GPU is asleep, or its driver reports no usage", text);
	if (reader->was_refused)
		fputs("; other users' processes are left out unless the daemon runs as root", text);
	if (reader->files->root[0])
		fprintf(text, "; read from %s, as " GPU_ROOT_VARIABLE " asks", reader->files->root);
}

static void
fdinfo_status(void *state, struct source_status *status)
{
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	const struct fdinfo_source *source = state;
	const char *root = source->files.root;

	status->available = source->has_gpu && !source->search_error;
	if (!text)
		return;
	if (!source->has_gpu)
		fputs("this machine has no GPU", text);
	else if (source->search_error)
		fprintf(text, "cannot read %s/proc: %s: %s", root, strerror(-source->search_error),
			root[0] ? "correct or unset " GPU_ROOT_VARIABLE : "mount it");
	else
		describe_clients(&source->reader, text);
}

static int
fdinfo_start(struct source_host *host, void **handle)
{
	static const struct polled_source_type polled = {
		.thread_name = "fdinfo",
		.state_size = sizeof(struct fdinfo_source),
		.open = fdinfo_open,
		.poll = fdinfo_poll,
		.status = fdinfo_status,
		.close = fdinfo_close,
	};

	return polled_source_start(&polled, host, handle);
}

static int
probe_open(const struct gpu_files *files, struct gpu_output output, void **state)
{
	struct fdinfo_reader *reader = malloc(sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	*reader = (struct fdinfo_reader){ .files = files, .tracker.output = output };
	*state = reader;
	return 0;
}

static void
probe_read(void *state)
{
	struct fdinfo_reader *reader = state;
	const struct gpu_output *output = &reader->tracker.output;

	fdinfo_reader_search(reader);
	if (reader->was_refused && output->refused)
		output->refused(output->context);
}

static void
probe_close(void *state)
{
	struct fdinfo_reader *reader = state;

	fdinfo_tracker_clear(&reader->tracker);
	free(reader);
}

static const struct gpu_probe probe = { probe_open, probe_read, probe_close };

const struct source_type fdinfo_source = {
	.name = "fdinfo",
	.start = fdinfo_start,
	POLLED_SOURCE_CALLS,
	.probe = &probe,
};
