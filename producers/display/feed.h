/*
 * Learns from the window system when a surface's frames reached the screen, and reports that
 * through capture.h. A feed belongs to one surface; its calls never overlap, keep errno, and accept
 * NULL. Only those named so wait for the display.
 */
#pragma once

#include "producers/capture/capture.h"

enum window_kind {
	WINDOW_UNKNOWN,
	WINDOW_WAYLAND, /* a wl_display and a wl_surface */
	WINDOW_XLIB,    /* a Display and a Window */
	WINDOW_XCB,     /* an xcb_connection_t and an xcb_window_t */
	WINDOW_GLX,     /* a Display and a Window, and `glx_drawable` */
	WINDOW_GBM,     /* a gbm_device and a gbm_surface */
};

struct native_window {
	enum window_kind kind;
	void *display; /* NULL where the app left it to EGL to connect */
	uintptr_t window;
	uintptr_t glx_drawable; /* what the app swaps: the window, or a GLXWindow on it */
};

struct display_feed;

/* Just before the first recorded swap. NULL if this window system does not tell. */
struct display_feed *display_feed_new(struct capture_surface *surface,
				      const struct native_window *window);

/*
 * A promise to free the feed before the app disconnects. Only then may it use the app's connection
 * between calls, to report the last frames before a rest.
 */
void display_feed_promise_to_free(struct display_feed *feed);

/* Up to 50 ms, so that the next swap is timed too. Only before a window's very first swap. */
void display_feed_await_start(struct display_feed *feed);

/* Around each recorded swap or present, on its thread. Swaps in between may go unrecorded. */
void display_feed_before_swap(struct display_feed *feed, struct capture_frame frame);
void display_feed_after_swap(struct display_feed *feed, struct capture_frame frame, bool succeeded);

/* Up to 100 ms, for the fates of the last frames of a window that is about to end. */
void display_feed_await_fates(struct display_feed *feed);

/* Likewise, unless exit may have come from a signal handler, whose thread may hold any lock. */
void display_feed_await_fates_at_exit(struct display_feed *feed);

/* Reports what has arrived, while the app's window and connection still exist. */
void display_feed_free(struct display_feed *feed);

/* Instead, where they may be gone, as at exit: uses nothing of the app's, and may leak. */
void display_feed_abandon(struct display_feed *feed);
