/* How long the calling thread has run, and waited for a core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define THREAD_TIME_UNKNOWN UINT64_MAX

/* Totals since the thread began, or their difference. The wait may be unknown. */
struct thread_clocks {
	uint64_t wall_ns; /* as a total, CLOCK_MONOTONIC */
	uint64_t cpu_ns, run_queue_ns;
};

/* Keeps errno. */
struct thread_clocks thread_clocks_now(void);

static inline struct thread_clocks
thread_clocks_between(struct thread_clocks from, struct thread_clocks to)
{
	bool has_wait =
		to.run_queue_ns != THREAD_TIME_UNKNOWN && from.run_queue_ns <= to.run_queue_ns;

	return (struct thread_clocks){ to.wall_ns - from.wall_ns, to.cpu_ns - from.cpu_ns,
				       has_wait ? to.run_queue_ns - from.run_queue_ns
						: THREAD_TIME_UNKNOWN };
}

/* As the thread ends, or in the child of a fork, whose clocks start again. */
void thread_clocks_forget(void);
