/* One side of a comparison: of each run's report, only the estimates are kept. */
#pragma once

#include "metrics/change.h"
#include "metrics/report.h"

enum statistic {
	STATISTIC_AVG,
	STATISTIC_MEDIAN,
	STATISTIC_P95,
	STATISTIC_P99,
	STATISTIC_MIN,
	STATISTIC_MAX,
	STATISTIC_STDDEV,
	STATISTIC_COUNT,
	N_STATISTICS,
};

/* A top-level metric in one run. */
struct run_metric {
	struct estimate statistics[N_STATISTICS];
	struct profile profiles[STATISTIC_STDDEV]; /* the others have none */
	double n_frames; /* for a count that grows with the run's length, that length; or else 0 */
};

struct runs_metric {
	enum metric_unit unit;
	bool is_total; /* a rate or a count: one value a run, under STATISTIC_AVG */
	ARRAY_OF(struct run_metric) runs; /* those that have it: at least one */
	UT_hash_handle hh;
	char name[];
};

/* Start from zero, but for `wanted`. */
struct runs {
	unsigned wanted; /* a bit for each statistic to estimate */
	struct runs_metric *metrics;
};

int runs_add(struct runs *runs, const struct report *report);
void runs_deinit(struct runs *runs);

const struct runs_metric *runs_find(const struct runs *runs, const char *name, size_t length);

/*
 * Of a wanted statistic. Counts of missed frames are scaled to the mean length of the old runs,
 * and `is_scaled` is set if some run's length is far from that. 0 or -ENOMEM.
 */
int runs_compare(const struct runs_metric *before, const struct runs_metric *after,
		 enum statistic statistic, struct change *out, bool *is_scaled);

/* 1 if more is worse, -1 if less is, and 0 if that depends. */
int runs_worse_sign(const struct runs_metric *metric, enum statistic statistic);

/* As in a report's JSON. */
const char *statistic_name(enum statistic statistic);
