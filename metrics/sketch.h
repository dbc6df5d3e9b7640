/* The little that is kept of a run, to draw it beside others: its first surface in outline. */
#pragma once

#include "metrics/cause.h"
#include "metrics/report.h"

#define SKETCH_POINTS 101

struct sketch {
	/* The frame time at each sketch_share(), for as far as the run has frames to tell. */
	double frame_times[SKETCH_POINTS];
	size_t n_frame_times;
	bool has_causes;
	uint64_t n_missed[N_CAUSES];
};

/* From 0 to 0.9999, with as many points for each further nine. */
double sketch_share(size_t point);

/* 0 or -ENOMEM. */
int sketch_of(const struct report *report, struct sketch *out);
