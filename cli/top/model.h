/* What `judder top` shows: the daemon's latest reply, and what it keeps of the earlier ones. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "cli/top/gpus.h"

/* One interval has too few frames for a p99. */
#define TOP_WINDOW_NS (10 * NS_PER_S)
#define TOP_HISTORY 256

#define TOP_NO_FRAMES_RECORDED                                                                \
	"no session records frames: start one with 'judder start NAME', or let the category " \
	"'frame' into one that runs"

struct top_counts {
	uint64_t drawn, delayed, dropped, superseded, missed_refreshes;
	uint64_t n_frame_times;
	double frame_time_sum_ms;
};

/* One interval of a surface's history. */
struct top_beat {
	float longest_ms, mean_ms; /* 0 without a frame time */
	bool has_miss;
};

/* One interval's part of the window. */
struct top_slice {
	uint64_t start_ns, n_frame_times;
	double *longest_ms;
	size_t n_longest;
};

struct top_miss {
	uint64_t frame, refreshes, at_ns;
	bool is_dropped;
	char cause[32]; /* "" until there is a miss */
	char explanation[512];
};

struct top_row {
	uint64_t id;
	int32_t pid;
	char app[128], name[256];
	bool is_estimate;
	const Control__TopSurface *news; /* in the latest reply; NULL if it ended before that */
	Control__TopSurface__Activity activity;
	uint64_t seen_ns;

	struct top_counts interval, total;
	double longest_ms, p99_ms; /* NAN if the interval has no frame time */
	struct top_miss miss;

	ARRAY_OF(struct top_slice) window;
	struct top_beat history[TOP_HISTORY];
	size_t n_beats; /* ever */
};

/* Start from zero. Times are CLOCK_BOOTTIME. */
struct top_model {
	Control__Reply *reply;
	const Control__Top *top; /* NULL before the first reply */
	char problem[640];       /* if it is set, the rest is out of date and must not be shown */
	uint64_t started_ns, updated_ns, n_updates;
	ARRAY_OF(struct top_row *) rows; /* those that miss most first */
	struct top_gpus gpus;
};

/* Takes over a reply that has a Top. 0 or -ENOMEM. */
int top_model_update(struct top_model *model, Control__Reply *reply, uint64_t now_ns);
void top_model_clear(struct top_model *model);

/* NULL if there is none. */
struct top_row *top_model_find(const struct top_model *model, uint64_t id);

/* NAN without a frame time. */
double top_fps(const struct top_counts *counts);

static inline uint64_t
top_misses(const struct top_counts *counts)
{
	return counts->delayed + counts->dropped;
}

const char *top_activity_name(Control__TopSurface__Activity activity);
