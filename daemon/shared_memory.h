#pragma once

#include "daemon/daemon.h"

/*
 * Maps a producer's memfd, if it is one that can never fault: sealed against shrinking, and of
 * ordinary pages. Returns 0 or -EPROTO.
 */
int shared_memory_map(int fd, size_t min_size, size_t max_size, int protection, void **mapping,
		      size_t *size, struct problem *problem);

/* A count only rises, and not by more than any machine could trace between two drains. */
static inline bool
shm_count_is_possible(uint64_t count, uint64_t earlier)
{
	return count - earlier < UINT64_C(1) << 48;
}
