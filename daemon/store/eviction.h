/* Which snapshots go first. No I/O. */
#pragma once

#include "daemon/store/catalog.h"

enum rank {
	RANK_PERIODIC,
	RANK_ORDINARY,
	RANK_NOTABLE, /* the first or the worst of a trigger in one app, or with a person's note */
	RANK_PRIME,   /* the first or the worst of a trigger */
};

/*
 * Ranks the entries, and sorts them into the order in which they go. Within a rank, the user who
 * holds most gives up their oldest, so an app that makes up names pushes out its own.
 */
void eviction_sort(struct catalog *catalog);

/* The highest rank that a new snapshot, itself ranked, may push out. */
enum rank eviction_reach(const struct catalog_entry *newcomer);
