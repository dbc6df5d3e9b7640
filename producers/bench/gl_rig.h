/* The method's rig, on the current GL context. */
#pragma once

#include <pthread.h>

#include "producers/bench/display.h"
#include "producers/bench/method.h"
#include "producers/bench/target.h"
#include "producers/bench/workload.h"

struct fence_reading {
	uint64_t at_ns;   /* 0 if the wait failed */
	uint64_t late_ns; /* at most, for lack of a core */
	bool is_behind;   /* the next fence had signalled too */
};

struct gl_rig {
	struct rig rig;
	const struct target *target;
	const struct workload *workload;
	_Atomic uint64_t *progress; /* rises with each frame */

	struct fence_timer *timer; /* NULL: each frame is finished instead */
	pthread_mutex_t lock;
	pthread_cond_t has_news;
	uint64_t n_fences_passed;
	struct fence_reading readings[2 * (MAX_LAG + 1)]; /* by fence */

	/* The timer's thread's own. */
	uint64_t queued_ns, carried_ns;
};

/* After the caller has set the target, workload and progress. Logs its error. */
int gl_rig_init(struct gl_rig *rig, const struct display *display,
		const struct run_settings *settings);
void gl_rig_deinit(struct gl_rig *rig);
