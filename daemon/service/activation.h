/* Listening sockets that a service manager made and passed on, as in sd_listen_fds(3). */
#pragma once

#include "daemon/daemon.h"

/* Before any thread starts. Fails if one of them is not a socket of the runtime directory. */
int activation_check(const char *runtime_dir, struct problem *problem);

/* The one that is bound to `path`, for the caller to close, or -1. */
int activation_take(const char *path);
