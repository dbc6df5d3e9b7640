/* Makes the running sessions those of a config: all of them, or none. */
#pragma once

#include "daemon/session.h"

/* Start from zero. */
struct session_plan {
	struct session *made[SESSIONS_MAX]; /* for each of the config's that needs a new ring */
};

/* Does all that can fail, and changes nothing. The problem names the config's file and line. */
int session_plan_make(struct session_plan *plan, struct daemon *daemon, const struct config *config,
		      struct problem *problem);

/* Once that config is the daemon's. Sessions that a client started are left alone. */
void session_plan_carry_out(struct session_plan *plan, struct daemon *daemon);

void session_plan_deinit(struct session_plan *plan);
