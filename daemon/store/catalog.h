/* The snapshots that a judderd has saved in a directory. Reading one waits for the disk. */
#pragma once

#include "base/array.h"
#include "daemon/store/label.h"

struct catalog_entry {
	struct label label;
	uint64_t bytes;
	bool is_unlabelled; /* then `label` has only what its name says */

	/* Eviction's. */
	unsigned rank;
	uint64_t held_bytes; /* by its user in its rank: itself and those that are newer */
};

struct catalog {
	ARRAY_OF(struct catalog_entry) entries; /* oldest first */
	uint64_t n_set_aside, set_aside_bytes;
};

/* Of zeroed memory. A directory that does not exist is empty. */
int catalog_read(struct catalog *catalog, const char *directory);
void catalog_deinit(struct catalog *catalog);

/* Takes out the files with no label. People saved those when nothing was ever deleted. */
void catalog_set_aside_unlabelled(struct catalog *catalog);

int catalog_compare_age(const void *a, const void *b);

/* What a file counts for in the budgets: whole blocks. */
uint64_t catalog_cost(uint64_t bytes);
uint64_t catalog_total_cost(const struct catalog *catalog);

/* Sets the label's file name from its session and its incident, with this wall time in it. */
void catalog_name_file(struct label *label, uint64_t wall_ms);
