/* The tracer's commands for spans and flows that cross threads. */
#include <judder.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/integration/programs/tracer.h"

static void *
finish_elsewhere(void *unused)
{
	JUDDER_SCOPE("gfx", "consume", JUDDER_FLOW_END(7));

	JUDDER_ASYNC_END("io", "load", 1, JUDDER_INT("bytes", 10));
	return NULL;
}

COMMAND(across_threads)
{
	JUDDER_INSTANT("gfx", "produce", JUDDER_FLOW(7));
	JUDDER_ASYNC_BEGIN("io", "load", 1, JUDDER_STR("file", "a"));
	JUDDER_ASYNC_BEGIN("io", "load", 2, JUDDER_STR("file", "b"));
	JUDDER_ASYNC_BEGIN("io", "load", 3, JUDDER_STR("file", "never"));
	in_thread(finish_elsewhere, NULL);
	JUDDER_ASYNC_END("io", "load", 2);
	JUDDER_ASYNC_END("io", "load", 4);
	return 0;
}

static void *
hand_over(void *turn)
{
	JUDDER_ASYNC_END("io", "relay", 1, JUDDER_INT("ended", *(long *)turn));
	JUDDER_ASYNC_BEGIN("io", "relay", 1, JUDDER_INT("begun", ++*(long *)turn));
	return NULL;
}

/* Spans of one id, each begun on one thread and ended on another. */
COMMAND(relay)
{
	for (long turn = 0; turn < number; turn++) {
		JUDDER_ASYNC_BEGIN("io", "relay", 1, JUDDER_INT("begun", turn));
		in_thread(hand_over, &turn);
		JUDDER_ASYNC_END("io", "relay", 1, JUDDER_INT("ended", turn));
	}
	return 0;
}

static void *
end_job(void *id)
{
	JUDDER_ASYNC_END("io", "job", *(long *)id);
	return NULL;
}

COMMAND(job_begin)
{
	JUDDER_ASYNC_BEGIN("io", "job", number);
	return 0;
}

COMMAND(job_end)
{
	end_job(&number);
	return 0;
}

COMMAND(job_end_on_new_thread)
{
	in_thread(end_job, &number);
	return 0;
}

static pthread_barrier_t hand_off;

static void *
begin_jobs(void *count)
{
	for (long id = 0; id < *(long *)count; id++) {
		job_begin("", id);
		if (id % 100 == 99) {
			pthread_barrier_wait(&hand_off);
			pthread_barrier_wait(&hand_off);
		}
	}
	return NULL;
}

/* A second thread begins them, a hundred at a time, and this one ends them. */
COMMAND(pipeline)
{
	pthread_t thread;

	pthread_barrier_init(&hand_off, NULL, 2);
	if (pthread_create(&thread, NULL, begin_jobs, &number) != 0)
		abort();
	for (long id = 0; id < number; id++) {
		if (id % 100 == 0)
			pthread_barrier_wait(&hand_off);
		end_job(&id);
		if (id % 100 == 99)
			pthread_barrier_wait(&hand_off);
	}
	return pthread_join(thread, NULL);
}

COMMAND(never_ended)
{
	for (long i = 0; i < number; i++) {
		JUDDER_ASYNC_BEGIN("io", "leak", i);
		if (i % 5000 == 0)
			judder_flush();
	}
	return 0;
}

COMMAND(either_arg)
{
	JUDDER_INSTANT("gfx", "either",
		       number ? JUDDER_STR("error", "boom") : JUDDER_INT("bytes", 5));
	return 0;
}
