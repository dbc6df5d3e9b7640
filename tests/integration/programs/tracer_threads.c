/* The tracer's commands in which threads come and go. */
#include <judder.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/integration/programs/tracer.h"

COMMAND(rename_thread)
{
	return prctl(PR_SET_NAME, text);
}

static void *
work(void *barrier)
{
	char name[16];

	snprintf(name, sizeof(name), "worker %d", gettid());
	JUDDER_INSTANT("gfx", "started");
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(barrier);
	write_spans(250);
	return NULL;
}

/* All alive at once; each writes 1001 events. */
COMMAND(threads)
{
	pthread_t *ids = calloc((size_t)number, sizeof(*ids));
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, (unsigned)number);
	for (long i = 0; i < number; i++)
		if (pthread_create(&ids[i], NULL, work, &barrier) != 0)
			abort();
	for (long i = 0; i < number; i++)
		pthread_join(ids[i], NULL);
	pthread_barrier_destroy(&barrier);
	free(ids);
	return 0;
}

static void *
last(void *barrier)
{
	JUDDER_INSTANT("gfx", "lasting");
	prctl(PR_SET_NAME, "lasting");
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

/* It writes one event, then takes the name "lasting", and stays. */
COMMAND(lasting_thread)
{
	static pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	if (pthread_create(&thread, NULL, last, &barrier) != 0)
		abort();
	pthread_barrier_wait(&barrier);
	return 0;
}

static void
trace_in_destructor(void *unused)
{
	JUDDER_INSTANT("gfx", "destructor");
}

static void *
short_life(void *key)
{
	JUDDER_INSTANT("gfx", "short life");
	pthread_setspecific(*(pthread_key_t *)key, key);
	return NULL;
}

COMMAND(short_threads)
{
	pthread_key_t key;

	pthread_key_create(&key, trace_in_destructor);
	for (long i = 0; i < number; i++)
		in_thread(short_life, &key);
	return pthread_key_delete(key);
}

static void *
one_event(void *unused)
{
	JUDDER_INSTANT("gfx", "one");
	return NULL;
}

static void *
spawn_short_threads(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		in_thread(one_event, NULL);
	return NULL;
}

/* Four times `number` threads of one event each, while no thread that lasts has traced. */
COMMAND(churn)
{
	pthread_t ids[4];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (pthread_create(&ids[i], NULL, spawn_short_threads, &number) != 0)
			abort();
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_join(ids[i], NULL);
	return 0;
}

static _Atomic int keeps_lock_busy;

static void *
keep_lock_busy(void *unused)
{
	while (keeps_lock_busy)
		judder_set_state("busy");
	return NULL;
}

/* Forks while another thread is often inside the library. Each child writes one event. */
COMMAND(fork_often)
{
	pthread_t thread;
	int failures = 0, status = 0;

	keeps_lock_busy = 1;
	if (pthread_create(&thread, NULL, keep_lock_busy, NULL) != 0)
		abort();
	for (long i = 0; i < number; i++) {
		pid_t child = fork();

		if (child == 0)
			_exit(one_event(NULL) != NULL);
		failures += waitpid(child, &status, 0) != child || status != 0;
	}
	keeps_lock_busy = 0;
	pthread_join(thread, NULL);
	return failures;
}
