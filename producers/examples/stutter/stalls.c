#include "producers/examples/stutter/stalls.h"

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define N_RIVALS 4

struct job {
	uint64_t until_ns;
	int core;
};

/* Pipes to the helpers. */
static int rivals[N_RIVALS], stopper;
static pid_t compositor_pid;

void
spin_for(uint64_t ns)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		continue;
}

void
sleep_for(uint64_t ns)
{
	const struct timespec length = timespec_from_ns(ns);

	nanosleep(&length, NULL);
}

static uint64_t
time_left(struct job job)
{
	uint64_t now_ns = monotonic_ns();

	return job.until_ns > now_ns ? job.until_ns - now_ns : 0;
}

static void
pin_thread(int core)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	CPU_SET((size_t)core, &cores);
	if (sched_setaffinity(0, sizeof(cores), &cores) < 0)
		err(EXIT_FAILURE, "cannot move to core %d", core);
}

static void
take_core(struct job job)
{
	pin_thread(job.core);
	while (time_left(job) > 0)
		continue;
}

/* No signal that can be held off may leave the compositor stopped. */
static void
hold_compositor(struct job job)
{
	sigset_t all, usual;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &usual);
	kill(compositor_pid, SIGSTOP);
	sleep_for(time_left(job));
	kill(compositor_pid, SIGCONT);
	sigprocmask(SIG_SETMASK, &usual, NULL);
}

/* A process that does each job written to the pipe that this returns, until that is closed. */
static int
start_helper(void (*work)(struct job))
{
	struct job job;
	int ends[2];
	pid_t pid;

	if (pipe(ends) < 0 || (pid = fork()) < 0)
		err(EXIT_FAILURE, "cannot start a process");
	if (pid > 0) {
		close(ends[0]);
		return ends[1];
	}
	close(ends[1]);
	while (read(ends[0], &job, sizeof(job)) == sizeof(job))
		work(job);
	_exit(EXIT_SUCCESS);
}

static void
send_job(int helper, struct job job)
{
	if (write(helper, &job, sizeof(job)) < 0)
		err(EXIT_FAILURE, "a helping process is gone");
}

void
stalls_init(pid_t compositor)
{
	compositor_pid = compositor;
	if (compositor && kill(compositor, 0) < 0)
		err(EXIT_FAILURE, "cannot signal the compositor, process %d", compositor);
	if (compositor)
		stopper = start_helper(hold_compositor);
	for (int i = 0; i < N_RIVALS; i++)
		rivals[i] = start_helper(take_core);
}

/* Only this thread is pinned, so a software renderer's threads still find a core. */
void
lose_core_for(uint64_t ns)
{
	const struct job job = { monotonic_ns() + ns, sched_getcpu() };
	cpu_set_t usual_cores;

	sched_getaffinity(0, sizeof(usual_cores), &usual_cores);
	pin_thread(job.core);
	for (int i = 0; i < N_RIVALS; i++)
		send_job(rivals[i], job);
	while (time_left(job) > 0)
		sched_yield();
	sched_setaffinity(0, sizeof(usual_cores), &usual_cores);
}

void
stop_compositor_for(uint64_t ns)
{
	send_job(stopper, (struct job){ .until_ns = monotonic_ns() + ns });
}
