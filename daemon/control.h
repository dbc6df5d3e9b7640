/* The control socket: its clients, and the snapshots and streams that they are waiting for. */
#pragma once

#include "daemon/daemon.h"

int control_start(struct daemon *daemon, struct problem *problem);
void control_stop(struct daemon *daemon);

/* Takes no more clients, finishes the streams, and ends the event loop when all is written. */
void control_wind_down(struct daemon *daemon);
bool control_is_winding_down(const struct daemon *daemon);

/* Ends the snapshot whose reader has kept it waiting longest, if that is long. False if none. */
bool control_end_stalled_snapshot(struct daemon *daemon);

/* For whoever has freed a snapshot that a controller asked for. */
void control_exit_if_wound_down(struct daemon *daemon);
