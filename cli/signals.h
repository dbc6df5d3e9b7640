/* Signals as descriptors to poll, for a command that has children or a trace to finish. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct signals {
	int request_fd; /* what a user sends: SIGINT, SIGTERM and the like */
	int child_fd;   /* SIGCHLD */
	sigset_t original_mask;
	bool child_was_ignored;
};

#define SIGNALS_INIT                             \
	{                                        \
		.request_fd = -1, .child_fd = -1 \
	}

/* Logs its error. The signals stay blocked for the rest of the program. */
int signals_init(struct signals *signals);
void signals_deinit(struct signals *signals);

/* After fork(): brings back the mask and the dispositions that this program was started with. */
void signals_restore(const struct signals *signals);
