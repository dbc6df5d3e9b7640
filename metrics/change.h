/* The difference between two sets of runs, and whether it passes a threshold. */
#pragma once

#include <stdbool.h>

#include "metrics/profile.h"

/* One statistic, in each of at least one run. */
struct run_estimates {
	const struct estimate *runs;
	size_t count;
	const struct profile *profiles; /* as many, or NULL */
};

/* The least and the most that any run of a side has in each part. */
struct envelope {
	size_t n_values; /* of the shortest run; 0 if one has no profile */
	double low[PROFILE_PARTS], high[PROFILE_PARTS];
};

struct change {
	double old_value, new_value; /* the means of the runs */
	struct estimate difference;  /* new - old */
	struct estimate percent;     /* the same, of the old value; NAN if that is 0 */
	bool is_replicated;          /* the interval includes the variation between runs */
	struct envelope old_parts, new_parts;
};

enum change_evidence {
	EVIDENCE_WITHIN, /* the measured change is not past the threshold */
	EVIDENCE_WEAK,   /* it is, but that may be chance */
	EVIDENCE_PAST,
	EVIDENCE_THROUGHOUT, /* the interval is too wide, but the change is in nearly every part
			      */
};

struct change change_between(struct run_estimates old_runs, struct run_estimates new_runs);

/* Whether there is a rise (`sign` 1) or a fall (-1) of more than `size`, which is not negative. */
enum change_evidence change_exceeds(const struct change *change, int sign, double size);

/* From 0, any change is past any percentage. */
enum change_evidence change_exceeds_percent(const struct change *change, int sign, double percent);
