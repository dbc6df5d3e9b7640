/* Background threads. */
#pragma once

#include <pthread.h>

/* It takes none of the process's signals. 0 or a negative errno; keeps errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *data);

/* Names the calling thread, and puts it below apps: its work must not make them stutter. */
void thread_step_back(const char *name);

static inline void
unlockp(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the scope. */
#define LOCKED(mutex)                                                              \
	pthread_mutex_t *const locked_ __attribute__((cleanup(unlockp), unused)) = \
		(pthread_mutex_lock(mutex), (mutex))
