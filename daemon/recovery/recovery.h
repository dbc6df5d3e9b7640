/* Saves the rings that a killed daemon left as snapshots, one at a time and off the event loop. */
#pragma once

#include "daemon/daemon.h"

/* After the store has started, and before any session. The work begins with the event loop. */
int recovery_start(struct daemon *daemon);

/* What is not saved by now stays for the next daemon. */
void recovery_stop(struct daemon *daemon);

/* Tries again now what could not be saved. */
void recovery_retry(struct daemon *daemon);

/* For a new ring that does not fit the runtime directory. False if this cannot help. */
bool recovery_make_room(struct daemon *daemon, uint64_t buffer_bytes);
