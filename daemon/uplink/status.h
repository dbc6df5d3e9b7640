/* How the uplink's queues are doing, for `judder status`, the log and the uplink's own metrics. */
#pragma once

#include "base/macros.h"
#include "daemon/uplink/uplink.h"

enum queue {
	QUEUE_REMOTE_WRITE, /* of batches */
	QUEUE_UPLOAD,       /* of snapshots */
	N_QUEUES,
};

struct queue_status {
	/* The queue's owner writes these, and then calls status_changed(). */
	bool is_on;
	uint64_t backlog, backlog_bytes;
	uint64_t oldest_wall_ns;   /* of the backlog; 0 if unknown */
	uint64_t sent, sent_bytes; /* since the start, as are the next three */
	uint64_t refused;          /* for good, by the server */
	uint64_t dropped;          /* given up on the device */
	uint64_t repeats;          /* turned down after an attempt that may have arrived */
	char note[128];            /* why the backlog waits although nothing fails, or "" */

	/* The calls below keep these. Times are BOOTTIME, and 0 for never. */
	bool is_failing;
	uint64_t errors, error_ns, success_ns;
	char error[400];
};

struct queue_status *status_of(struct uplink *uplink, enum queue queue);
void status_changed(struct uplink *uplink);

/* Both imply status_changed(). An error is logged, unless it only repeats the one before. */
void status_note_error(struct uplink *uplink, enum queue queue, const char *format, ...)
	PRINTF_LIKE(3, 4);
void status_note_success(struct uplink *uplink, enum queue queue);

int status_start(struct uplink *uplink);
void status_stop(struct uplink *uplink);
