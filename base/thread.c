#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#define WORKER_NICENESS 5

int
thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
	int saved_errno = errno, r;
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	r = pthread_create(thread, NULL, run, data);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = saved_errno;
	return -r;
}

void
thread_step_back(const char *name)
{
	pthread_setname_np(pthread_self(), name);
	/* On Linux these are about the calling thread. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WORKER_NICENESS);
}
