/* For each number on stdin, draws that many frames of four events each, and prints its pid. */
#include <judder.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Few enough to fit a thread's buffer, so that none is dropped. */
#define FRAMES_PER_FLUSH 200

int
main(void)
{
	struct judder_surface *surface = judder_surface_new("window");
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		for (long left = strtol(line, NULL, 10); left > 0; left--) {
			uint64_t frame = judder_frame_begin(surface, 0);

			JUDDER_BEGIN("gfx", "draw");
			JUDDER_END("gfx");
			judder_frame_submit(surface, frame);
			if (left % FRAMES_PER_FLUSH == 1)
				judder_flush();
		}
		printf("%d\n", getpid());
		fflush(stdout);
	}
	judder_surface_free(surface);
	return 0;
}
