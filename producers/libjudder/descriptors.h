/* File descriptors in a process that is not ours. */
#pragma once

#include "base/io.h"

/* A memfd of fixed size, or a negative errno. */
int sealed_memfd(const char *name, size_t size);

/*
 * Moves a descriptor that we keep to a number that apps rarely reach or choose, so that closing it
 * by mistake leaves the number unused.
 */
int fd_out_of_the_way(int fd);
