/* The helper's event loop. */
#pragma once

#include <stdbool.h>

/*
 * Serves a listening socket until SIGTERM or SIGINT. If a service manager passed the socket, and
 * so can start another helper, it also ends when it finds itself unused. 0 or a negative errno.
 */
int helper_serve(int listener, bool is_activated);
