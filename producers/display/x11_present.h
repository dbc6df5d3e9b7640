/*
 * Present's completion events for a window, on a connection of our own: nothing of the app's is
 * read, and errors stay with us. These calls wait for the server, so they are for another thread.
 */
#pragma once

#include <stdbool.h>
#include <xcb/present.h>

#include "producers/display/feed.h"

#define X11_NAME_BYTES 32

/* Does not wait. False unless the window's server is on this machine, and so shares our clock. */
bool x11_name_server(const struct native_window *window, char name[X11_NAME_BYTES]);

/* NULL if the server cannot be reached, or lacks Present or the window. */
xcb_connection_t *x11_present_connect(const char *server, xcb_window_t window);
void x11_present_disconnect(xcb_connection_t *connection);
int x11_present_fd(xcb_connection_t *connection);

/* False once the connection has ended. */
bool x11_present_await(xcb_connection_t *connection, xcb_present_complete_notify_event_t *out);
