/* The tracer's commands that draw frames. */
#include <judder.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "producers/libjudder/private.h"
#include "tests/integration/programs/tracer.h"

static struct judder_surface *surface;
static uint64_t frames_base_ns;

static void *
report_frames(void *unused)
{
	judder_frame_gpu(surface, 1, "graphics", "shadow", frames_base_ns + 100,
			 frames_base_ns + 300);
	judder_frame_gpu(surface, 1, "graphics", "light", frames_base_ns + 200,
			 frames_base_ns + 400);
	judder_frame_latched(surface, 1, frames_base_ns + 500);
	judder_frame_presented(surface, 1, frames_base_ns + NS_PER_S, 16666667,
			       JUDDER_PRESENTED_ESTIMATED);
	judder_frame_dropped(surface, 2);
	return NULL;
}

/* As many frames, each with a submit whose work is reported after the two passes in it. */
COMMAND(gpu_frames)
{
	static uint64_t flow;

	if (!surface)
		surface = judder_surface_new("map");
	for (long i = 0; i < number; i++) {
		uint64_t frame = judder_frame_begin(surface, 0), start_ns;

		flow++;
		JUDDER_BEGIN("frame.submit", "submit", JUDDER_FLOW(flow));
		JUDDER_END("frame.submit");
		judder_frame_submit(surface, frame);
		start_ns = monotonic_ns();
		judder_private_frame_gpu(surface, frame, "graphics", "light", start_ns + 4,
					 start_ns + 9, flow);
		judder_private_frame_gpu(surface, frame, "graphics", "shadow", start_ns,
					 start_ns + 4, flow);
		judder_private_frame_gpu(surface, frame, "graphics", "all", start_ns, start_ns + 10,
					 flow);
	}
	return 0;
}

/* One shown, one dropped, one cancelled and one left open. Gives the base of their stated times. */
COMMAND(frames)
{
	surface = judder_surface_new("map");
	frames_base_ns = monotonic_ns();
	judder_surface_set_output(surface, "DSI-1");
	judder_frame_begin(surface, frames_base_ns + 1000);
	judder_frame_begin(surface, 0);
	burn_cpu(2 * NS_PER_MS);
	judder_frame_submit(surface, 1);
	judder_frame_submit(surface, 2);
	judder_frame_cancel(surface, judder_frame_begin(surface, 0));
	judder_frame_begin(surface, 0);
	in_thread(report_frames, NULL);
	judder_frame_submit(NULL, judder_frame_begin(NULL, 0));
	judder_frame_dropped(surface, 0);
	judder_surface_free(surface);
	return (int64_t)(frames_base_ns + boottime_ns() - monotonic_ns());
}

COMMAND(frame_begin)
{
	surface = surface ? surface : judder_surface_new("map");
	return (int64_t)judder_frame_begin(surface, 0);
}

COMMAND(frame_submit)
{
	judder_frame_submit(surface, (uint64_t)number);
	return 0;
}

COMMAND(frame_into_swap)
{
	frame_submit(text, frame_begin(text, 0));
	JUDDER_BEGIN("frame.swap", "swap");
	return 0;
}

/* Frames of uneven length, rest and swap, from a seed. */
COMMAND(uneven_frames)
{
	unsigned seed = 1;

	for (long i = 0; i < number; i++) {
		int64_t frame = frame_begin(text, 0);

		usleep(rand_r(&seed) % 8 ? 1000 : 20000);
		frame_submit(text, frame);
		JUDDER_BEGIN("frame.swap", "swap");
		usleep(rand_r(&seed) % 8 ? 0 : 20000);
		JUDDER_END("frame.swap");
		usleep(rand_r(&seed) % 8 ? 0 : 20000);
	}
	return 0;
}
