#include "daemon/sources/fdinfo_examine.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "daemon/sources/fdinfo_reader.h"

DEFINE_CLEANUP(FILE *, endmntent)

/* What a GPU's open descriptors have shown. */
struct usage {
	size_t n_clients;
	bool has_busy, has_memory, has_mute_descriptor;
};

bool
fdinfo_proc_hides_processes(const struct gpu_files *files)
{
	CLEANUP(endmntentp) FILE *mounts = NULL;
	char path[PATH_MAX], line[1024];
	struct mntent mount;

	snprintf(path, sizeof(path), "%s/proc/1", files->root);
	if (faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0)
		return false;
	snprintf(path, sizeof(path), "%s/proc/mounts", files->root);
	mounts = setmntent(path, "re");
	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_dir, "/proc") == 0 && hasmntopt(&mount, "hidepid"))
			return true;
	}
	return false;
}

static void PRINTF_LIKE(5, 6) say(struct examination *examination, enum finding_state state,
				  const char *subject, const char *fix, const char *format, ...)
{
	char detail[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	examination->found(examination, &(struct finding){ state, subject, detail, fix });
}

static void
examine_rights(struct examination *examination, const struct fdinfo_reader *reader)
{
	if (fdinfo_proc_hides_processes(examination->files))
		say(examination, FINDING_FIXABLE, "", FDINFO_RIGHTS_FIX,
		    "/proc is mounted with hidepid, which hides other users' processes from %s",
		    examination->user);
	else if (reader->processes.was_refused)
		say(examination, FINDING_FIXABLE, "", FDINFO_RIGHTS_FIX,
		    "%s may not look into every process, so other users' GPU clients are left out",
		    examination->user);
	else
		say(examination, FINDING_WORKS, "", NULL,
		    "every process's GPU clients can be seen");
}

static struct usage
sum_up(const struct fdinfo_reader *reader, const struct gpu_device *device)
{
	struct usage usage = { 0 };

	ARRAY_FOR_EACH (descriptor, &reader->descriptors.list) {
		const struct fdinfo_client *client = descriptor->client;

		if (fdinfo_reader_device(reader, descriptor) != device)
			continue;
		usage.has_mute_descriptor |= !client && !descriptor->is_unchecked;
		if (!client || !descriptor->is_chosen)
			continue;
		usage.n_clients++;
		usage.has_memory |= client->n_levels > 0;
		usage.has_busy |= client->n_levels > 0 && client->driver->omits_unused_engines;
		for (size_t i = 0; i < client->n_meters; i++)
			usage.has_busy |= client->meters[i].measure != FDINFO_MEASURE_NONE;
	}
	return usage;
}

static const char *
name_usage(bool has_busy, bool has_memory)
{
	if (has_busy)
		return has_memory ? "busy time and memory" : "busy time, but no memory";
	return "memory, but no busy time";
}

static void
examine_gpu(struct examination *examination, const struct fdinfo_reader *reader,
	    const struct gpu_device *device)
{
	const struct fdinfo_driver *driver = fdinfo_driver_named(device->driver);
	struct usage usage = sum_up(reader, device);
	const char *label = device->label;
	char fix[256];
	int is_profiling = fdinfo_is_profiling(examination->files, device, fix, sizeof(fix));

	if (is_profiling == 0)
		say(examination, FINDING_FIXABLE, label, fix,
		    "clients' busy time is not counted while profiling is off");
	else if (usage.has_busy || usage.has_memory)
		say(examination, FINDING_WORKS, label, NULL, "%zu client%s, with %s",
		    usage.n_clients, text_plural(usage.n_clients),
		    name_usage(usage.has_busy, usage.has_memory));
	else if (usage.n_clients || usage.has_mute_descriptor)
		say(examination, FINDING_ABSENT, label, NULL,
		    "its driver reports no usage for the clients that are open");
	else if (is_profiling < 0)
		say(examination, FINDING_ABSENT, label, NULL,
		    "cannot read %s/device/profiling: %s; busy time needs a kernel that has it",
		    device->directory, gpu_files_explain(is_profiling));
	else if (driver->names)
		say(examination, FINDING_WORKS, label, NULL,
		    "no client can be read now; in recent kernels its driver reports %s",
		    name_usage(!driver->gives_only_memory, true));
	else
		say(examination, FINDING_ABSENT, label, NULL,
		    "no client can be read now, and its driver is not known to report usage");
}

static void
ignore_sample(void *context, const struct gpu_sample *sample)
{
}

void
fdinfo_examine(struct examination *examination)
{
	CLEANUP(fdinfo_reader_clear) struct fdinfo_reader reader;
	const char *root = examination->files->root;
	int r;

	fdinfo_reader_init(&reader, examination->files,
			   (struct gpu_output){ .sample = ignore_sample });
	r = fdinfo_reader_search(&reader);
	if (r < 0) {
		say(examination, FINDING_FIXABLE, "",
		    root[0] ? "unset " GPU_ROOT_VARIABLE : "mount -t proc proc /proc",
		    "cannot read %s/proc: %s", root, strerror(-r));
		return;
	}
	if (reader.devices.list.count == 0 && reader.n_clients == 0) {
		say(examination, FINDING_ABSENT, "", NULL, "this machine has no GPU");
		return;
	}
	examine_rights(examination, &reader);
	ARRAY_FOR_EACH (device, &reader.devices.list)
		examine_gpu(examination, &reader, device);
}
