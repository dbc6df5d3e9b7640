/* Running totals for a fleet's charts. They have no timer: all work is at a frame or a request. */
#pragma once

#include "daemon/exporter.h"
#include "daemon/replies.h"
#include "ipc/telemetry.h"

/* After live_start(); the stop is before live_stop(). A private daemon does without. */
int telemetry_start(struct daemon *daemon);
void telemetry_stop(struct daemon *daemon);

/* After daemon->config has changed. */
void telemetry_configure(struct daemon *daemon);

/* A snapshot of the time between these two, on CLOCK_BOOTTIME, has been saved. */
void telemetry_take_snapshot(struct daemon *daemon, const struct export_result *result,
			     const struct incident *incident, uint64_t since_ns, uint64_t until_ns);

struct telemetry_state_message {
	Control__TelemetryState state;
	Control__Label labels[TELEMETRY_DEVICE_LABELS_MAX], *pointers[TELEMETRY_DEVICE_LABELS_MAX];
};

/* For the status. NULL in a private daemon. */
Control__TelemetryState *telemetry_describe_state(const struct daemon *daemon,
						  struct telemetry_state_message *message);

int reply_with_telemetry(struct daemon *daemon, reply_sender *send, void *data,
			 struct problem *problem);
