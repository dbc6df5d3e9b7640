/* The daemon's validated copy of a producer's names, and which sessions want each. */
#pragma once

#include "daemon/daemon.h"
#include "ipc/shm.h"

struct name {
	char *category;       /* a word's own text */
	char *name;           /* NULL for a word */
	uint16_t category_id; /* a word's own id */
	uint32_t sessions;
};

/* Start from zero. */
struct name_table {
	struct shm_names *shared;
	uint32_t n_bytes_read;
	struct name *names; /* by id; 0 is unused */
	uint32_t count, capacity;
	uint64_t n_dropped_seen;
	uint32_t unlike[SESSIONS_MAX]; /* for each session, those that differ about some name */
};

int name_table_map(struct name_table *table, int fd, struct problem *problem);
void name_table_deinit(struct name_table *table);

/* Copies the names that were added since. Their text never moves, but `names` may. */
int name_table_update(struct name_table *table, const struct daemon *daemon,
		      struct problem *problem);

/* After a session has started, stopped or changed. Gives those that have lost a name. */
uint32_t name_table_match_sessions(struct name_table *table, const struct daemon *daemon);

/* The events that no buffer took, since the last call. */
int name_table_take_dropped(struct name_table *table, uint64_t *count, struct problem *problem);

/* About what the copy takes, with malloc's overhead and the latest level of each counter. */
static inline uint64_t
name_table_bytes(const struct name_table *table)
{
	return table->n_bytes_read + (uint64_t)table->capacity * (sizeof(struct name) + 40);
}

/* NULL if there is no such id. */
static inline const struct name *
name_table_get(const struct name_table *table, uint32_t id)
{
	return id - 1 < table->count ? &table->names[id] : NULL;
}

static inline const char *
name_text(const struct name *name)
{
	return name->name ? name->name : "";
}
