/*
 * present_app SCENARIO
 *
 * Presents pixmaps as a hardware driver would, which Mesa's software drivers do not, and drives a
 * display feed as the shim does. Prints "FRAME UST", or "FRAME skipped", as the server tells them.
 * Then waits for its input to end, but "hasty" exits with frames still queued.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xcb/present.h>

#include "producers/display/feed.h"
#include "tests/integration/programs/require.h"

#define FRAMES 24
#define SIDE 16

static xcb_connection_t *connection;
static xcb_window_t window;
static xcb_pixmap_t pixmap;
static struct capture_surface *surface;
static struct display_feed *feed;
static uint32_t n_sent, n_complete;
static uint64_t msc;

static void
open_window(void)
{
	const xcb_screen_t *screen;

	connection = xcb_connect(NULL, NULL);
	REQUIRE(!xcb_connection_has_error(connection));
	screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	window = xcb_generate_id(connection);
	pixmap = xcb_generate_id(connection);
	xcb_create_window(connection, 0, window, screen->root, 0, 0, SIDE, SIDE, 0, 0, 0, 0, NULL);
	xcb_create_pixmap(connection, screen->root_depth, pixmap, window, SIDE, SIDE);
	xcb_present_select_input(connection, xcb_generate_id(connection), window,
				 XCB_PRESENT_EVENT_MASK_COMPLETE_NOTIFY);
	REQUIRE(!xcb_request_check(connection, xcb_map_window_checked(connection, window)));
}

/* Any error, and any event but our own, fails. */
static void
await_completions(uint32_t n_left)
{
	while (n_sent - n_complete > n_left) {
		xcb_present_complete_notify_event_t *event = (void *)xcb_wait_for_event(connection);

		REQUIRE(event && event->response_type == XCB_GE_GENERIC);
		if (event->mode == XCB_PRESENT_COMPLETE_MODE_SKIP)
			printf("%u skipped\n", event->serial);
		else
			printf("%u %llu\n", event->serial, (unsigned long long)event->ust);
		msc = event->msc;
		n_complete++;
		free(event);
	}
}

static void
swap(bool is_recorded, uint64_t target_msc)
{
	struct capture_frame frame = capture_frame_begin(surface);

	(is_recorded ? capture_frame_submit : capture_frame_cancel)(frame);
	if (is_recorded && !feed) {
		feed = display_feed_new(surface, &(struct native_window){ .kind = WINDOW_XCB,
									  .display = connection,
									  .window = window });
		if (frame.number == 1)
			display_feed_await_start(feed);
	}
	display_feed_before_swap(feed, frame);
	if (window)
		xcb_present_pixmap(connection, window, pixmap, ++n_sent, 0, 0, 0, 0, 0, 0, 0, 0,
				   target_msc, 0, 0, 0, NULL);
	xcb_flush(connection);
	display_feed_after_swap(feed, frame, true);
}

/* With three frames always queued. */
static void
run_fifo(unsigned n_unrecorded)
{
	for (unsigned i = 0; i < n_unrecorded + FRAMES; i++) {
		swap(i >= n_unrecorded, msc + 1 + n_sent - n_complete);
		await_completions(i == 0 ? 0 : 2);
	}
}

static void
run_mailbox(void)
{
	for (unsigned i = 0; i < FRAMES; i++) {
		swap(true, msc + 2);
		if (i % 2 == 1)
			await_completions(0);
	}
}

static void
run_destroyed(void)
{
	REQUIRE(!xcb_request_check(connection, xcb_destroy_window_checked(connection, window)));
	feed = display_feed_new(surface, &(struct native_window){ .kind = WINDOW_XCB,
								  .display = connection,
								  .window = window });
	window = 0;
	for (unsigned i = 0; i < FRAMES; i++)
		swap(true, 0);
}

int
main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	open_window();
	surface = capture_surface_new(API_GLX, NULL);
	if (strcmp(argv[1], "mailbox") == 0)
		run_mailbox();
	else if (strcmp(argv[1], "destroyed") == 0)
		run_destroyed();
	else
		run_fifo(strcmp(argv[1], "mid-run") == 0 ? 10 : 0);
	if (strcmp(argv[1], "hasty") == 0) {
		display_feed_await_fates_at_exit(feed);
		_exit(0);
	}
	await_completions(0);
	fclose(stdout);
	while (getchar() != EOF)
		continue;
	if (strcmp(argv[1], "thread-exit") == 0)
		pthread_exit(NULL);
	free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
	REQUIRE(!xcb_poll_for_event(connection));
	xcb_disconnect(connection);
	display_feed_free(feed);
	capture_surface_close(surface);
	return 0;
}
