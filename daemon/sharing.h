/*
 * Sessions that agree on each of a producer's categories take the same bytes from it, so one feed
 * encodes them and the others are its mirrors (feed.h). A session that began inside a span must not
 * get that span's end, and so shares only once the same spans are open in both. A ring that has no
 * room for a chunk of each producer shares only with rings of its size.
 *
 * Call these between drains, when every feed is committed.
 */
#pragma once

#include "daemon/daemon.h"

struct producer;

/* A producer's part, as masks of sessions. Start from zero. */
struct sharing {
	bool may_grow;
	uint32_t mirrors;
	uint32_t crowded; /* those whose ring has overwritten all of the producer's chunks */
	uint32_t mirrors_of[SESSIONS_MAX];
};

/* Lets every session share that can, and no other. */
void sharing_update(struct producer *producer);

/* After the name table has grown, and before a record with a new name is decoded. */
void sharing_follow_names(struct producer *producer);

/* Before a session leaves or changes: it and those that it shares with each go on alone. */
void sharing_end(struct producer *producer, uint32_t slot);

/* The session whose feed is written for this one, which may be itself. */
uint32_t sharing_writer_of(const struct producer *producer, uint32_t slot);
