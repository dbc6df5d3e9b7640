/* A copy of a session's ring as it is now. The session may go on, or be stopped, meanwhile. */
#pragma once

#include "daemon/exporter.h"

#define SNAPSHOTS_DIRECTORY "snapshots"

/* Starts writing to the pipe or file in `options`. */
int snapshot_start(struct session *session, const struct exporter_options *options,
		   struct exporter **out);

/* Opens a new file in the state directory, and gives its path, which the caller frees. */
int snapshot_open_file(const struct session *session, struct atomic_file **file, char **path,
		       struct problem *problem);
