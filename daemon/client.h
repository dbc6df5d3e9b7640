/* One client of the control socket: what control.c, which serves it, and commands.c share. */
#pragma once

#include "daemon/connection.h"
#include "daemon/stream.h"
#include "ipc/control.pb-c.h"

struct client {
	struct daemon *daemon;
	struct connection connection;
	int32_t pid;
	bool is_uplink; /* it came by that socket */
	bool may_list;

	struct exporter *snapshot;
	bool has_left; /* and is kept only until its snapshot has stopped */

	struct switch_wait *settle; /* a Start that waits for the producers */

	struct listing *listing;
	uint64_t listing_since_ns;

	struct top_watcher *top;

	struct stream *stream;
	int stream_pipe_fd; /* the client's end, until it is sent */

	struct client *prev, *next;
};

/* control.c */
void client_reply(struct client *client, const char *error, int fd);
void client_became_idle(struct client *client); /* may free it */

/* commands.c: on success a reply has been sent, or will be. */
int command_run(struct client *client, const Control__Request *request, struct problem *problem);
