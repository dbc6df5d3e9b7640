/* A stream session on its way into an output. Every function logs its errors. */
#pragma once

#include "cli/private_daemon.h"
#include "cli/transfer.h"

struct recording {
	struct private_daemon private_daemon;
	struct client client;
	struct transfer transfer;
	struct second_look look;
	Control__Reply *result; /* once the trace is whole and committed */
	bool running;
};

#define RECORDING_INIT                                                        \
	{                                                                     \
		.private_daemon = PRIVATE_DAEMON_INIT, .client = CLIENT_INIT, \
		.transfer = TRANSFER_INIT                                     \
	}

/* In the running daemon if that serves us, and otherwise in a private one. */
int recording_start(struct recording *recording, Control__Start *start, struct output *output,
		    const struct signals *signals);
void recording_deinit(struct recording *recording);

bool recording_is_private(const struct recording *recording);

/* What the next step waits for; nothing once it has ended. */
struct pollfd recording_pollfd(const struct recording *recording);

/* Copies some of the trace. That ends the recording if the daemon or the output does. */
void recording_step(struct recording *recording);

/* Ends a recording that still runs. See transfer_finish() for `interrupt_fd`. */
void recording_stop(struct recording *recording, int interrupt_fd);
