/*
 * One producer's way into one session's ring, and the count of what went through it. It outlives
 * the producer for as long as its chunks do. What is written must be committed before anything
 * else touches the ring.
 *
 * A feed may have mirrors in other rings. Nothing is written to those: their chunks begin and end
 * with its own, each under a head of its own, and each commit copies the bytes and counts to them.
 */
#pragma once

#include "base/macros.h"
#include "daemon/ring.h"
#include "ipc/shm.h"
#include "trace/ring/chunk_writer.h"

#define PRODUCER_NAME_BYTES 64

struct producer_identity {
	int32_t pid;
	uint32_t uid;
	char name[PRODUCER_NAME_BYTES];
};

struct feed_counts {
	uint64_t stored; /* in the ring, now or earlier */
	uint64_t dropped, unmatched, frames;
};

/* A chunk's label for a name id, valid while `ordinal` is the open chunk's. */
struct feed_label {
	uint32_t ordinal, label;
};

struct feed {
	struct ring_owner owner;
	struct ring *ring;
	uint64_t id;
	uint64_t ordinal; /* of the latest chunk */
	struct producer_identity identity;
	char state[SHM_NAME_MAX + 1];
	struct feed_counts counts;
	uint32_t n_threads;
	uint64_t unsettled_ns; /* of the latest async edge, unless a RECORD_DRAINED covers it */

	struct chunk_writer *writer;        /* from the first record until the producer departs */
	const struct record_thread *thread; /* the open chunk's current one */
	struct feed_label *labels;          /* two for each name id: as a begin and as an instant */
	size_t n_labels;
	size_t open_span_bytes; /* what its threads' stacks take */

	struct feed *mirrors, *next_mirror;
	struct feed_counts mirrored; /* its counts when they were last passed on */

	struct feed *prev, *next; /* in the session */
};

struct feed *feed_new(struct ring *ring, uint64_t id, const struct producer_identity *identity);
void feed_depart(struct feed *feed);
void feed_free(struct feed *feed);

/*
 * Makes room for `bound` bytes in the open chunk, which may be a new one, with `thread` current
 * unless it is NULL. False if memory is short.
 */
bool feed_reserve(struct feed *feed, const struct record_thread *thread, size_t bound);

/* Writes into reserved room. A `name_id` other than 0 says that the record has only that name. */
void feed_put(struct feed *feed, const struct record *record, uint16_t name_id);

/* Both of those. An event that cannot be stored is counted as dropped. */
bool feed_write(struct feed *feed, const struct record_thread *thread, const struct record *record,
		uint16_t name_id);

/* Notes that every thread has been drained up to this time, if async spans need to know. */
void feed_settle(struct feed *feed, uint64_t drained_ns);

/* Has a trace close the spans that are open here, as it does where chunks are missing. */
void feed_mark_gap(struct feed *feed);

/* Both must be committed. The mirror is of the same producer and state, and has no mirrors. */
void feed_add_mirror(struct feed *feed, struct feed *mirror);
/* Each goes on by itself, in a new chunk. */
void feed_release_mirrors(struct feed *feed);

/* Also forgets the current thread, which may be renamed or freed afterwards. */
void feed_commit(struct feed *feed);

static inline size_t
feed_label_index(bool is_instant, uint16_t name_id)
{
	return 2 * (size_t)name_id + is_instant;
}

/* What grows with the producer's names and open spans. */
static inline size_t
feed_heap_bytes(const struct feed *feed)
{
	return feed->n_labels * sizeof(*feed->labels) + feed->open_span_bytes;
}

/* After writing them to the open chunk. */
static inline void
feed_count_events(struct feed *feed, uint32_t count)
{
	feed->owner.open->n_events += count;
	feed->counts.stored += count;
}
