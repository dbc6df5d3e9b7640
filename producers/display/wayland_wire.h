/* Events as they lie in a Wayland socket, where they stay for the app to read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <wayland-util.h>

struct wayland_unread {
	size_t n_words;
	uint32_t words[4096];
};

struct wayland_event {
	uint32_t opcode;
	union wl_argument args[8]; /* an object is NULL, and a string lasts until the next peek */
};

/* Never waits. The kernel shows nothing beyond an event that carries a descriptor. */
void wayland_wire_peek(int fd, struct wayland_unread *out);

/* The object's next event from `*place` on, which starts at 0. False if there is none. */
bool wayland_wire_next(const struct wayland_unread *unread, size_t *place, uint32_t id,
		       const struct wl_interface *interface, struct wayland_event *out);
