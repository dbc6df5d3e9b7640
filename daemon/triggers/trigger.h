/* What the files of this folder share. */
#pragma once

#include "daemon/live/watch.h"
#include "daemon/triggers/allowance.h"
#include "daemon/triggers/blame.h"
#include "daemon/triggers/snapshot_queue.h"
#include "daemon/triggers/triggers.h"

/* Every firing started, joined or was suppressed. Snapshots were saved or failed. */
struct trigger_counts {
	uint64_t started, joined, suppressed, saved, failed;
};

struct trigger {
	struct triggers *triggers;
	struct trigger_config config; /* without a session if it is built in */
	struct watch *watch;
	struct allowance allowance;
	struct trigger_counts counts;
	struct problem failure; /* "" unless the latest snapshot failed */
	struct trigger *prev, *next;
};

struct triggers {
	struct daemon *daemon;
	struct trigger *list;
	struct burst *bursts;
	struct periodic *periodics;
	struct snapshot_queue *queue;
	struct miss_log *misses;
	struct event *user_signal;
	struct log_limit log_limit, share_log_limit;
	bool is_stopping;
};

/* triggers.c */
struct trigger *trigger_find(const struct triggers *triggers, const char *name);

/* burst.c. `name` is the incident's, and `why` may be NULL. Gives a firing_result, or an error. */
int burst_fire(struct trigger *trigger, const char *name, const struct sighting *sighting,
	       struct problem *why);
bool burst_is_under_way(const struct trigger *trigger);
void burst_forget_trigger(const struct trigger *trigger);

/* saved_state.c */
void saved_state_load(struct triggers *triggers);
void saved_state_update(struct triggers *triggers);
