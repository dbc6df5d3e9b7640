/* Hears what the shim and the layer announce in COMMAND and in what that starts. */
#pragma once

#include <stdbool.h>

#include "base/announcement.h"

struct announce_listener {
	int fd; /* to poll */
	bool has_heard;
	bool has_outer; /* this judder runs under another */
	struct announce_key key, outer;
};

#define ANNOUNCE_LISTENER_INIT \
	{                      \
		.fd = -1       \
	}

/* Sets this process's environment for its children. A failure is a warning, and leaves `fd` -1. */
void announce_listener_open(struct announce_listener *listener);

/* Apps then stop announcing. */
void announce_listener_close(struct announce_listener *listener);

/* Takes what has arrived. `on_heard`, unless NULL, gets only sound ones, with a terminated name. */
void announce_listener_read(struct announce_listener *listener,
			    void (*on_heard)(void *data, pid_t pid, const struct announcement *),
			    void *data);
