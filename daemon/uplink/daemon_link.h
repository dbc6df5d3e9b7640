/* Asks judderd without blocking. Each call has a connection of its own, so none waits for another.
 */
#pragma once

#include "daemon/uplink/uplink.h"
#include "ipc/control.pb-c.h"

#define DAEMON_TIMEOUT_S 3

/*
 * Called once, from the event loop and never from within daemon_ask(). Either `reply` is NULL and
 * `problem` says why judderd did not answer or refused, or the reverse. Both last for the call.
 */
typedef void daemon_answer(void *data, const Control__Reply *reply, const char *problem);

/* `request` is not kept. 0 or -ENOMEM, and then there is no answer. `answer` may be NULL. */
int daemon_ask(struct uplink *uplink, Control__Request *request, daemon_answer *answer, void *data);

/* The calls that were made with `data` get no answer. At the exit, none does. */
void daemon_forget(struct uplink *uplink, const void *data);

int daemon_link_start(struct uplink *uplink);
void daemon_link_stop(struct uplink *uplink);
