/* The event loop of judderd, its helper and the uplink. */
#pragma once

#include <event2/event.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(struct event_base *, event_base_free)
DEFINE_CLEANUP(struct event *, event_free)

/* NULL if it cannot be made. */
struct event_base *new_event_loop(void);

/* A callback whose data is the loop. */
void break_event_loop(evutil_socket_t fd, short what, void *events);
