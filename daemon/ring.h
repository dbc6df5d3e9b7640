/*
 * A session's ring: a fixed pool of pages, lent to producers in chunks (trace/ring/format.h).
 *
 * When the pool is empty, the user who holds most gives up the oldest chunk of their largest
 * producer, so a flood overwrites itself, however many connections it has. Producers that have left
 * count as one holder, which is pressed down to a quarter.
 *
 * A snapshot takes references to closed chunks and reads them from another thread. A chunk that
 * must leave the ring while referenced is copied to the heap first, so a snapshot neither stops
 * collection nor costs more than the ring's size. Only ring_chunk_read() is for other threads.
 *
 * A hold keeps chunks for a snapshot that is yet to be taken. Those that must leave the ring are
 * set aside on the heap, up to twice the ring's size, and count as overwritten only once released.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "trace/event.h"
#include "trace/ring/format.h"

struct ring;

struct ring_chunk {
	uint64_t id;
	uint64_t first_ns; /* of its first event */
	uint32_t n_events;
	uint32_t n_pages, n_references, n_holds;
	struct ring_page *pages[CHUNK_PAGES_MAX];
	bool has_left_ring, is_set_aside;
	uint8_t *copy; /* once it has; NULL if memory was short */
	size_t copy_size;
	struct ring_owner *owner;
	struct ring_chunk *prev, *next; /* in the ring, oldest first */
	struct ring_chunk *owner_prev, *owner_next;
};

/* Start from zero, with `uid` set. */
struct ring_owner {
	struct ring_chunk *open;   /* being written; the ring may take it away between writes */
	struct ring_chunk *chunks; /* oldest first */
	uint32_t uid;
	size_t n_pages;
	uint64_t oldest_id; /* of that first chunk, so that comparing owners reads only them */
	bool has_departed;
	size_t place;           /* among those with chunks */
	size_t n_set_aside;     /* chunks; the owner must outlive them */
	uint64_t n_overwritten; /* events */
};

/* With a NULL `path` the ring is in private memory. Otherwise ring_free() removes the file. */
int ring_new(const char *path, const char *session, uint64_t bytes, struct ring **out);
void ring_free(struct ring *ring);
DEFINE_CLEANUP(struct ring *, ring_free)

/* Completes the header, for whoever reads the file after a crash. */
void ring_set_start(struct ring *ring, struct trace_clocks started);
uint32_t ring_header_checksum(const struct ring_file_header *header);

int ring_rename(struct ring *ring, const char *path);

/*
 * Moves the chunks into the pages of `spare`, an unused ring whose file replaces this one's. Those
 * that do not fit are overwritten, and open ones are closed. `spare` is left only to be freed. On
 * an error the chunks have moved, but not the file.
 */
int ring_resize(struct ring *ring, struct ring *spare);

uint64_t ring_used_bytes(const struct ring *ring);

/* Closes the owner's chunk, if any, and gives it a new one with no page yet. */
int ring_open_chunk(struct ring *ring, struct ring_owner *owner);

/* NULL if the open chunk has all the pages that a chunk may have. */
struct ring_page *ring_add_page(struct ring *ring, struct ring_owner *owner);

bool ring_chunk_is_full(const struct ring *ring, const struct ring_chunk *chunk);

/* What a commit has added to a page, and the page's `commit` before and after. */
struct ring_addition {
	const uint8_t *bytes;
	uint64_t before, after;
};

/* Makes the open chunk's last page, up to `end`, visible to snapshots and to recovery. */
struct ring_addition ring_commit(struct ring_owner *owner, const uint8_t *end);

/* Adds the same to another owner's last page, which must have room. */
void ring_commit_copy(struct ring_owner *owner, struct ring_addition addition);

/* Once, when it has written its last. */
void ring_depart(struct ring *ring, struct ring_owner *owner);

struct chunk_list {
	struct ring_chunk **chunks;
	size_t count;
};

/* References to every chunk, also those set aside, each owner's oldest first. Open ones are closed.
 */
int ring_reference_all(struct ring *ring, struct chunk_list *out);

/* The same for about `bytes` of the oldest, which leave the ring without being overwritten. */
int ring_take_oldest(struct ring *ring, uint64_t bytes, struct chunk_list *out);

/* Also after the ring is freed. */
void chunk_list_release(struct chunk_list *list);

/*
 * Adds the ring's chunks to a hold, which starts from zero, or none if memory is short. It closes
 * no chunk, so it may come between two writes. Release it before the ring is freed.
 */
void ring_hold(struct ring *ring, struct chunk_list *hold);
void ring_release(struct ring *ring, struct chunk_list *hold);

/* Copies a referenced chunk into CHUNK_MAX_BYTES. Its size, or -ENOMEM if it was lost. */
ssize_t ring_chunk_read(struct ring_chunk *chunk, uint8_t *out);
