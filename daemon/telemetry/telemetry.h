/* Running totals for a fleet's charts. They have no timer: all work is at a frame or a request. */
#pragma once

#include "daemon/exporter.h"
#include "daemon/replies.h"

/* After live_start(); the stop is before live_stop(). A private daemon does without. */
int telemetry_start(struct daemon *daemon);
void telemetry_stop(struct daemon *daemon);

/* After daemon->config has changed. */
void telemetry_configure(struct daemon *daemon);

/* A snapshot of the time between these two, on CLOCK_BOOTTIME, has been saved. */
void telemetry_take_snapshot(struct daemon *daemon, const struct export_result *result,
			     const struct incident *incident, uint64_t since_ns, uint64_t until_ns);

int reply_with_telemetry(struct daemon *daemon, reply_sender *send, void *data,
			 struct problem *problem);
