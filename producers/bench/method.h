/* Calibration and sampling, apart from GL and the clock. See docs/reference/bench.md. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define METHOD_MAX_LOOPS 1000000
#define METHOD_LAST_TRY (UINT64_C(1) << 30)

struct gpu_time {
	uint64_t ns;       /* between the readings of a frame's fences */
	uint64_t doubt_ns; /* how long either reading may have waited for a core */
	bool is_missed;    /* both had signalled by the first reading */
};

/* What draws. Frames count from 0. Calls that can fail log why, and give a negative errno. */
struct rig {
	uint64_t (*now_ns)(struct rig *rig);
	int (*fence_before)(struct rig *rig, uint64_t frame);
	void (*draw)(struct rig *rig, uint64_t loops); /* and flushes and swaps */
	int (*fence_after)(struct rig *rig, uint64_t frame);
	/* Waits for the second fence of one of the last `lag` frames. */
	int (*await)(struct rig *rig, uint64_t frame, struct gpu_time *gpu);

	unsigned lag;
	uint64_t n_frames;
};

/* Of one loop. */
struct sample {
	double cpu_ms, gpu_ms;
	bool is_late;            /* the timer was, so `gpu_ms` means little */
	uint64_t from_ns, to_ns; /* from its frame's start until the GPU had finished it */
};

/* One frame, once the GPU has finished the one `lag` before. That wait is not in `wall_ns`. */
int method_run_frame(struct rig *rig, uint64_t loops, uint64_t *wall_ns);

/* -ERANGE, which is not logged, if no number of loops takes that long. */
int method_calibrate(struct rig *rig, uint64_t target_ns, uint64_t max_loops, uint64_t *loops);

int method_sample(struct rig *rig, uint64_t loops, struct sample *sample);
