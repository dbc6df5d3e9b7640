/* Logs each snapshot that the store saves, with its incident as fields. */
#pragma once

#include "daemon/daemon.h"

/* Once in a process, after the store has started. It lasts as long as the store. */
void log_saved_snapshots(struct daemon *daemon);
