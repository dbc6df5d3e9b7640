/* An app written against the first release: it uses all of that header, and is never changed. */
#include <judder.h>
#include <stdio.h>
#include <time.h>

#define MS UINT64_C(1000000)
#define REFRESH_NS (50 * MS)
#define N_FRAMES 12
#define SLOW_FRAME 8
#define DROPPED_FRAME 11

/* What that header compiled into apps, which later libraries must still understand. */
#define POINTERS(n) ((n) * sizeof(void *))
_Static_assert(offsetof(struct judder_site_, state) == 0 &&
		       offsetof(struct judder_site_, category) == POINTERS(1) &&
		       offsetof(struct judder_site_, name) == POINTERS(2) &&
		       offsetof(struct judder_site_, name_id) == POINTERS(3) &&
		       offsetof(struct judder_site_, ask) == POINTERS(3) + 2 &&
		       sizeof(struct judder_site_) == POINTERS(4),
	       "a site's layout");
_Static_assert(offsetof(struct judder_key_, id) == POINTERS(1) &&
		       sizeof(struct judder_key_) == POINTERS(2),
	       "a key's layout");
_Static_assert(offsetof(struct judder_arg_, type) == POINTERS(1) &&
		       offsetof(struct judder_arg_, value) == POINTERS(2) &&
		       sizeof(struct judder_arg_) == POINTERS(2) + 8,
	       "an arg's layout");
_Static_assert(JUDDER_BEGIN_ == 1 && JUDDER_END_ == 2 && JUDDER_INSTANT_ == 3 &&
		       JUDDER_BEGIN_CPU_ == 4 && JUDDER_END_CPU_ == 5 && JUDDER_ASYNC_BEGIN_ == 6 &&
		       JUDDER_ASYNC_END_ == 7,
	       "the types of events");
_Static_assert(JUDDER_ARG_INT_ == 1 && JUDDER_ARG_UINT_ == 2 && JUDDER_ARG_BOOL_ == 3 &&
		       JUDDER_ARG_DOUBLE_ == 4 && JUDDER_ARG_STRING_ == 5 &&
		       JUDDER_ARG_FLOW_ == 6 && JUDDER_ARG_FLOW_END_ == 7,
	       "the types of args");
_Static_assert(JUDDER_OFF_ == 0 && JUDDER_ON_ == 1 && JUDDER_ASK_ == 2, "a switch's states");
_Static_assert(JUDDER_PRESENTED_VARIABLE_REFRESH == 1 && JUDDER_PRESENTED_ESTIMATED == 2 &&
		       JUDDER_MAX_ARGS >= 8,
	       "the header's numbers");

static uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static void
sleep_until(uint64_t ns)
{
	struct timespec until = { (time_t)(ns / (1000 * MS)), (long)(ns % (1000 * MS)) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void
load_level(void)
{
	JUDDER_SCOPE_CPU("gfx", "load", JUDDER_FLOW(5));
	JUDDER_SCOPE_DYNAMIC("gfx", "level 3");

	JUDDER_BEGIN("gfx", "upload", JUDDER_INT("offset", -7), JUDDER_UINT("bytes", UINT64_MAX),
		     JUDDER_BOOL("cached", 1), JUDDER_DOUBLE("scale", 0.25),
		     JUDDER_STR("file", "wåll.png"));
	JUDDER_END("gfx");
	JUDDER_BEGIN_DYNAMIC("gfx", "compile");
	JUDDER_END("gfx");
	JUDDER_INSTANT_DYNAMIC("input", "key a");
	JUDDER_COUNTER("gfx", "textures", 42);
	JUDDER_DELTA("gfx", "triangles", 0);
	JUDDER_DELTA("gfx", "triangles", 900);
}

static void
draw_frames(struct judder_surface *surface)
{
	uint64_t vsync_ns = now_ns();

	for (int number = 1; number <= N_FRAMES; number++) {
		uint64_t frame = judder_frame_begin(surface, vsync_ns + REFRESH_NS);

		if (number == SLOW_FRAME) {
			JUDDER_SCOPE("gfx", "stall");
			sleep_until(vsync_ns += 2 * REFRESH_NS);
		}
		judder_frame_submit(surface, frame);
		sleep_until(vsync_ns += REFRESH_NS);
		judder_frame_gpu(surface, frame, "graphics", "scene", vsync_ns - 9 * MS,
				 vsync_ns - 6 * MS);
		if (number == DROPPED_FRAME) {
			judder_frame_dropped(surface, frame);
			continue;
		}
		judder_frame_latched(surface, frame, vsync_ns - 5 * MS);
		judder_frame_presented(surface, frame, vsync_ns, REFRESH_NS, 0);
	}
	judder_frame_cancel(surface, judder_frame_begin(surface, 0));
}

int
main(void)
{
	struct judder_surface *surface = judder_surface_new("map");

	judder_surface_set_output(surface, "DSI-1");
	judder_set_state("driving");
	JUDDER_ASYNC_BEGIN("gfx", "fetch", 9);
	load_level();
	draw_frames(surface);
	JUDDER_ASYNC_END("gfx", "fetch", 9);
	JUDDER_INSTANT("input", "tap", JUDDER_FLOW_END(5));
	judder_trigger("map-stall");
	judder_surface_free(surface);
	if (JUDDER_ENABLED("debug.gfx"))
		puts("a debug category is on, though nobody named it");
	return judder_flush() < 0;
}
