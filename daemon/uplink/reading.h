/* A reading: judderd's telemetry, with `judder_up` and the uplink's own metrics. */
#pragma once

#include "daemon/uplink/daemon_link.h"
#include "ipc/telemetry.h"

/* As daemon_ask(). */
int reading_ask(struct uplink *uplink, daemon_answer *answer, void *data);

/* Blocks for up to a second: for when the event loop has ended. NULL without an answer. */
Control__Reply *reading_ask_and_wait(void);

/* From an answer, which may be a failure. The caller frees it. NULL without memory. */
Control__Telemetry *reading_new(struct uplink *uplink, const Control__Reply *reply,
				const char *problem);

/* While judderd is down, readings keep the device's labels from this one. */
void reading_remember_labels(struct uplink *uplink, const Control__Telemetry *telemetry);

int readings_start(struct uplink *uplink);
void readings_stop(struct uplink *uplink);
