/* Turns firings into snapshots: bursts, cooldowns and daily caps. Periodic snapshots too. */
#pragma once

#include "daemon/daemon.h"

int triggers_start(struct daemon *daemon);

/* After daemon->config has changed. A trigger that is as it was keeps its state. */
int triggers_configure(struct daemon *daemon);
void triggers_stop(struct daemon *daemon);

enum firing_result {
	FIRING_STARTED, /* an incident */
	FIRING_JOINED,  /* one that was under way */
	FIRING_SUPPRESSED,
};

/* `app` and `pid` are of who asks. Unless it started one, `why` says what happened and why. */
int triggers_fire(struct daemon *daemon, const char *name, const char *app, int32_t pid,
		  enum firing_result *result, struct problem *why);
