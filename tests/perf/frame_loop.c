#include "tests/perf/frame_loop.h"

#include <judder.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tests/perf/turns.h"

#define WORK_BYTES (4 << 20)
#define LINE_BYTES 64
/* Longer than the gap up to which judder does without thread statistics at a frame's begin. */
#define WORK_NS (120 * NS_PER_US)

static void
work(void)
{
	static volatile unsigned char memory[WORK_BYTES];
	uint64_t until_ns = monotonic_ns() + WORK_NS;

	do
		for (size_t i = 0; i < sizeof(memory); i += LINE_BYTES)
			memory[i]++;
	while (monotonic_ns() < until_ns);
}

static uint64_t
time_frames(void (*draw)(void), unsigned n_frames)
{
	uint64_t start_ns = monotonic_ns();

	while (n_frames--)
		draw();
	return monotonic_ns() - start_ns;
}

void
frame_loop(void (*draw)(void))
{
	bool is_cold = getenv("BENCH_COLD");

	for (unsigned n_frames; (n_frames = turn_wait());) {
		uint64_t timed_ns = 0;

		/* This takes the cost of having waited for the turn. */
		draw();
		if (!is_cold)
			timed_ns = time_frames(draw, n_frames);
		while (is_cold && n_frames--) {
			work();
			timed_ns += time_frames(draw, 1);
		}
		/* So that no event is dropped, which would be cheap. */
		judder_flush();
		turn_end(timed_ns);
	}
}
