/* The client's side of the control socket. Calls return 0 or a negative errno, and log nothing. */
#pragma once

#include "base/cleanup.h"
#include "ipc/channel.h"
#include "ipc/control.pb-c.h"

/* Connects to the daemon in `directory`. End it with channel_deinit(). */
int control_connect(struct channel *channel, const char *directory);
int control_connect_to(struct channel *channel, const char *directory, const char *socket_name);

/* Fills in the version. */
int control_send(struct channel *channel, Control__Request *request);

/*
 * Waits for a reply, for ever if `timeout_ms` is -1. -ETIMEDOUT if none comes, -ECONNRESET if the
 * daemon is gone. A pipe that came with it is in channel_take_fd().
 */
int control_receive(struct channel *channel, int timeout_ms, Control__Reply **out);

void control_reply_free(Control__Reply *reply);
DEFINE_CLEANUP(Control__Reply *, control_reply_free)
