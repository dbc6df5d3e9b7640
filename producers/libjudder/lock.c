#include "producers/libjudder/lock.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static struct holder {
	int saved_errno;
	int cancel_state;
} holder;

static void
become_holder(void)
{
	holder.saved_errno = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holder.cancel_state);
}

void
library_lock(void)
{
	pthread_mutex_lock(&mutex);
	become_holder();
}

bool
library_try_lock(void)
{
	if (pthread_mutex_trylock(&mutex) != 0)
		return false;
	become_holder();
	return true;
}

void
library_unlock(void)
{
	struct holder leaving = holder;

	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(leaving.cancel_state, NULL);
	errno = leaving.saved_errno;
}

bool
library_wait(uint64_t deadline_ns)
{
	struct timespec deadline = timespec_from_ns(deadline_ns);
	struct holder waiting = holder;
	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): the caller loops */
	int r = pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &deadline);

	holder = waiting;
	return r == 0;
}

void
library_wake_all(void)
{
	pthread_cond_broadcast(&condition);
}

bool
library_reset_lock(void)
{
	bool was_held = pthread_mutex_trylock(&mutex) != 0;

	if (!was_held)
		pthread_mutex_unlock(&mutex);
	pthread_mutex_init(&mutex, NULL);
	pthread_cond_init(&condition, NULL);
	return was_held;
}
