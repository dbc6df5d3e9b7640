/* Takes one surface's frames from the engine, and makes its part of a report. */
#pragma once

#include "metrics/frame_engine.h"
#include "metrics/machine.h"
#include "metrics/report.h"

/* Where a pass's metric is kept while a surface has it, by name and then by `is_gpu`. */
struct pass_cache {
	uint32_t surface;
	struct metric *metrics[2];
};

struct surface_metrics {
	struct frame_owner owner;

	/* The caller sets these. */
	const struct labelled *trace;
	const struct machine *machine;
	const struct display_output *output; /* or NULL */
	const struct report_options *options;
	struct report *report;
	uint32_t surface;          /* its index in the report, which already has it */
	struct pass_cache *passes; /* zeroed at first, and shared by all surfaces */

	struct metric *plain[16];
	ARRAY_OF(int64_t) ticks, busy_ticks; /* the second with the idle gaps taken out */
	int64_t first_begin_ns;
	uint64_t outcomes[FRAME_SUPERSEDED + 1], missed_refreshes;
};

/* After the caller's fields have been set. */
void surface_metrics_init(struct surface_metrics *metrics);
void surface_metrics_deinit(struct surface_metrics *metrics);

/* Adds the rates and totals, once the engine has finished. */
void surface_metrics_finish(struct surface_metrics *metrics);
