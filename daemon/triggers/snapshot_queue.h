/* The snapshots that the daemon takes by itself: each waits until it is due, and for its turn. */
#pragma once

#include "daemon/exporter.h"

struct snapshot_queue;

/* The owner fills in the first part, and may change it for as long as the snapshot waits. */
struct queued_snapshot {
	struct session *session; /* NULL once it no longer waits */
	uint64_t since_ns;       /* CLOCK_BOOTTIME */
	uint64_t due_ns;         /* CLOCK_MONOTONIC, so a suspend does not count. Only to raise. */
	struct incident incident;
	/* May be NULL. Its last chance to add to the incident, with the sources up to date. */
	void (*on_take)(struct queued_snapshot *snapshot);
	/* `failure` is NULL if it was saved. May free the snapshot. */
	void (*on_done)(struct queued_snapshot *snapshot, const char *failure);

	struct snapshot_queue *queue;
	struct chunk_list hold;
	bool holds_buffers; /* the hold has what was still in the apps' buffers, too */
	struct exporter *exporter;
	struct queued_snapshot *prev, *next;
};

/* NULL if memory is short. */
struct snapshot_queue *snapshot_queue_new(struct daemon *daemon);

/* Takes every snapshot now, and runs the event loop until they are written. */
void snapshot_queue_free(struct snapshot_queue *queue);

/* What the ring holds now will be in it. Safe while buffers are being drained. */
void snapshot_queue_add(struct snapshot_queue *queue, struct queued_snapshot *snapshot);

/* Takes the snapshots that wait for this session now. */
void snapshot_queue_flush(struct snapshot_queue *queue, const struct session *session);
