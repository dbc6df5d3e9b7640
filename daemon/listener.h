/* A listening Unix socket. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include "daemon/daemon.h"

struct listener;

/* The callback takes over `fd`. */
typedef void listener_callback(struct daemon *daemon, int fd, const struct ucred *peer);

/*
 * In the runtime directory, which the caller has locked; a stale socket is replaced. One that the
 * service manager passed is used as it is, and outlives the listener.
 */
int listener_new(struct daemon *daemon, const char *name, mode_t mode, gid_t group,
		 listener_callback *on_connection, struct listener **out, struct problem *problem);
void listener_free(struct listener *listener);

/* Accepts whoever is waiting, without waiting for the event loop. */
void listener_accept_waiting(struct listener *listener);
