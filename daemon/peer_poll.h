/* When producers are served and drained: as they ask, and by a timer that slows while they rest. */
#pragma once

#include <event2/event.h>

#include "daemon/daemon.h"

/* The first has a peer as its data, and the second the daemon. */
void peer_on_readable(evutil_socket_t fd, short what, void *data);
void peer_poll_on_timer(evutil_socket_t fd, short what, void *data);

/* A producer has just connected. */
void peer_poll_welcome(struct daemon *daemon);
