/* Tells when the daemon's socket may have appeared, so that an app need not wake to look for it. */
#pragma once

#include <stdbool.h>

#include "base/io.h"

/* Start from zero. */
struct socket_watch {
	bool is_open, has_failed;
	int fd; /* readable after a change */
	int ticket_fd;
	struct fd_identity identity, ticket_identity;
};

/* Forgets the changes so far. False if it cannot watch, which it then does not try again. */
bool socket_watch_arm(struct socket_watch *watch, const char *path);

/* This takes the kernel milliseconds. */
void socket_watch_close(struct socket_watch *watch);
