/* Totals for each app, surface and state, under a cap that no app or user can use up alone. */
#pragma once

#include "daemon/telemetry/frame_totals.h"

/* Totals whose surfaces have been gone this long make way for others. */
#define FRAME_TABLE_KEEPS_NS NS_PER_HOUR

struct frame_table;

struct frame_table *frame_table_new(void);
/* After every surface has ended. */
void frame_table_free(struct frame_table *table);

/* Surfaces that go on count into new totals. */
void frame_table_clear(struct frame_table *table);

/* Over a lower cap, the newest totals are dropped. */
void frame_table_set_cap(struct frame_table *table, size_t max_series);

/* As in live_listener. Times are CLOCK_BOOTTIME ns. */
void frame_table_take_frame(struct frame_table *table, const struct heard_surface *surface,
			    const struct heard_frame *heard);
void frame_table_end_surface(const struct heard_surface *surface, uint64_t now_ns);

void frame_table_take_snapshot(struct frame_table *table, const struct saved_snapshot *snapshot,
			       const struct ledger *ledger);

struct frame_table_use {
	size_t n_series; /* of those under the cap */
	uint64_t n_overflow_frames;
};

struct frame_table_use frame_table_use(const struct frame_table *table);

int frame_table_describe(const struct frame_table *table, Control__Telemetry *telemetry);
