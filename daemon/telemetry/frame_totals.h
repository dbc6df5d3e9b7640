/* The counters and histograms of the frames that share their labels. */
#pragma once

#include "daemon/live/listener.h"
#include "daemon/telemetry/exemplar.h"
#include "metrics/cause.h"

#define HISTOGRAM_BUCKETS_MAX 12

enum frame_label {
	LABEL_APP,
	LABEL_SURFACE,
	LABEL_APP_STATE,
	LABEL_TIMING,
	LABEL_OVERFLOW,
	N_FRAME_LABELS,
};

enum frame_histogram {
	HISTOGRAM_FRAME_TIME,
	HISTOGRAM_CPU_TIME,
	HISTOGRAM_GPU_TIME,
	HISTOGRAM_DISPLAY_LATENCY,
	N_FRAME_HISTOGRAMS,
};

enum frame_counter {
	COUNTER_DRAWN,
	COUNTER_DROPPED,
	COUNTER_SUPERSEDED,
	COUNTER_MISSED_REFRESHES,
	N_FRAME_COUNTERS,
};

struct histogram {
	uint64_t created_ns; /* 0 until it has a value: most apps lack some of the times */
	double sum_ns;
	uint64_t buckets[HISTOGRAM_BUCKETS_MAX];
};

/* Start from zero, but for the first two. */
struct frame_totals {
	const char *labels[N_FRAME_LABELS];
	uint64_t created_ns;

	uint64_t counters[N_FRAME_COUNTERS], missed[N_CAUSES];
	struct histogram histograms[N_FRAME_HISTOGRAMS];
	struct exemplar by_frame_time[HISTOGRAM_BUCKETS_MAX], by_cause[N_CAUSES];
};

/* How many series in Prometheus one of them can become. */
size_t frame_totals_series(void);

void frame_totals_add(struct frame_totals *totals, const struct heard_frame *heard, int32_t pid,
		      const struct saved_snapshot *latest);

void frame_totals_take_snapshot(struct frame_totals *totals, const struct saved_snapshot *snapshot,
				const struct ledger *ledger);

/* Adds the families, and gives them for the next call, until another is added. */
Control__Family **frame_totals_add_families(Control__Telemetry *telemetry);
int frame_totals_describe(const struct frame_totals *totals, Control__Family **added);
