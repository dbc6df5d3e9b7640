/*
 * An app with many surfaces, which does what each line of its input says and answers with 0.
 * Surfaces are numbered from 0, and their display refreshes at 100 Hz.
 *
 *     surface NAME
 *     frames SURFACE COUNT EVERY  presents frames at made-up times; each EVERY-th is late by
 *                                 some refreshes, and the one after it is dropped
 *     submits SURFACE COUNT       submits frames, and says nothing of their display
 *     begin SURFACE               begins a frame, and leaves it at that
 */
#include <judder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define SURFACES_MAX 16
#define REFRESH_NS (10 * NS_PER_MS)
#define LATEST_REFRESHES 4
/* judderd ignores times that are over a second ahead, so a longer lot starts in the past. */
#define FRAMES_AHEAD 60
/* Few enough to fit a thread's buffer, so that none is dropped. */
#define FRAMES_PER_FLUSH 100

static void
present_frames(struct judder_surface *surface, uint64_t count, uint64_t every)
{
	uint64_t shown_ns = monotonic_ns() - (count - MIN(count, FRAMES_AHEAD)) * 2 * REFRESH_NS;

	for (uint64_t i = 1; i <= count; i++) {
		uint64_t target_ns = shown_ns + REFRESH_NS;
		uint64_t frame = judder_frame_begin(surface, target_ns);

		judder_frame_submit(surface, frame);
		if (i > every && i % every == 1) {
			judder_frame_dropped(surface, frame);
		} else {
			/* No two frame times are equal, so that only one of them is the p99. */
			shown_ns = target_ns + i * 7919 % 100003;
			if (i % every == 0)
				shown_ns += (1 + i / every % LATEST_REFRESHES) * REFRESH_NS;
			judder_frame_presented(surface, frame, shown_ns, REFRESH_NS, 0);
		}
		if (i % FRAMES_PER_FLUSH == 0)
			judder_flush();
	}
}

/* At a rate that loses no event, and that leaves `top` an exact p99. */
static void
submit_frames(struct judder_surface *surface, uint64_t count)
{
	while (count-- > 0) {
		judder_frame_submit(surface, judder_frame_begin(surface, 0));
		usleep(1000);
	}
}

static void
obey(const char *command, char *rest)
{
	static struct judder_surface *surfaces[SURFACES_MAX];
	static size_t n_surfaces;
	struct judder_surface *surface;
	uint64_t count;

	if (strcmp(command, "surface") == 0) {
		surfaces[n_surfaces++ % SURFACES_MAX] = judder_surface_new(strsep(&rest, "\n"));
		return;
	}
	surface = surfaces[strtoull(rest, &rest, 10) % SURFACES_MAX];
	count = strtoull(rest, &rest, 10);
	if (strcmp(command, "frames") == 0)
		present_frames(surface, count, strtoull(rest, NULL, 10) ?: UINT64_MAX);
	else if (strcmp(command, "begin") == 0)
		judder_frame_begin(surface, 0);
	else
		submit_frames(surface, count);
}

int
main(void)
{
	char line[512];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *command = strsep(&rest, " ");

		obey(command, rest);
		judder_flush();
		puts("0");
		fflush(stdout);
	}
	return 0;
}
