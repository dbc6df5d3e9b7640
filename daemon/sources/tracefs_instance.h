/*
 * A tracing instance of our own, which leaves the global one and other tools' alone.
 *
 * libtracefs mounts tracefs by itself in every call that is not given a directory or an instance,
 * and in tracefs_instance_create() and tracefs_cpu_open(). None of those may be used.
 */
#pragma once

#include "daemon/sources/tracefs_library.h"

#define TRACEFS_DIRECTORY "/sys/kernel/tracing"

/* For each CPU. */
#define KERNEL_BUFFER_KIB 128

/* Says why we could not make an instance, and the fix; or that we could. Changes nothing. */
struct finding kernel_tracing_access(const struct gpu_files *files);

/* The global instance, only to be read. NULL on failure. */
struct tracefs_instance *kernel_tracing_top(const struct gpu_files *files);

/* Removes the instances of daemons that were killed. */
void kernel_instances_sweep(const struct gpu_files *files);

struct kernel_instance {
	struct tracefs_instance *files;
	int hold; /* the open file that tells other daemons that we live */
};

/* It has the monotonic clock, and no event yet. Takes tens of ms. */
int kernel_instance_new(const struct gpu_files *files, struct kernel_instance **out);

/* Close its files first. It returns at once, and exit() waits until every instance is gone. */
void kernel_instance_free(struct kernel_instance *instance);
