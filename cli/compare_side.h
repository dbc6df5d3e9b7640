/* OLD or NEW: a file, or a folder with a file for each run. */
#pragma once

#include "metrics/runs.h"
#include "metrics/sketch.h"

/* What should be the same in every run that is compared. */
enum run_trait {
	RUN_SOURCE,
	RUN_SURFACE,
	RUN_TIMING,
	RUN_RENDERER,
	RUN_SIZE,
	RUN_MSAA,
	RUN_BENCH_TIMING,
	N_RUN_TRAITS,
};

struct side_run {
	char *path;
	char *traits[N_RUN_TRAITS]; /* NULL if it has none */
	text_list notes;
	struct sketch sketch;
};

struct side {
	const char *label, *path;
	ARRAY_OF(struct side_run) runs;
	text_list skipped; /* "PATH: why" */
	struct runs estimates;
};

/* Reads `path`. It refuses a run that `output_path` would replace. Logs its errors. */
int side_read(struct side *side, const struct report_options *options, const char *output_path);

void side_deinit(struct side *side);

bool side_has_estimated_times(const struct side *side);
