/* What is usual for a surface: the stages of its last frames that were not missed. */
#pragma once

#include "metrics/frame_stages.h"
#include "metrics/recent.h"

/* Start from zero. */
struct baseline {
	struct frame_stages frames[RECENT_COUNT];
	uint64_t n_added;

	/* These follow from the frames, after baseline_update(). */
	int64_t usual_ns[N_STAGES];
	int64_t shortest_display_ns;
	bool is_up_to_date;
};

void baseline_deinit(struct baseline *baseline);
/* Takes over the passes. */
void baseline_add(struct baseline *baseline, const struct frame_stages *stages);
void baseline_update(struct baseline *baseline);

/* NULL while it is empty. */
const struct frame_stages *baseline_newest(const struct baseline *baseline);

/* How far a stage is above its usual, which is 0 if unknown. 0 if it is unknown itself. */
int64_t baseline_excess(const struct baseline *baseline, const struct frame_stages *stages,
			enum stage stage);

enum pass_measure {
	PASS_CPU_TIME,
	PASS_LENGTH,
	PASS_GPU_TIME,
};

struct grown_pass {
	uint32_t name;
	int64_t ns, usual_ns; /* unknown if there is none */
};

/* The innermost pass that grew by half of `excess_ns` or more. */
struct grown_pass baseline_grown_pass(const struct baseline *baseline,
				      const struct frame_stages *stages, enum pass_measure measure,
				      int64_t excess_ns);
