/* What sets a driver's fdinfo apart from the specification's. */
#pragma once

#include "daemon/sources/gpu_device.h"

struct fdinfo_driver {
	const char *names; /* in fdinfo and in sysfs, with spaces between; NULL if unknown */
	bool never_wakes;  /* its fdinfo is made without touching the GPU */
	bool omits_unused_engines;
	bool adds_up_overlaps; /* so time beyond an interval's length is no work */
	bool gives_only_memory;
	const char *profiling_on; /* what its `profiling` file must hold for busy time, or NULL */
};

/* Never NULL: one that is not known is taken to follow the specification, and to wake its GPU. */
const struct fdinfo_driver *fdinfo_driver_named(const char *name);

/*
 * 1 if the GPU counts busy time or needs no switch, 0 if that is switched off, or a negative errno.
 * With 0, `fix` is the command that switches it on.
 */
int fdinfo_is_profiling(const struct gpu_files *files, const struct gpu_device *device, char *fix,
			size_t size);
