/* Takes a reading at each interval, and puts it in the spool for the sender. */
#pragma once

#include "daemon/uplink/uplink.h"
#include "ipc/control.pb-c.h"

int remote_write_start(struct uplink *uplink);
void remote_write_stop(struct uplink *uplink);

/* Makes a reading what the spool keeps: with `job` and `instance`, and without help texts. */
int remote_write_prepare(const struct uplink *uplink, Control__Telemetry *telemetry);
