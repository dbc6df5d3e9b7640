/*
 * A private event queue on the app's connection, and the globals that are bound on it. We never
 * read the socket: events are those that the app or the driver has read, or that we peek at.
 * wl_display_read_events() waits without limit for every thread that has prepared to read, which
 * may be the very thread that has called us.
 */
#pragma once

#include <stdbool.h>
#include <time.h>
#include <wayland-client-core.h>

#include "base/io.h"
#include "producers/display/wayland_wire.h"

struct wayland_queue {
	struct wl_display *display;
	int fd;
	struct fd_identity identity;
	struct wl_event_queue *queue;
	struct wl_proxy *registry, *presentation, *output_manager;
	struct wl_proxy *listing; /* a callback, until the registry has listed its globals */
	bool has_clock;
	clockid_t clock;

	uintptr_t output; /* the app's wl_output that was asked about last; only to compare */
	struct wl_proxy *xdg_output;
	char output_name[64];
	bool has_new_output_name;
};

/* The proxy's listener gets `data` as its first argument. Unlike a listener, it needs no libffi. */
typedef int (*wayland_dispatcher)(const void *data, void *proxy, uint32_t opcode,
				  const struct wl_message *message, union wl_argument *args);

bool wayland_queue_open(struct wayland_queue *queue, struct wl_display *display);
void wayland_queue_close(struct wayland_queue *queue);

/* Whether the app has not yet disconnected. Does not touch the display. */
bool wayland_queue_is_connected(const struct wayland_queue *queue);

/* False once the connection has failed. */
bool wayland_queue_dispatch(struct wayland_queue *queue);

/*
 * Sends our requests, and dispatches both the queue and its unread events about globals. Otherwise
 * requests leave with the driver's. False if the connection has failed or is gone.
 */
bool wayland_queue_peek(struct wayland_queue *queue, struct wayland_unread *unread);

/* Until `*proxy` is NULL. While it is not, the same events will come again. */
void wayland_queue_dispatch_unread(const struct wayland_unread *unread, struct wl_proxy **proxy,
				   const struct wl_interface *interface,
				   wayland_dispatcher dispatcher, void *data);

/* For the surface's next commit. NULL until wp_presentation has been bound. */
struct wl_proxy *wayland_queue_ask_for_feedback(struct wayland_queue *queue, void *surface,
						wayland_dispatcher dispatcher, void *data);
void wayland_queue_destroy_feedback(struct wl_proxy *feedback);

/* Only while the event that gave `output` is being dispatched. The name arrives later. */
void wayland_queue_ask_for_name(struct wayland_queue *queue, void *output);
