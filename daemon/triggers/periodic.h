/* A session's `snapshot_every`. */
#pragma once

#include "daemon/triggers/trigger.h"

struct periodic {
	struct triggers *triggers;
	char session[SESSION_NAME_MAX + 1];
	uint64_t every_ns;
	uint64_t n_saved, n_skipped, n_failed;

	struct event *timer; /* NULL once a reload has removed it, while its last one is written */
	/* How far it has looked into the session. A snapshot that fails moves nothing. */
	struct periodic_mark {
		uint64_t session_started_ns, at_ns, activity;
	} covered, covering;
	bool is_queued;
	struct queued_snapshot snapshot;
	struct periodic *prev, *next;
};

/* Makes the list follow `config`; NULL empties it. */
int periodics_configure(struct triggers *triggers, const struct config *config);
