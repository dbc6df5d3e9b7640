/* A log with a row for each frame, as PresentMon and MangoHud write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/cleanup.h"

enum frame_log_kind {
	FRAME_LOG_PRESENTMON,
	FRAME_LOG_MANGOHUD,
};

/* Lengths of time are in ms. */
enum frame_log_column {
	COLUMN_FRAME_TIME,
	COLUMN_CPU_BUSY,
	COLUMN_GPU_BUSY,
	COLUMN_DISPLAY_LATENCY,
	COLUMN_UNTIL_DISPLAYED,
	COLUMN_ANIMATION_ERROR,
	COLUMN_DROPPED, /* 1 or 0 */
	COLUMN_FPS,
	COLUMN_CLOCK,
	N_LOG_COLUMNS
};

/* A cell is NAN if it has no number. No sum of the cells that are in ms can overflow. */
struct frame_log_row {
	double cells[N_LOG_COLUMNS];
	uint32_t chain; /* an index; 0 if the log has no chains */
};

struct swap_chain {
	char *application, *address;
	uint32_t pid;
	size_t n_rows;
};

struct frame_log_column_info {
	const char *name; /* NULL if the log has no such column */
	/* These are for COLUMN_CLOCK. */
	double unit_ns;      /* 0 if the name does not tell */
	bool is_frame_start; /* or else the frame's end */
};

struct frame_log {
	enum frame_log_kind kind;
	struct frame_log_column_info columns[N_LOG_COLUMNS];
	ARRAY_OF(struct frame_log_row) rows;
	ARRAY_OF(struct swap_chain) chains; /* in the order of their first rows */
};

static inline void
frame_log_free(struct frame_log *log)
{
	if (!log)
		return;
	ARRAY_FOR_EACH (chain, &log->chains) {
		free(chain->application);
		free(chain->address);
	}
	free(log->chains.items);
	free(log->rows.items);
	free(log);
}
DEFINE_CLEANUP(struct frame_log *, frame_log_free)
