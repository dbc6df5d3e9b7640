/*
 * Does what the shim and the layer do, without a GPU, as the lines on stdin say. It answers each
 * with its pid.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "producers/capture/capture.h"

#define SURFACES_MAX 256

static struct capture_surface *surfaces[SURFACES_MAX];
static int n_surfaces;

static void
draw(struct capture_surface *surface)
{
	errno = EDOM;
	capture_frame_submit(capture_frame_begin(surface));
	capture_swap_returned(API_EGL);
	if (errno != EDOM)
		abort();
}

static void
obey(const char *verb, const char *operand)
{
	int number = operand ? (int)strtol(operand, NULL, 10) : 0;

	if (strcmp(verb, "open") == 0 && n_surfaces < SURFACES_MAX) {
		surfaces[n_surfaces++] = capture_surface_new(API_EGL, operand);
	} else if (strcmp(verb, "close") == 0 && n_surfaces > 0) {
		capture_surface_close(surfaces[--n_surfaces]);
	} else if (strcmp(verb, "draw") == 0) {
		for (int i = 0; i < number * n_surfaces; i++)
			draw(surfaces[i % n_surfaces]);
	} else if (strcmp(verb, "gpu") == 0 && n_surfaces > 0) {
		capture_surface_set_gpu_source(surfaces[n_surfaces - 1],
					       frame_sources_from_ids(NULL, operand, NULL).gpu);
	} else if (strcmp(verb, "display") == 0 && n_surfaces > 0) {
		capture_surface_set_display_source(
			surfaces[n_surfaces - 1],
			frame_sources_from_ids(NULL, NULL, operand).display);
	} else if (strcmp(verb, "detach") == 0) {
		closefrom(STDERR_FILENO + 1);
		if (clearenv() != 0 || chdir("/") < 0 || (number && setuid((uid_t)number) < 0))
			abort();
	} else {
		abort();
	}
}

int
main(void)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		const char *verb = strtok(line, " \n");

		obey(verb ?: "", strtok(NULL, "\n"));
		printf("%d\n", getpid());
		fflush(stdout);
	}
	return 0;
}
