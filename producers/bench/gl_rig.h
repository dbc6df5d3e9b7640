/* The method's rig, on the current GL context. */
#pragma once

#include <pthread.h>

#include "producers/bench/display.h"
#include "producers/bench/method.h"
#include "producers/bench/target.h"
#include "producers/bench/workload.h"

struct gl_rig {
	struct rig rig;
	const struct target *target;
	const struct workload *workload;
	_Atomic uint64_t *progress; /* rises with each frame */

	struct fence_timer *timer; /* NULL: each frame is finished instead */
	pthread_mutex_t lock;
	pthread_cond_t has_news;
	uint64_t n_fences_passed;
	uint64_t passed_ns[2 * (MAX_LAG + 1)]; /* by fence; 0 if its wait failed */
};

/* After the caller has set the target, workload and progress. Logs its error. */
int gl_rig_init(struct gl_rig *rig, const struct display *display,
		const struct run_settings *settings);
void gl_rig_deinit(struct gl_rig *rig);
