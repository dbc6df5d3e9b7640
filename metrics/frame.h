/* One frame of one of judder's surfaces, as it passes through the frame engine. */
#pragma once

#include "metrics/metric.h"

/* For a time or a length. Known ones are within INT64_MAX / 4 of 0. */
#define UNKNOWN_NS INT64_MIN

enum frame_timing {
	TIMING_SUBMIT, /* estimates */
	TIMING_PRESENTED,
};

static inline const char *
report_timing_name(enum frame_timing timing)
{
	return timing == TIMING_PRESENTED ? "presented" : "submit";
}

/* What one name took of a frame. Names are numbers that the engine's owner chooses. */
struct frame_pass {
	uint32_t name;
	bool is_gpu;
	int64_t time_ns;
	int64_t length_ns; /* of a CPU pass's spans, sleep included */
};

typedef ARRAY_OF(struct frame_pass) frame_passes;

/* What the render thread did, beside its CPU time. docs/reference/trace-format.md defines them. */
struct thread_times {
	int64_t run_queue_ns, driver_wait_ns, prior_cpu_ns, prior_run_queue_ns;
};

#define THREAD_TIMES_UNKNOWN \
	((struct thread_times){ UNKNOWN_NS, UNKNOWN_NS, UNKNOWN_NS, UNKNOWN_NS })

struct frame {
	/* What was reported. */
	uint64_t number;
	int64_t begin_ns, target_ns, submit_ns, swap_end_ns;
	int64_t latched_ns, presented_ns, dropped_ns;
	int64_t refresh_ns; /* 0 if unknown */
	uint32_t output;    /* a number that the owner chose; 0 if none was named */
	int64_t cpu_time_ns, gpu_start_ns, gpu_time_ns;
	int64_t gpu_end_ns; /* can be known without the other two, from a fence */
	/* In an unmodified app: what its thread ran, or waited for a core, before the begin. */
	int64_t lead_ns;
	struct thread_times thread_times;
	frame_passes passes;
	bool is_cancelled, has_variable_refresh;

	/* What came between the frame before it and its begin. */
	bool follows_loss;
	int64_t rest_ns;
	int64_t n_cancelled; /* frames */

	/* The verdict. */
	enum frame_timing timing;
	enum frame_outcome outcome;
	bool spans_suspend;
	int64_t tick_ns;                /* if it was drawn */
	int64_t frame_time_ns, idle_ns; /* the gap before its tick is at most one of these */
	int64_t late_by_ns;             /* if it was delayed */
	uint64_t missed_refreshes;
	int64_t cadence_ns;
};

static inline bool
is_known(int64_t ns)
{
	return ns != UNKNOWN_NS;
}

static inline int64_t
ns_between(int64_t from_ns, int64_t to_ns)
{
	return is_known(from_ns) && is_known(to_ns) ? to_ns - from_ns : UNKNOWN_NS;
}

static inline bool
thread_times_are_known(const struct thread_times *times)
{
	return is_known(MAX(MAX(times->run_queue_ns, times->driver_wait_ns),
			    MAX(times->prior_cpu_ns, times->prior_run_queue_ns)));
}

/* Stands in for an unknown refresh where the cadence is shorter. */
#define SHORTEST_ASSUMED_REFRESH_NS INT64_C(16000000)

static inline int64_t
frame_assumed_refresh(const struct frame *frame)
{
	return MAX(frame->cadence_ns, SHORTEST_ASSUMED_REFRESH_NS);
}

/* The unit of its lateness. */
static inline int64_t
frame_refresh(const struct frame *frame)
{
	return frame->refresh_ns ?: frame_assumed_refresh(frame);
}

/* Copies what can be reported after a verdict and has no bearing on it. */
void frame_take_details(struct frame *frame, const struct frame *news);

/* The lengths that follow from a frame's times. */
struct frame_latencies {
	int64_t unaccounted, display_latency, target_to_display, submit_to_latch, latch_to_display;
	int64_t submit_to_gpu_finish;
};

struct frame_latencies frame_latencies(const struct frame *frame);
