/* The directory of snapshots and its budgets. For any thread. */
#pragma once

#include "daemon/config.h"
#include "daemon/daemon.h"
#include "daemon/store/catalog.h"
#include "daemon/store/memory.h"

#define SNAPSHOTS_DIRECTORY "snapshots"
/* Each save reads every label. */
#define ARCHIVE_FILES_MAX 2000

struct archive_usage {
	bool is_known;
	uint64_t bytes, n_files;
	uint64_t unlabelled_bytes, n_unlabelled; /* on top of those */
	uint64_t n_evicted;                      /* since the start */
};

struct archive;

int archive_new(const char *state_dir, struct memory *memory, struct archive **out);
void archive_free(struct archive *archive);

/* These do not wait for the disk. */

const char *archive_directory(const struct archive *archive); /* absolute */
void archive_set_budgets(struct archive *archive, struct storage_config budgets);
struct archive_usage archive_usage(struct archive *archive);

/* Fails if the day's write budget has no room for a snapshot of this kind and size. */
int archive_check_day(struct archive *archive, enum incident_kind kind, uint64_t bytes,
		      struct problem *why);

/* The rest do. */

/* Updates the usage. With `trim`, it first evicts whatever is over the disk budget. */
void archive_review(struct archive *archive, bool trim);

/* A snapshot on its way in. If a call fails, `why` has the words, and no other file has changed. */
struct deposit {
	struct archive *archive;
	struct problem *why;
	struct catalog_entry entry;
	int fd; /* of the file so far */
};

/* Gives the label its serial and its file name. `wall_ms` is for the name. */
int archive_begin(struct deposit *deposit, uint64_t wall_ms);

/* Before the file grows. */
int archive_reserve(struct deposit *deposit, uint64_t bytes);

/* Calls `commit` if the budgets allow the whole file, and only after that evicts for it. */
int archive_admit(struct deposit *deposit, int (*commit)(struct deposit *deposit));

/* After any archive_begin(), once the file is committed or gone. */
void archive_end(struct deposit *deposit);

/* For the error of a system call. Returns it. */
int archive_explain(const struct archive *archive, int error, struct problem *why);
