/* Background threads. */
#pragma once

#include <pthread.h>

/* It takes none of the process's signals. 0 or a negative errno; keeps errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *data);
