/*
 * A file that appears whole or not at all. It has no name until it is committed, where the
 * filesystem allows, so not even SIGKILL leaves a part behind. Devices and FIFOs are written in
 * place, and a symbolic link is followed rather than replaced.
 */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"

struct atomic_file;

/* `mode` is subject to the umask; a file that is replaced keeps its own. */
int atomic_file_open(const char *path, mode_t mode, struct atomic_file **out);
int atomic_file_fd(const struct atomic_file *file);

/* Syncs the data and gives it its name. */
int atomic_file_commit(struct atomic_file *file);

/*
 * The same, but under `name` in the same directory, and -EEXIST if that is taken: try another then.
 * -ENOTSUP for a file that is written in place.
 */
int atomic_file_commit_new(struct atomic_file *file, const char *name);

/* Discards the data unless it was committed. */
void atomic_file_free(struct atomic_file *file);
DEFINE_CLEANUP(struct atomic_file *, atomic_file_free)

/* Removes the temporary files that killed writers left in a directory. Nobody may be writing there.
 */
void atomic_file_sweep(const char *directory);
