/* Finds an incident's cause: the one that cost the most refreshes among the misses behind it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/store/incident.h"

struct blame;
struct miss_log;

/* Which misses count. */
struct blame_scope {
	int32_t pid;                       /* 0 for any */
	char surface[INCIDENT_NAME_BYTES]; /* "" for any */
	uint64_t since_ns, until_ns;       /* CLOCK_BOOTTIME */
	uint32_t causes;                   /* a bit for each; 0 for any */
};

/* Remembers the latest misses. Both give NULL if memory is short. */
struct miss_log *miss_log_new(struct daemon *daemon);
struct blame *blame_new(struct miss_log *log);
void miss_log_free(struct miss_log *log); /* after its blames */
void blame_free(struct blame *blame);

/* Starts anew, with the misses that the log has and those still to come. */
void blame_set_scope(struct blame *blame, struct blame_scope scope);

/*
 * Once, at the end. Frames that have yet to settle count as far as they are known. Without a miss
 * the incident is left alone.
 */
void blame_conclude(struct blame *blame, struct incident *incident);
