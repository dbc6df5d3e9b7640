/*
 * The kernel refuses to remove an instance while one of its files is open. A daemon therefore
 * simply tries to remove every other daemon's, and needs no pids, which namespaces would confuse.
 * The file that we hold is free_buffer: should we be killed, its closing stops the recording.
 */
#include "daemon/sources/tracefs_instance.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define INSTANCES TRACEFS_DIRECTORY "/instances"
#define EXIT_WAIT_NS (3 * NS_PER_S)

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned count;
	bool is_awaited, is_exiting;
} living = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* 0 or a positive errno. */
static int
try_access(const struct gpu_files *files, const char *path, int mode)
{
	char rooted[PATH_MAX];

	snprintf(rooted, sizeof(rooted), "%s%s", files->root, path);
	return faccessat(AT_FDCWD, rooted, mode, AT_EACCESS) < 0 ? errno : 0;
}

static bool
is_locked_down(const struct gpu_files *files)
{
	char modes[128];

	return gpu_files_read_text(files, "/sys/kernel/security", "lockdown", modes,
				   sizeof(modes)) > 0 &&
	       strstr(modes, "[confidentiality]");
}

struct finding
kernel_tracing_access(const struct gpu_files *files)
{
	if (try_access(files, TRACEFS_DIRECTORY, F_OK) == ENOENT)
		return (struct finding){ FINDING_ABSENT, "", "this kernel has no tracefs", NULL };
	if (is_locked_down(files))
		return (struct finding){ FINDING_FIXABLE, "", "kernel lockdown forbids tracing",
					 "boot with lockdown=integrity" };
	switch (try_access(files, INSTANCES, W_OK | X_OK)) {
	case 0:
		return (struct finding){ FINDING_WORKS, "", "", NULL };
	case ENOENT:
		return (struct finding){ FINDING_FIXABLE, "", "tracefs is not mounted",
					 "mount -t tracefs tracefs " TRACEFS_DIRECTORY };
	case EROFS:
		return (struct finding){ FINDING_FIXABLE, "", "tracefs is mounted read-only",
					 "mount -o remount,rw " TRACEFS_DIRECTORY };
	default:
		return (struct finding){ FINDING_FIXABLE, "", "no permission for " INSTANCES,
					 "let judder-helper serve judderd, or run as root or with "
					 "CAP_DAC_OVERRIDE" };
	}
}

static struct tracefs_instance *
find_instance(const struct gpu_files *files, const char *name)
{
	char directory[PATH_MAX / 2];

	snprintf(directory, sizeof(directory), "%s" TRACEFS_DIRECTORY, files->root);
	return libtracefs.tracefs_instance_alloc(directory, name);
}

struct tracefs_instance *
kernel_tracing_top(const struct gpu_files *files)
{
	return find_instance(files, NULL);
}

void
kernel_instances_sweep(const struct gpu_files *files)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths paths = { 0 };

	gpu_files_find(files, INSTANCES, "judderd.[0-9]*.[0-9]*", &paths);
	ARRAY_FOR_EACH (path, &paths.found) {
		char rooted[PATH_MAX];

		snprintf(rooted, sizeof(rooted), "%s%s", files->root, *path);
		if (rmdir(rooted) == 0)
			log_info("removed %s, which a killed daemon left", *path);
	}
}

/* A source that was stopped in mid-poll removes its instance when the poll ends. */
static void
await_removals(void)
{
	struct timespec deadline = timespec_from_ns(monotonic_ns() + EXIT_WAIT_NS);
	int r = 0;

	pthread_mutex_lock(&living.lock);
	living.is_exiting = true;
	while (living.count > 0 && r == 0)
		r = pthread_cond_clockwait(&living.changed, &living.lock, CLOCK_MONOTONIC,
					   &deadline);
	pthread_mutex_unlock(&living.lock);
}

/* False if it is too late for that. */
static bool
count_birth(void)
{
	bool is_counted;

	pthread_mutex_lock(&living.lock);
	living.is_awaited = living.is_awaited || atexit(await_removals) == 0;
	is_counted = !living.is_exiting;
	living.count += is_counted;
	pthread_mutex_unlock(&living.lock);
	return is_counted;
}

static void *
remove_instance(void *data)
{
	struct kernel_instance *instance = data;

	closep(&instance->hold);
	/* Another daemon's sweep may have been quicker. */
	if (instance->files && libtracefs.tracefs_instance_destroy(instance->files) < 0 &&
	    errno == EBUSY)
		log_warning("another program has a file open in " INSTANCES "/%s, so it stays "
			    "until a daemon next starts",
			    libtracefs.tracefs_instance_get_name(instance->files));
	libtracefs.tracefs_instance_free(instance->files);
	free(instance);

	pthread_mutex_lock(&living.lock);
	living.count--;
	pthread_cond_signal(&living.changed);
	pthread_mutex_unlock(&living.lock);
	return NULL;
}

/* The kernel waits for several RCU grace periods, and the caller may be the event loop. */
void
kernel_instance_free(struct kernel_instance *instance)
{
	pthread_t thread;

	if (thread_start(&thread, remove_instance, instance) == 0)
		pthread_detach(thread);
	else
		remove_instance(instance);
}

static int
set_up(struct kernel_instance *instance, const struct gpu_files *files)
{
	/* An instance inherits the global one's options, whatever another tool made of them. */
	static const char *const settings[][2] = {
		{ "options/disable_on_free", "1" },
		{ "options/overwrite", "1" },
		{ "options/stacktrace", "0" },
		/*
		 * The global buffer is a few KiB until its first use. Before Linux 6.7, sizing ours
		 * would leave it so for good, to other tools' loss. This counts as a use there.
		 */
		{ "events/enable", "0" },
		{ "buffer_size_kb", STRING_OF(KERNEL_BUFFER_KIB) },
		{ "buffer_percent", "0" },
	};
	char name[64], path[PATH_MAX];

	snprintf(name, sizeof(name), "judderd.%d.%" PRIu64, (int)getpid(), monotonic_ns());
	snprintf(path, sizeof(path), "%s" INSTANCES "/%s", files->root, name);
	if (mkdir(path, 0750) < 0)
		return -errno;
	instance->files = find_instance(files, name);
	if (!instance->files)
		return -errno;
	instance->hold = libtracefs.tracefs_instance_file_open(instance->files, "free_buffer",
							       O_WRONLY | O_CLOEXEC);
	if (instance->hold < 0)
		return -errno;
	/* Some kernels lack some of these, and do as we wish without. */
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		libtracefs.tracefs_instance_file_write(instance->files, settings[i][0],
						       settings[i][1]);
	return libtracefs.tracefs_instance_file_write(instance->files, "trace_clock", "mono") < 0
		       ? -errno
		       : 0;
}

int
kernel_instance_new(const struct gpu_files *files, struct kernel_instance **out)
{
	autofree struct kernel_instance *instance = malloc(sizeof(*instance));
	int r;

	if (!instance)
		return -ENOMEM;
	if (!count_birth())
		return -ECANCELED;
	*instance = (struct kernel_instance){ .hold = -1 };
	r = set_up(instance, files);
	if (r < 0)
		remove_instance(STEAL(instance));
	else
		*out = STEAL(instance);
	return r;
}
