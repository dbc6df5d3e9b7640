/*
 * An instrumented app in miniature: it draws 60 frames of a map while a second thread loads the
 * tiles. Sleeps stand for the work.
 *
 *     cc tiles.c -o tiles -pthread $(pkg-config --cflags --libs judder)
 *     judder record -o tiles.pftrace -- ./tiles
 */
#include <err.h>
#include <judder.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define FRAMES 60
#define FRAMES_PER_TILE 10
#define TRIANGLES_PER_TILE 500

static int requests[2]; /* a pipe of tile numbers, to the loader */
static atomic_int tiles_loaded;

static void
request_tile(int tile)
{
	/* A flow draws an arrow from here to the span with the same id, on whatever thread. */
	JUDDER_SCOPE("tiles", "request", JUDDER_INT("tile", tile), JUDDER_FLOW(tile));

	if (write(requests[1], &tile, sizeof(tile)) < 0)
		err(1, "write");
}

static void *
load_tiles(void *unused)
{
	int tile;

	while (read(requests[0], &tile, sizeof(tile)) == sizeof(tile)) {
		JUDDER_SCOPE("tiles", "load", JUDDER_STR("format", "png"), JUDDER_FLOW_END(tile));

		usleep(20000);
		/* Not inside the macro, which evaluates nothing while its category is off. */
		tiles_loaded++;
		/* A counter is a level: it holds until the next sample. */
		JUDDER_COUNTER("tiles", "tiles loaded", tiles_loaded);
	}
	return NULL;
}

static void
draw(double zoom)
{
	/* A span to the end of the block. */
	JUDDER_SCOPE("gfx", "draw", JUDDER_DOUBLE("zoom", zoom));

	usleep(4000);
	/* A delta is an amount: what was done since the previous sample. */
	JUDDER_DELTA("gfx", "triangles", (1 + tiles_loaded) * TRIANGLES_PER_TILE);
}

int
main(void)
{
	struct judder_surface *map = judder_surface_new("map");
	pthread_t loader;

	if (pipe(requests) < 0 || pthread_create(&loader, NULL, load_tiles, NULL) != 0)
		errx(1, "cannot start the loader");

	judder_set_state("zooming");
	for (int i = 0; i < FRAMES; i++) {
		uint64_t frame = judder_frame_begin(map, 0);

		if (i % FRAMES_PER_TILE == 0)
			request_tile(1 + i / FRAMES_PER_TILE);
		draw(1 + (double)i / FRAMES);
		judder_frame_submit(map, frame);
		usleep(12000); /* a real app would swap here */
	}
	judder_set_state("closing");

	close(requests[1]);
	pthread_join(loader, NULL);
	judder_surface_free(map);
	return 0;
}
