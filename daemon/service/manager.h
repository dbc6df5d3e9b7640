/*
 * What the service manager is told, as in sd_notify(3). Without one, or without manager_start(),
 * these do nothing.
 */
#pragma once

#include "daemon/daemon.h"

/* Feeds the watchdog, if there is one, for as long as the event loop turns. */
int manager_start(struct daemon *daemon);
void manager_stop(struct daemon *daemon);

void manager_tell_ready(struct daemon *daemon);
void manager_tell_reloading(struct daemon *daemon);
void manager_tell_stopping(struct daemon *daemon);

/* After a session has started or stopped. */
void manager_update_status(struct daemon *daemon);
