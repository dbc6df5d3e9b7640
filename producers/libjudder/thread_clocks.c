#include "producers/libjudder/thread_clocks.h"

#include "base/clock.h"
#include "producers/libjudder/run_queue.h"

/* Until a thread has been off its core for this long in all, its waits are not asked for again. */
#define UNREAD_WAIT_MAX_NS (100 * NS_PER_US)

static __thread struct thread_clocks last_read __attribute__((tls_model("initial-exec")));

static bool
has_left_its_core(struct thread_clocks now)
{
	struct thread_clocks since = thread_clocks_between(last_read, now);

	/* The two clocks also drift apart, in either direction. */
	return !last_read.wall_ns || since.wall_ns > since.cpu_ns + UNREAD_WAIT_MAX_NS ||
	       since.cpu_ns > since.wall_ns + UNREAD_WAIT_MAX_NS;
}

struct thread_clocks
thread_clocks_now(void)
{
	/* First, because the kernel often takes the core away as this call returns. */
	struct thread_clocks now = { .cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) };

	now.wall_ns = monotonic_ns();
	now.run_queue_ns = last_read.run_queue_ns;
	if (has_left_its_core(now)) {
		if (!run_queue_wait(&now.run_queue_ns))
			now.run_queue_ns = THREAD_TIME_UNKNOWN;
		last_read = now;
	}
	return now;
}

void
thread_clocks_forget(void)
{
	run_queue_forget();
	last_read.wall_ns = 0;
}
