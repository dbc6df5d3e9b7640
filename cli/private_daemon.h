/* A judderd of our own. It ends, and removes its directory, however this process ends. */
#pragma once

#include <sys/types.h>

#include "cli/signals.h"
#include "ipc/sockets.h"

struct private_daemon {
	pid_t pid;
	int lifeline_fd; /* its stdin */
	char directory[sizeof(((struct sockaddr_un *)0)->sun_path)];
};

#define PRIVATE_DAEMON_INIT       \
	{                         \
		.lifeline_fd = -1 \
	}

/* Returns once it serves. Logs its errors. */
int private_daemon_start(struct private_daemon *daemon, const struct signals *signals);

/* Waits for it to end, and cleans up after one that could not. Also after a failed start. */
void private_daemon_stop(struct private_daemon *daemon);
