/* Turns firings into snapshots: bursts, cooldowns and daily caps. Periodic snapshots too. */
#pragma once

#include "daemon/daemon.h"

struct producer;
struct record;
struct session;

/* After the store and the sessions. A private daemon has no triggers. */
int triggers_start(struct daemon *daemon);

/* After daemon->config has changed. A trigger that keeps its name keeps its state. */
int triggers_configure(struct daemon *daemon);

/* Before all else stops: it runs the event loop until every incident under way is saved. */
void triggers_stop(struct daemon *daemon);

enum firing_result {
	FIRING_STARTED, /* an incident */
	FIRING_JOINED,  /* one that was under way */
	FIRING_SUPPRESSED,
};

/* `app` and `pid` are of who asks. `why` says what happened, or is the error. */
int triggers_fire(struct daemon *daemon, const char *name, const char *app, int32_t pid,
		  enum firing_result *result, struct problem *why);

/* Fires if the record is a call of judder_trigger(). */
void triggers_note_record(struct producer *producer, const struct record *record);

/* Takes the snapshots that wait for a session, before its ring goes or shrinks. */
void triggers_session_ends(struct session *session);
