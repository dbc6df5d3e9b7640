/* org.judder.Recorder1, as docs/reference/dbus.md has it. Nothing here waits for the bus.
 */
#pragma once

#include "daemon/daemon.h"
#include "ipc/control.pb-c.h"

/* A bus that is absent or unwilling is no failure. */
int bus_start(struct daemon *daemon);
void bus_stop(struct daemon *daemon);

/* The texts are lent until the event loop next runs. */
Control__Bus bus_describe(const struct daemon *daemon);
