/*
 * Finds the saved snapshot that holds one of the frames of a bucket or a counter. A frame may be
 * judged before its snapshot is saved, or after.
 */
#pragma once

#include "daemon/ledger.h"
#include "ipc/telemetry.h"

/* A longer name does not fit OpenMetrics' limit. */
#define EXEMPLAR_NAME_SIZE 121
#define EXEMPLAR_CANDIDATES 4

/* Times are CLOCK_BOOTTIME ns. */
struct notable_frame {
	int64_t at_ns;
	double value;
	int32_t pid;
};

struct saved_snapshot {
	char name[EXEMPLAR_NAME_SIZE]; /* "" for none */
	int64_t since_ns, until_ns;
};

/* Start from zero. */
struct exemplar {
	struct notable_frame candidates[EXEMPLAR_CANDIDATES]; /* the newest first */
	struct notable_frame chosen;
	uint64_t wall_ns;
	char incident[EXEMPLAR_NAME_SIZE]; /* "" until one is chosen */
};

/* `latest` is the last snapshot with frames that has been saved. */
void exemplar_take_frame(struct exemplar *exemplar, struct notable_frame frame,
			 const struct saved_snapshot *latest);

/* The ledger says how far back the snapshot goes for each process. */
void exemplar_take_snapshot(struct exemplar *exemplar, const struct saved_snapshot *snapshot,
			    const struct ledger *ledger);

void exemplar_choose(struct exemplar *exemplar, struct notable_frame frame,
		     const struct saved_snapshot *snapshot);

/* Adds it to the series, if one has been chosen. 0, or -ENOMEM, also for a NULL series. */
int exemplar_describe(const struct exemplar *exemplar, Control__Series *series, size_t bucket);
