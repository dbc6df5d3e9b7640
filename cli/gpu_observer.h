/* Turns a source's readings, or the list of devices, into facts for a survey. */
#pragma once

#include "cli/gpu_survey.h"

#define GPU_MAX_OBSERVERS 8
#define GPU_OBSERVER_NAME_SIZE 16

/* The one source that asks a library, and not files. A capture holds its facts instead. */
#define GPU_LIBRARY_SOURCE "nvml"

struct gpu_observer {
	const char *name;
	const struct gpu_probe *probe; /* NULL for the list of devices */

	/* For the caller to set. */
	const struct gpu_files *files;
	void (*tell)(struct gpu_observer *observer, const struct survey_fact *fact);

	bool is_open;
	void *state;
};

/* Those of this build, with the list of devices first. Returns their number. */
size_t gpu_observers_list(struct gpu_observer observers[GPU_MAX_OBSERVERS]);

bool gpu_observer_reads_files(const struct gpu_observer *observer);

/* One round. The first opens the probe, which may fail: that is logged. */
int gpu_observer_look(struct gpu_observer *observer);
void gpu_observer_close(struct gpu_observer *observer);
