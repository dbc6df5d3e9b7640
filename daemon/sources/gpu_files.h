/*
 * The one way to the kernel's files about GPUs, so that a tree can stand in for the machine and a
 * capture holds all that was read. Paths start with /proc or /sys. Any call may block.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

#define GPU_ROOT_VARIABLE "JUDDER_GPU_ROOT"

struct gpu_files {
	const char *root; /* "" for this machine, or a directory that stands in for / */
	uint64_t (*now_ns)(void);
	uint64_t beat_ns; /* unless 0, they are read only at its multiples: see beat.h */
	bool is_replay;   /* nothing but the files may be asked */

	/* If set, it is told of every read. `size` may be a negative errno. */
	void (*witness)(void *context, const char *path, const void *bytes, ssize_t size);
	/* If set, it is told of every path that a search finds. */
	void (*listed)(void *context, const char *path);
	/* If set, it makes every read in the place of read_file(). The path is without the root. */
	ssize_t (*fetch)(void *context, const char *path, void *bytes, size_t size);
	void *context;
};

/* This machine's, or the tree's in $JUDDER_GPU_ROOT. */
struct gpu_files gpu_files_from_environment(void);

/* Reads DIRECTORY/NAME whole. Its size or a negative errno: -EFBIG unless it is below `size`. */
ssize_t gpu_files_read(const struct gpu_files *files, const char *directory, const char *name,
		       void *bytes, size_t size);

/* The same, less the final newline. Without one the file is half-written: -EBADMSG, and "". */
ssize_t gpu_files_read_text(const struct gpu_files *files, const char *directory, const char *name,
			    char *text, size_t size);

/* -EBADMSG unless the file is one decimal number. */
int gpu_files_read_number(const struct gpu_files *files, const char *directory, const char *name,
			  int64_t *number);

struct gpu_paths {
	ARRAY_OF(char *) found;
};

/*
 * Adds the paths that match DIRECTORY/PATTERN, with card2 before card10. The pattern may have
 * braces. Start from zero. Returns 0 or -ENOMEM.
 */
int gpu_files_find(const struct gpu_files *files, const char *directory, const char *pattern,
		   struct gpu_paths *paths);
void gpu_paths_clear(struct gpu_paths *paths);

/* An error of these calls, in words. */
const char *gpu_files_explain(int error);
