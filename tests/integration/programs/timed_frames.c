/*
 * Submits frames at once, and reports made-up times for them from another thread, LAG frames later.
 * Frame N is due at refresh N of a 100 Hz display, well in the future. Its GPU passes take 3 and 2
 * ms and overlap by 1. Every 50th frame is 3 refreshes late, and the two after it are dropped.
 *
 *     timed_frames FRAMES LAG
 */
#include <judder.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"

#define REFRESH_NS (10 * NS_PER_MS)
#define SPIN_NS (NS_PER_MS / 5)

static struct judder_surface *surface;
static uint64_t first_refresh_ns;

static void *
report_frame(void *number)
{
	uint64_t frame = *(uint64_t *)number;
	uint64_t due_ns = first_refresh_ns + frame * REFRESH_NS;
	uint64_t shown_ns = due_ns + (frame % 50 == 25 ? 3 * REFRESH_NS - 1 : 0);

	judder_frame_gpu(surface, frame, "graphics", "shadow", due_ns - 9 * NS_PER_MS,
			 due_ns - 6 * NS_PER_MS);
	judder_frame_gpu(surface, frame, "compute", "blur", due_ns - 7 * NS_PER_MS,
			 due_ns - 5 * NS_PER_MS);
	if (frame % 50 == 26 || frame % 50 == 27) {
		judder_frame_dropped(surface, frame);
		return NULL;
	}
	judder_frame_latched(surface, frame, shown_ns - 4 * NS_PER_MS);
	judder_frame_presented(surface, frame, shown_ns, REFRESH_NS, 0);
	return NULL;
}

static void
report_elsewhere(uint64_t frame)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, report_frame, &frame) != 0)
		abort();
	pthread_join(thread, NULL);
	judder_flush();
}

static void
spin(void)
{
	JUDDER_SCOPE_CPU("gfx", "spin");
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		continue;
}

int
main(int argc, char **argv)
{
	uint64_t n_frames = strtoull(argv[1], NULL, 10), lag = strtoull(argv[2], NULL, 10);

	surface = judder_surface_new("timed");
	first_refresh_ns = monotonic_ns() + 100 * NS_PER_S;
	for (uint64_t i = 1; i <= n_frames + lag; i++) {
		if (i <= n_frames) {
			uint64_t frame =
				judder_frame_begin(surface, first_refresh_ns + i * REFRESH_NS);

			JUDDER_BEGIN("gfx", "draw");
			spin();
			JUDDER_END("gfx");
			judder_frame_submit(surface, frame);
		}
		if (i > lag)
			report_elsewhere(i - lag);
	}
	judder_surface_free(surface);
	return 0;
}
