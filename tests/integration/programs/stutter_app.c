/*
 * An app on a 60 Hz display, which does what each line of its input says and answers with a number.
 *
 *     frame REST_MS WORK_MS  rests, then shows a frame; gives the time at which it said so
 *     steady FRAMES          shows frames of 100 spans each, at 60 a second
 *     staged FRAMES CPU_MS ASLEEP_MS GPU_MS DISPLAY_MS
 *                            shows frames that spend so long on each; gives the last one's number
 *     triggers COUNT         fires "storm" once a millisecond; gives the time of the first
 *     marks COUNT            the same, with instants that fire nothing
 *     longest_flush MS       flushes each millisecond for that long; gives the longest wait in ns
 */
#include <judder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define REFRESH_NS (NS_PER_S / 60)

static struct judder_surface *surface;

static void
sleep_until(uint64_t at_ns)
{
	struct timespec at = timespec_from_ns(at_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
}

static uint64_t
show_frame(uint64_t until_ns, int n_spans)
{
	uint64_t frame, now_ns;

	surface = surface ?: judder_surface_new("panel");
	frame = judder_frame_begin(surface, 0);
	for (int i = 0; i < n_spans; i++) {
		JUDDER_SCOPE("gfx", "draw");
	}
	sleep_until(until_ns);
	judder_frame_submit(surface, frame);
	now_ns = monotonic_ns();
	judder_frame_presented(surface, frame, now_ns, REFRESH_NS, 0);
	return now_ns;
}

static uint64_t
show_staged_frame(uint64_t cpu_ns, uint64_t asleep_ns, uint64_t gpu_ns, uint64_t display_ns)
{
	uint64_t frame, submit_ns;

	surface = surface ?: judder_surface_new("panel");
	frame = judder_frame_begin(surface, 0);
	cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < cpu_ns)
		continue;
	sleep_until(monotonic_ns() + asleep_ns);
	judder_frame_submit(surface, frame);
	submit_ns = monotonic_ns();
	sleep_until(submit_ns + gpu_ns + display_ns);
	judder_frame_gpu(surface, frame, "graphics", "sky", submit_ns, submit_ns + NS_PER_MS);
	judder_frame_gpu(surface, frame, "graphics", "shadows", submit_ns + NS_PER_MS,
			 submit_ns + gpu_ns);
	judder_frame_presented(surface, frame, submit_ns + gpu_ns + display_ns, REFRESH_NS, 0);
	return frame;
}

static uint64_t
longest_flush(uint64_t until_ns)
{
	uint64_t longest_ns = 0;

	for (uint64_t start_ns; (start_ns = monotonic_ns()) < until_ns;) {
		uint64_t took_ns;

		if (judder_flush() < 0)
			abort();
		took_ns = monotonic_ns() - start_ns;
		longest_ns = MAX(longest_ns, took_ns);
		sleep_until(start_ns + NS_PER_MS);
	}
	return longest_ns;
}

static uint64_t
obey(const char *command, const uint64_t *numbers)
{
	uint64_t start_ns = monotonic_ns(), first = numbers[0], second = numbers[1], frame = 0;

	for (uint64_t i = 0; strcmp(command, "staged") == 0 && i < first; i++)
		frame = show_staged_frame(numbers[1] * NS_PER_MS, numbers[2] * NS_PER_MS,
					  numbers[3] * NS_PER_MS, numbers[4] * NS_PER_MS);
	if (frame)
		return frame;
	if (strcmp(command, "longest_flush") == 0)
		return longest_flush(start_ns + first * NS_PER_MS);
	if (strcmp(command, "frame") == 0) {
		sleep_until(start_ns + first * NS_PER_MS);
		return show_frame(monotonic_ns() + second * NS_PER_MS, 0);
	}
	for (uint64_t i = 0; i < first; i++) {
		if (strcmp(command, "steady") == 0) {
			show_frame(start_ns + (i + 1) * REFRESH_NS, 100);
			continue;
		}
		sleep_until(start_ns + i * NS_PER_MS);
		if (strcmp(command, "triggers") == 0)
			judder_trigger("storm");
		else if (strcmp(command, "marks") == 0)
			JUDDER_INSTANT_DYNAMIC("gfx", "storm");
		else
			abort();
	}
	return start_ns;
}

int
main(void)
{
	char line[128];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *command = strsep(&rest, " ");
		uint64_t numbers[5];

		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			numbers[i] = strtoull(rest, &rest, 10);
		printf("%llu\n", (unsigned long long)obey(command, numbers));
		fflush(stdout);
	}
	return 0;
}
