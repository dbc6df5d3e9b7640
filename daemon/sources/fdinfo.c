/* The fdinfo source: when to search and when to read, and what to say about it. */
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "daemon/sources/fdinfo_examine.h"
#include "daemon/sources/fdinfo_reader.h"
#include "daemon/sources/level_guard.h"
#include "daemon/sources/source_types.h"

#define SEARCH_PERIOD_NS NS_PER_S

struct fdinfo_source {
	struct source_host *host;
	struct gpu_files files;
	struct fdinfo_reader reader;
	bool has_gpu, is_proc_hiding;
	int search_error;
	uint64_t search_due_ns;
	uint64_t no_gpu_delay_ns;
	struct source_status status; /* as of the last search */
};

static void
describe_profiling(const struct fdinfo_source *source, FILE *text)
{
	ARRAY_FOR_EACH (device, &source->reader.devices.list) {
		char fix[256];

		if (fdinfo_is_profiling(&source->files, device, fix, sizeof(fix)) == 0)
			fprintf(text, "; %s counts no busy time while profiling is off: %s",
				device->label, fix);
	}
}

static void
describe_clients(const struct fdinfo_source *source, FILE *text)
{
	const struct fdinfo_reader *reader = &source->reader;
	size_t count = reader->n_clients;

	fprintf(text, "%zu GPU client%s", count, text_plural(count));
	if (count == FDINFO_MAX_CLIENTS)
		fputs(", the most that are followed", text);
	if (count == 0 && reader->descriptors.list.count > 0)
		fputs(": the GPU is asleep, or its driver reports no usage", text);
	if (reader->n_unread_clients)
		fprintf(text, ", %zu left unread so that a GPU can sleep",
			reader->n_unread_clients);
	if (reader->n_slow_clients)
		fprintf(text, ", %zu read less often for being slow", reader->n_slow_clients);
	/* At first this runs on the event loop, which must read no files. */
	if (source->search_due_ns)
		describe_profiling(source, text);
	if (reader->processes.was_refused || source->is_proc_hiding)
		fprintf(text, "; other users' processes are %s: " FDINFO_RIGHTS_FIX,
			source->is_proc_hiding ? "hidden by hidepid" : "left out");
	if (source->files.root[0])
		fprintf(text, "; read from %s, as " GPU_ROOT_VARIABLE " asks", source->files.root);
}

static void
update_status(struct fdinfo_source *source)
{
	struct source_status *status = &source->status;
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	const char *root = source->files.root;

	status->available = source->has_gpu && !source->search_error;
	status->is_absent = !source->has_gpu;
	if (!text)
		return;
	if (!source->has_gpu)
		fputs("this machine has no GPU", text);
	else if (source->search_error)
		fprintf(text, "cannot read %s/proc: %s: %s", root, strerror(-source->search_error),
			root[0] ? "correct or unset " GPU_ROOT_VARIABLE : "mount it");
	else
		describe_clients(source, text);
}

static bool
gpu_exists(struct fdinfo_source *source)
{
	return source->files.root[0] ||
	       gpu_devices_update(&source->reader.devices, &source->files) > 0;
}

static int
fdinfo_open(void *state, struct source_host *host)
{
	struct fdinfo_source *source = state;
	char proc[PATH_MAX];

	source->host = host;
	source->files = gpu_files_from_environment();
	fdinfo_reader_init(&source->reader, &source->files, gpu_output_to_host(host));
	source->reader.daemon_pid = host->daemon_pid;
	source->has_gpu = gpu_exists(source);
	source->is_proc_hiding = fdinfo_proc_hides_processes(&source->files);
	snprintf(proc, sizeof(proc), "%s/proc/", source->files.root);
	source->search_error = access(proc, R_OK) < 0 ? -errno : 0;
	update_status(source);
	return 0;
}

static uint64_t
time_to_next_round(const struct fdinfo_reader *reader, uint64_t start_ns)
{
	uint64_t period_ns = reader->has_readable_client ? reader->period_ns
							 : MAX(reader->period_ns, SEARCH_PERIOD_NS);
	uint64_t now_ns = monotonic_ns();
	/* A slow round is followed by a rest at least as long. */
	uint64_t due_ns = MIN(source_next_tick(now_ns + (now_ns - start_ns), period_ns),
			      reader->next_look_ns);

	return due_ns - MIN(due_ns, now_ns);
}

static uint64_t
fdinfo_poll(void *state)
{
	struct fdinfo_source *source = state;
	uint64_t start_ns = monotonic_ns();

	source->has_gpu = source->has_gpu || gpu_exists(source);
	if (!source->has_gpu) {
		source->no_gpu_delay_ns = polled_source_back_off(source->no_gpu_delay_ns);
		return source_next_tick(start_ns + source->no_gpu_delay_ns - NS_PER_S / 2,
					NS_PER_S) -
		       start_ns;
	}

	source->reader.period_ns = source->host->period_ns;
	source->files.beat_ns = source->host->beat_ns;
	if (start_ns >= source->search_due_ns) {
		source->search_error = fdinfo_reader_search(&source->reader);
		source->search_due_ns = source_next_tick(start_ns, SEARCH_PERIOD_NS);
		update_status(source);
	} else {
		fdinfo_reader_reread(&source->reader);
	}
	return time_to_next_round(&source->reader, start_ns);
}

static void
fdinfo_status(void *state, struct source_status *status)
{
	const struct fdinfo_source *source = state;

	*status = source->status;
}

static void
fdinfo_close(void *state)
{
	struct fdinfo_source *source = state;

	fdinfo_reader_clear(&source->reader);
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

	return level_guard_start(&polled, host, handle);
}

static int
probe_open(const struct gpu_files *files, struct gpu_output output, void **state)
{
	struct fdinfo_reader *reader = malloc(sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	fdinfo_reader_init(reader, files, output);
	*state = reader;
	return 0;
}

static void
probe_read(void *state)
{
	struct fdinfo_reader *reader = state;
	const struct gpu_output *output = &reader->tracker.output;

	fdinfo_reader_search(reader);
	if (output->refused &&
	    (reader->processes.was_refused || fdinfo_proc_hides_processes(reader->files)))
		output->refused(output->context);
}

static void
probe_close(void *reader)
{
	fdinfo_reader_clear(reader);
	free(reader);
}

static const struct gpu_probe probe = { probe_open, probe_read, probe_close };

const struct source_type fdinfo_source = {
	.name = "fdinfo",
	.start = fdinfo_start,
	LEVEL_GUARD_CALLS,
	.probe = &probe,
	.examine = fdinfo_examine,
};
