/* Reads a ring file that may be damaged, cut short or something else. It waits for the disk. */
#pragma once

#include "base/array.h"
#include "daemon/daemon.h"
#include "trace/ring/format.h"

struct page_entry {
	uint64_t chunk_id, commit;
	uint32_t index, number;
};

struct ring_file {
	int fd;
	struct ring_file_header header; /* zeros if it is damaged */
	uint64_t modified_ns;           /* on the wall clock */
	uint32_t n_pages_cut, n_pages_damaged;

	ARRAY_OF(struct page_entry) pages; /* those in use, by chunk and index */
	size_t n_pages_read;
};

/* -EBADMSG if this judderd will never be able to read it. The descriptor stays the caller's. */
int ring_file_open(struct ring_file *file, int fd, struct problem *problem);
void ring_file_deinit(struct ring_file *file);

/*
 * Copies the next chunk, up to its first damaged page, into CHUNK_MAX_BYTES. Gives its size, or 0
 * at the end. `n_pages` is how many it came from.
 */
size_t ring_file_next_chunk(struct ring_file *file, uint8_t *out, uint32_t *n_pages);

/* True if no page is in use. */
bool ring_file_is_empty(int fd);
