/*
 * The batches that wait to be sent, a file each, and the one that was delivered last. Files are
 * only appended to and never synced: a kill loses nothing, and a power cut what the kernel had not
 * yet written. What the disk does not take waits in memory. Only the batch that this process is
 * adding to is open, so a batch never changes once it may have been sent.
 */
#pragma once

#include "base/cleanup.h"
#include "daemon/uplink/batch.h"

#define SPOOL_MEMORY_MAX_BYTES ((size_t)2 << 20)

struct spool;

/* Makes the directory, and finds what is in it. */
int spool_open(const char *directory, uint64_t max_bytes, struct spool **out);
void spool_free(struct spool *spool);
DEFINE_CLEANUP(struct spool *, spool_free)

/* Adds to the open batch, or opens one. After any error but -ENOMEM, the reading is in memory. */
int spool_add(struct spool *spool, const Spool__Reading *reading);
bool spool_open_batch_is_full(const struct spool *spool);
void spool_close_batch(struct spool *spool);

/* Drops the oldest batches until the rest fit, and says how many. */
size_t spool_trim(struct spool *spool, bool spare_oldest);

/* Of the closed batches, which the calls below are about. The oldest has index 0. */
size_t spool_count(const struct spool *spool);
uint64_t spool_bytes(const struct spool *spool);
uint64_t spool_oldest_number(const struct spool *spool); /* never 0, and never used again */

/* A file that cannot be read counts as damage. An error is a shortage, which may pass. */
int spool_load(const struct spool *spool, size_t index, struct batch *out);
int spool_load_delivered(const struct spool *spool, struct batch *out);

int spool_stamp_oldest(struct spool *spool, int64_t offset_ms); /* 0 or -ENOMEM */
void spool_remove_oldest(struct spool *spool, bool was_delivered);
