#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* Writes everything, also to a non-blocking descriptor. 0 or a negative errno. */
int write_all(int fd, const void *data, size_t size);

/* Reads up to `size` bytes of a file. The length or a negative errno. */
ssize_t read_file(const char *path, void *out, size_t size);

/* Reads up to size - 1 bytes of a file, less a final newline. The length or a negative errno. */
ssize_t read_text_file(const char *path, char *out, size_t size);

/* Like `mkdir -p`. A directory that this creates at `path` has exactly `mode`. */
int make_directories(const char *path, mode_t mode);

/*
 * An app may close descriptors that it never opened, and reuse their numbers. The inode
 * tells whether a number is still ours.
 */
struct fd_identity {
	dev_t device;
	ino_t inode;
};

struct fd_identity fd_identity_of(int fd);
bool fd_is_still_ours(int fd, struct fd_identity identity);
