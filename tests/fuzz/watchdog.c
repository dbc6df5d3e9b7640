/*
 * libFuzzer's limits are in wall time. On a busy machine they cut a run short, and take a good
 * input for a slow one. So they are switched off, and this thread keeps the limits in CPU time.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

#define INPUT_CPU_SECONDS 10
/* For an input that waits for ever. Time spent stopped is one tick, however long it is. */
#define INPUT_TICKS 600

static pthread_t fuzzing_thread;
static atomic_ulong n_inputs;

/* Linked with --wrap. */
int __real_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static double
cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void *
watch(void *unused)
{
	const char *asked = getenv("FUZZ_SECONDS");
	double run_seconds = asked ? strtod(asked, NULL) : 0, input_start = 0;
	unsigned long input = 0;

	for (unsigned ticks = 0;; ticks++) {
		double now = cpu_seconds();

		if (input != n_inputs) {
			input = n_inputs;
			input_start = now;
			ticks = 0;
		}
		if (now - input_start > INPUT_CPU_SECONDS || ticks > INPUT_TICKS) {
			fprintf(stderr, "this input has had %.0f s of CPU, and has not ended\n",
				now - input_start);
			/* libFuzzer shows where that thread is, and saves the input. */
			pthread_kill(fuzzing_thread, SIGABRT);
			return NULL;
		}
		if (run_seconds > 0 && now >= run_seconds) {
			fprintf(stderr, "stat::cpu_seconds: %.0f\n", now);
			/* It ends the run after this input. SIGUSR1 is a trigger to the daemon. */
			pthread_kill(fuzzing_thread, SIGUSR2);
			run_seconds = 0;
		}
		sleep(1);
	}
}

int
__wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (n_inputs++ == 0) {
		sigset_t all, before;
		pthread_t watchdog;

		fuzzing_thread = pthread_self();
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		REQUIRE(pthread_create(&watchdog, NULL, watch, NULL) == 0);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
		pthread_detach(watchdog);
	}
	return __real_LLVMFuzzerTestOneInput(data, size);
}
