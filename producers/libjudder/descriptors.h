/* File descriptors in a process that is not ours. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A memfd of fixed size, or a negative errno. */
int sealed_memfd(const char *name, size_t size);

/*
 * Moves a descriptor that we keep to a number that apps rarely reach or choose, so that closing it
 * by mistake leaves the number unused.
 */
int fd_out_of_the_way(int fd);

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
