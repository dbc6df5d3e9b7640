/* A snapshot's file in the state directory. These calls wait for the disk: not on the event loop.
 */
#pragma once

#include <stdint.h>

#include "base/atomic_file.h"

#define SNAPSHOTS_DIRECTORY "snapshots"

int snapshot_file_open(const char *state_dir, struct atomic_file **out);

/* Names it after the session and the time, replacing nothing. The caller frees the path. */
int snapshot_file_commit(struct atomic_file *file, const char *state_dir, const char *session,
			 uint64_t realtime_ns, char **path);
