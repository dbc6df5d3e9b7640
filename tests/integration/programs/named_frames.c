/*
 * Draws FRAMES frames in each STATE, without waiting. If they are presented, that is at made-up
 * times on a 60 Hz display, of which the first 50 are near enough to be believed. Of each ten, the
 * sixth is a refresh late and the ninth is dropped.
 *
 *     named_frames presented|submit FRAMES SURFACE STATE...
 */
#include <judder.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define REFRESH_NS (NS_PER_S / 60)

static void
present(struct judder_surface *surface, uint64_t *due_ns)
{
	uint64_t frame = judder_frame_begin(surface, *due_ns += REFRESH_NS);

	judder_frame_submit(surface, frame);
	judder_frame_gpu(surface, frame, "graphics", "draw", *due_ns - 9 * NS_PER_MS,
			 *due_ns - (frame % 2 ? 5 : 4) * NS_PER_MS);
	if (frame % 10 == 6)
		*due_ns += REFRESH_NS;
	if (frame % 10 == 9)
		judder_frame_dropped(surface, frame);
	else
		judder_frame_presented(surface, frame, *due_ns, REFRESH_NS, 0);
}

int
main(int argc, char **argv)
{
	struct judder_surface *surface = judder_surface_new(argv[3]);
	uint64_t due_ns;

	/* A busy daemon may take longer to answer than the first use waits. */
	while (!JUDDER_ENABLED("frame"))
		usleep(1000);
	due_ns = monotonic_ns();
	for (int state = 4; state < argc; state++) {
		judder_set_state(argv[state]);
		for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
			if (strcmp(argv[1], "presented") == 0)
				present(surface, &due_ns);
			else
				judder_frame_submit(surface, judder_frame_begin(surface, 0));
		}
	}
	judder_surface_free(surface);
	return EXIT_SUCCESS;
}
