/* Finds GPU descriptors under /proc and reads them for a tracker. Any call may block. */
#pragma once

#include "daemon/sources/fdinfo_tracker.h"

struct fdinfo_reader {
	/* In a tree, a process needs no fd/ directory: all of its fdinfo/ is then read. */
	const struct gpu_files *files;
	struct fdinfo_tracker tracker;

	/* What the last search met. */
	bool was_refused;  /* a process that we may not look into */
	bool saw_any_node; /* an open GPU, whether or not it had statistics */
};

/* A round over every descriptor of every process. Fails only if /proc cannot be listed. */
int fdinfo_reader_search(struct fdinfo_reader *reader);

/* A round over one descriptor for each client that is known. */
void fdinfo_reader_reread(struct fdinfo_reader *reader);
