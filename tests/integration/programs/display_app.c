/*
 * display_app [NODE] does what each line of its input says, and answers with the CLOCK_BOOTTIME at
 * which it started and finished. CRTCs and connectors are given by index.
 *
 *   light CRTC HZ CONNECTORS   a mode of that rate, on the connectors of that bit mask
 *   blank CONNECTOR 0|1
 *   vary CRTC 0|1              variable refresh
 *   flip CRTC BUFFERS COUNT    page flips, of which judder is not told; COUNT -1: until the next
 * line draw COUNT MS REST_MS      frames that judder is told of, and that no card sees; the same
 */
#include <fcntl.h>
#include <judder.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/integration/programs/require.h"

#define SIDE 64
#define TOTAL 100

static int card;
static drmModeRes *resources;
static uint32_t framebuffers[3];

static void
open_card(const char *node)
{
	card = open(node, O_RDWR);
	resources = drmModeGetResources(card);
	REQUIRE(resources);
	for (size_t i = 0; i < ARRAY_SIZE(framebuffers); i++) {
		struct drm_mode_create_dumb buffer = { .width = SIDE, .height = SIDE, .bpp = 32 };

		REQUIRE(drmIoctl(card, DRM_IOCTL_MODE_CREATE_DUMB, &buffer) == 0);
		REQUIRE(drmModeAddFB(card, SIDE, SIDE, 24, 32, buffer.pitch, buffer.handle,
				     &framebuffers[i]) == 0);
	}
}

static void
light(const long *args)
{
	drmModeModeInfo mode = { .clock = (uint32_t)args[1] * TOTAL * TOTAL / 1000 };
	uint32_t connectors[8];
	int count = 0;

	mode.hdisplay = mode.hsync_start = mode.vdisplay = mode.vsync_start = SIDE;
	mode.hsync_end = mode.htotal = mode.vsync_end = mode.vtotal = TOTAL;
	for (int i = 0; i < resources->count_connectors; i++) {
		if (args[2] >> i & 1)
			connectors[count++] = resources->connectors[i];
	}
	REQUIRE(drmModeSetCrtc(card, resources->crtcs[args[0]], framebuffers[0], 0, 0, connectors,
			       count, &mode) == 0);
}

static void
set_property(uint32_t object, const char *name, long value)
{
	drmModeObjectProperties *all = drmModeObjectGetProperties(card, object, 0);
	int r = -1;

	for (uint32_t i = 0; i < all->count_props; i++) {
		drmModePropertyRes *property = drmModeGetProperty(card, all->props[i]);

		if (strcmp(property->name, name) == 0)
			r = drmModeObjectSetProperty(card, object, 0, all->props[i],
						     (uint64_t)value);
		drmModeFreeProperty(property);
	}
	drmModeFreeObjectProperties(all);
	REQUIRE(r == 0);
}

static void
blank(const long *args)
{
	set_property(resources->connectors[args[0]], "DPMS",
		     args[1] ? DRM_MODE_DPMS_OFF : DRM_MODE_DPMS_ON);
}

static void
vary(const long *args)
{
	set_property(resources->crtcs[args[0]], "VRR_ENABLED", args[1]);
}

static bool
has_input(long timeout_ms)
{
	return poll(&(struct pollfd){ .events = POLLIN }, 1, (int)timeout_ms) > 0;
}

static void
flip(const long *args)
{
	static long n_flips;

	for (long i = 0; i != args[2] && !has_input(0); i++) {
		REQUIRE(drmModePageFlip(card, resources->crtcs[args[0]],
					framebuffers[++n_flips % args[1]], DRM_MODE_PAGE_FLIP_EVENT,
					NULL) == 0);
		REQUIRE(drmHandleEvent(card, &(drmEventContext){ .version = 2 }) == 0);
	}
}

static void
draw(const long *args)
{
	static struct judder_surface *surface;

	if (!surface)
		surface = judder_surface_new("window");
	for (long i = 0; i != args[0] && !has_input(i ? args[2] : 0); i++) {
		uint64_t frame = judder_frame_begin(surface, 0);

		poll(NULL, 0, (int)args[1]);
		judder_frame_submit(surface, frame);
	}
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const long *args);
	} commands[] = { { "light", light },
			 { "blank", blank },
			 { "vary", vary },
			 { "flip", flip },
			 { "draw", draw } };
	char line[80];

	if (argc > 1)
		open_card(argv[1]);
	/* So that poll() sees the next line, which cuts a command short. */
	setvbuf(stdin, NULL, _IONBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line + strcspn(line, " \n");
		unsigned long long start_ns = boottime_ns();
		long args[3];

		for (size_t i = 0; i < ARRAY_SIZE(args); i++)
			args[i] = strtol(rest, &rest, 10);
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
			if (strncmp(line, commands[i].name, strlen(commands[i].name)) == 0)
				commands[i].run(args);
		}
		printf("%llu %llu\n", start_ns, (unsigned long long)boottime_ns());
		fflush(stdout);
	}
	return 0;
}
