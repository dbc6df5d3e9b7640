/*
 * busy_app spans|frames|late FRAMES SURFACES makes a long recording in a short time, by doing no
 * work between its calls. `spans` has 100 nested spans a frame, on two threads. `frames` has none,
 * and reports all that can become of a frame. `late` does too, and misses every target.
 */
#include <judder.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/perf/layers.h"

#define REFRESH_NS (NS_PER_S / 60)
#define LAYERS_PER_THREAD 10
#define FRAMES_PER_FLUSH 50 /* so that no buffer fills */

static long n_frames;

static void *
run_worker(void *unused)
{
	for (long i = 0; i < n_frames; i++) {
		draw_layers(LAYERS_PER_THREAD);
		if (i % FRAMES_PER_FLUSH == 0)
			judder_flush();
	}
	return NULL;
}

static void
draw_frame(struct judder_surface *surface, bool has_spans, bool is_late)
{
	uint64_t target_ns = is_late ? monotonic_ns() - REFRESH_NS : monotonic_ns() + REFRESH_NS;
	uint64_t frame = judder_frame_begin(surface, target_ns), submit_ns;

	if (has_spans)
		draw_layers(LAYERS_PER_THREAD);
	judder_frame_submit(surface, frame);
	submit_ns = monotonic_ns();
	judder_frame_gpu(surface, frame, "graphics", "shadows", submit_ns, submit_ns + 100);
	judder_frame_gpu(surface, frame, "graphics", "scene", submit_ns + 100, submit_ns + 300);
	judder_frame_latched(surface, frame, submit_ns + 400);
	judder_frame_presented(surface, frame, submit_ns + 1000, REFRESH_NS, 0);
}

int
main(int argc, char **argv)
{
	static struct judder_surface *surfaces[10000];
	long n_surfaces = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	bool has_spans;
	pthread_t worker;
	char name[32];

	if (n_surfaces < 1 || n_surfaces > (long)ARRAY_SIZE(surfaces))
		return EXIT_USAGE;
	n_frames = strtol(argv[2], NULL, 10);
	has_spans = strcmp(argv[1], "spans") == 0;
	for (long i = 0; i < n_surfaces; i++) {
		snprintf(name, sizeof(name), "window %ld", i);
		surfaces[i] = judder_surface_new(name);
	}
	if (has_spans && pthread_create(&worker, NULL, run_worker, NULL) != 0)
		return EXIT_FAILURE;
	for (long i = 0; i < n_frames; i++) {
		draw_frame(surfaces[i % n_surfaces], has_spans, strcmp(argv[1], "late") == 0);
		if (i % FRAMES_PER_FLUSH == 0)
			judder_flush();
	}
	if (has_spans)
		pthread_join(worker, NULL);
	return judder_flush() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
