/* Where a frame's time went, from the submit before it to the screen. */
#pragma once

#include "metrics/cause.h"
#include "metrics/frame.h"

enum stage {
	/* The render thread, before the frame, in it, and in its swap. */
	STAGE_PRIOR_CPU,
	STAGE_PRIOR_RUN_QUEUE,
	STAGE_ASLEEP_BEFORE,
	STAGE_SWAP_WAIT, /* asleep in the swap before it, or in the driver */
	STAGE_CPU,
	STAGE_RUN_QUEUE,
	STAGE_BLOCKED,
	STAGE_SWAP_CPU,
	STAGE_SWAP_RUN_QUEUE,

	STAGE_GPU_WAIT, /* from its submit until the GPU finished it */
	STAGE_DISPLAY,  /* from there to the screen */

	/* These lie beside the others. */
	STAGE_GPU_TIME,
	STAGE_GPU_ALONGSIDE, /* the GPU had this surface's work, before this submit */
	STAGE_DRIVER_CPU,    /* running in the swap before it, or in a call that waits */
	STAGE_HEAD_START,    /* from its begin to its target */
	N_STAGES,
};

struct frame_stages {
	uint64_t number; /* 0 if there is no frame */
	int64_t ns[N_STAGES];
	/* What keeps STAGE_BLOCKED and STAGE_ASLEEP_BEFORE from being plain sleep. */
	enum lack blocked_lacks, before_lacks;
	bool has_swap_before;

	int64_t from_ns, submit_ns, swap_end_ns, ready_ns, tick_ns;
	int64_t gpu_start_ns, gpu_end_ns;
	int64_t gpu_busy_until_ns; /* with this and all earlier frames */
	int64_t rest_ns;
	frame_passes passes;
};

/* `next` may be NULL. Takes over the frame's passes. */
void frame_stages_measure(struct frame_stages *stages, const struct frame *frame,
			  const struct frame_stages *previous, const struct frame *next);
