/* What the sources measure of each GPU. Times are CLOCK_MONOTONIC ns, as theirs are. */
#pragma once

#include "daemon/sources/gpu_device.h"
#include "daemon/sources/source.h"
#include "ipc/telemetry.h"

#define GPU_SERIES_MAX 128

struct gpu_series {
	size_t family;
	char gpu[GPU_LABEL_SIZE], part[32];
	uint64_t created_ns; /* CLOCK_BOOTTIME */
	double seconds;

	bool has_level;
	double level;
	uint64_t read_ns, between_readings_ns;
};

/* Start from zero, and free `series.items`. */
struct gpu_totals {
	ARRAY_OF(struct gpu_series) series;
	uint64_t period_ns; /* the longest at which a source may be sampling */
};

void gpu_totals_take_sample(struct gpu_totals *totals, const struct source_sample *sample);
/* Each gauge is left out until its next reading. */
void gpu_totals_end_levels(struct gpu_totals *totals);
/* The counters start again at 0. */
void gpu_totals_restart(struct gpu_totals *totals);

int gpu_totals_describe(const struct gpu_totals *totals, uint64_t now_ns,
			Control__Telemetry *telemetry);
