/*
 * spans MODE COUNT [EVENTS_PER_SECOND]: makes COUNT spans, and prints the nanoseconds that they
 * took on this thread, then the CPU time of the whole process over the same stretch.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/perf/span.h"

/* Three quarters of a thread's buffer: none is lost, and the daemon is woken as it always is. */
#define BURST_SPANS 25000
#define PACE_SPANS 100

/* Aligned alike, since at under a nanosecond the place of a loop shows. */
#define LOOP static NOINLINE __attribute__((aligned(64))) void
#define BARRIER() __asm__ volatile("" ::: "memory")

LOOP
two_reads(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		uint64_t first = cpu_counter(), second = cpu_counter();

		__asm__ volatile("" ::"r"(first), "r"(second));
	}
}

LOOP
spans_on(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		SPAN();
		BARRIER();
	}
}

LOOP
spans_off(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		SPAN_THAT_IS_OFF();
		BARRIER();
	}
}

static uint64_t
in_bursts(void (*loop)(uint64_t), uint64_t count)
{
	uint64_t total_ns = 0;

	for (uint64_t done = 0; done < count; done += BURST_SPANS) {
		uint64_t start_ns = monotonic_ns();

		loop(MIN(BURST_SPANS, count - done));
		total_ns += monotonic_ns() - start_ns;
		if (loop == spans_on)
			LET_DAEMON_CATCH_UP();
	}
	return total_ns;
}

/* Never waits for the daemon. After being held up it makes good the lost time at twice the rate. */
static uint64_t
at_a_pace(uint64_t count, uint64_t events_per_second)
{
	uint64_t start_ns = monotonic_ns(), now_ns = start_ns;
	uint64_t step_ns = 2 * PACE_SPANS * NS_PER_S / events_per_second;

	for (uint64_t done = 0; done < count; done += PACE_SPANS) {
		uint64_t due_ns = MAX(start_ns + done / PACE_SPANS * step_ns, now_ns + step_ns / 2);

		while ((now_ns = monotonic_ns()) < due_ns)
			;
		spans_on(PACE_SPANS);
	}
	return monotonic_ns() - start_ns;
}

int
main(int argc, char **argv)
{
	uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 0, cpu_ns, thread_ns;

	if (count == 0)
		return EXIT_USAGE;
	/* Connecting is not what is measured. */
	spans_on(1);
	spans_off(1);
	LET_DAEMON_CATCH_UP();

	cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (strcmp(argv[1], "reads") == 0)
		thread_ns = in_bursts(two_reads, count);
	else if (strcmp(argv[1], "on") == 0)
		thread_ns = in_bursts(spans_on, count);
	else if (strcmp(argv[1], "off") == 0)
		thread_ns = in_bursts(spans_off, count);
	else if (strcmp(argv[1], "paced") == 0 && argc == 4)
		thread_ns = at_a_pace(count, strtoull(argv[3], NULL, 10));
	else
		return EXIT_USAGE;
	printf("%" PRIu64 " %" PRIu64 "\n", thread_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns);
	return 0;
}
