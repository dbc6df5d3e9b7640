/* Takes one surface's frames from the engine, and makes its part of a report. */
#pragma once

#include "metrics/empty_vsyncs.h"
#include "metrics/recorded_owner.h"
#include "metrics/report.h"

/* Where a pass's metric is kept while a surface has it, by name and then by `is_gpu`. */
struct pass_cache {
	uint32_t surface;
	struct metric *metrics[2];
};

struct surface_metrics {
	/* The caller sets these. */
	struct recorded_owner recorded;
	const struct report_options *options;
	struct report *report;
	uint32_t process;
	uint32_t surface;          /* its index in the report, which already has it */
	struct pass_cache *passes; /* zeroed at first, and shared by all surfaces */

	struct metric *plain[16];
	ARRAY_OF(int64_t) busy_ticks; /* on a clock that stops while it is idle */
	struct empty_vsyncs empty_vsyncs;
	uint64_t n_impossible; /* frames with a time that cannot be on the right clock */
	bool lacks_rate_per_second;
	uint64_t outcomes[FRAME_SUPERSEDED + 1], missed_refreshes;
};

/* After the caller's fields have been set. */
void surface_metrics_init(struct surface_metrics *metrics);
void surface_metrics_deinit(struct surface_metrics *metrics);

/* Adds the rates and totals, once the engine has finished. `fps_per_second` uses up windows. */
void surface_metrics_finish(struct surface_metrics *metrics, int64_t *windows_left);
