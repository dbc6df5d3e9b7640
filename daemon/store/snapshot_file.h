/*
 * A snapshot's file in the state directory: a label, then the trace, compressed. These calls wait
 * for the disk, so they are not for the event loop.
 */
#pragma once

#include "daemon/store/archive.h"

struct snapshot_file;

/* What the store needs to know, gathered on the event loop. */
struct snapshot_request {
	struct archive *archive;
	struct label label;
	uint64_t wall_ms; /* for its name */
};

/* The store's own reasons for a failure, of this call or a later one, are put in `why`. */
int snapshot_file_open(const struct snapshot_request *request, struct problem *why,
		       struct snapshot_file **out);

/* Takes whole packets. */
int snapshot_file_write(struct snapshot_file *file, const void *data, size_t size);

/* It appears whole, and replaces nothing. The caller frees the path. */
int snapshot_file_commit(struct snapshot_file *file, char **path, uint64_t *bytes);

/* Without a commit, nothing is left. */
void snapshot_file_free(struct snapshot_file *file);
