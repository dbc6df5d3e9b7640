/* What is known about one input. docs/metrics.md defines every number in it. */
#pragma once

#include "base/cleanup.h"
#include "base/frame_sources.h"
#include "metrics/cause.h"
#include "metrics/frame.h"
#include "trace/notes.h"
#include "trace/text_table.h"

struct report_options {
	/* A surface, Scenic client or swap chain, or NULL for all. */
	const char *surface;
	/* From the input's start; `to_ns` is excluded. */
	int64_t from_ns, to_ns;
	/* A list of patterns for the surfaces that never rest, or NULL. */
	const char *continuous;
	bool lists_spans;   /* also in a trace whose spans are not listed by default */
	bool keeps_samples; /* of the counters */
};

#define REPORT_OPTIONS_INIT        \
	{                          \
		.to_ns = INT64_MAX \
	}

struct surface_report {
	char *name;
	int32_t pid;
	enum frame_timing timing;
	struct frame_sources sources; /* of an unmodified app */
	int64_t unfinished_ns; /* how long its last frame has been open, if that is long; else 0 */
	uint64_t n_without_fate; /* frames that were neither presented nor dropped */
	struct metric_set set;
};

/* Its texts are the report's. */
struct missed_frame {
	uint32_t surface; /* an index */
	uint64_t frame;
	int64_t ts_ns; /* its begin */
	bool is_dropped;
	uint64_t refreshes; /* 0 if it was dropped */
	const char *state;  /* the app's at its begin, or NULL */
	struct evidence evidence;
};

/* It holds until the next. NAN is a gap. */
struct counter_sample {
	int64_t ts_ns;
	double value;
};

typedef ARRAY_OF(struct counter_sample) counter_samples;

struct counter_report {
	char *name; /* unique */
	char *unit;
	char *process; /* "" if it has none, or one with no name */
	int32_t pid;
	double min, max, avg;
	counter_samples samples; /* if asked for: each change, and one at the end */
};

/* The spans of one name under one chain of parents. */
struct span_node {
	char *name;
	unsigned depth;
	uint64_t count;
	double total_ms, self_ms, max_ms;
};

typedef ARRAY_OF(char *) text_list;

/* 0 or -ENOMEM. */
int text_list_add(text_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
void text_list_free(text_list *list);

#define REPORT_SOURCE_BENCH "judder bench"

static inline bool
is_bench_source(const char *source)
{
	return source && strcmp(source, REPORT_SOURCE_BENCH) == 0;
}

/* How benchmarks were run. The texts are the report's, and NULL where it does not say. */
struct bench_setup {
	const char *renderer, *size, *msaa;
	const char *timing; /* of CPU and GPU: "apart" or "together" */
};

struct report {
	const char *source;  /* what the frames are from: "judder", "Chromium", ...; NULL if none */
	int64_t start_ns;    /* of the input, on the clock of every ts_ns */
	int64_t duration_ns; /* of the part that was measured */
	struct metric_set set; /* whatever belongs to no surface of judder's */

	bool has_surfaces;                        /* the input is of a kind that can have them */
	ARRAY_OF(struct surface_report) surfaces; /* the one with the most frames first */
	ARRAY_OF(struct missed_frame) missed;     /* in time order */
	ARRAY_OF(struct counter_report) counters; /* by name */
	ARRAY_OF(struct span_node) spans;         /* depth first, the largest total first */
	struct bench_setup bench;
	text_list notes;
	struct text_table texts;

	/* What options.surface can name in this input, each once, and whether it named any. */
	text_list choices;
	bool has_chosen;

	bool is_incomplete; /* memory was short */
};

struct report *report_new(void);
void report_free(struct report *report);
DEFINE_CLEANUP(struct report *, report_free)

/* A copy that lasts as long as the report. NULL for NULL, or if memory is short. */
const char *report_keep_text(struct report *report, const char *text);

void report_note(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* "TEXT: COUNT", unless the count is 0. */
void report_note_count(struct report *report, const char *text, uint64_t count);

/* For a reader to add its own. */
struct trace_notes report_notes(struct report *report);

void report_add_choice(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a surface to the choices. True if `wanted` is its NAME, PID or PID:NAME. */
bool report_choose_surface(struct report *report, const char *wanted, int32_t pid,
			   const char *name);

/* 0, or -ENOMEM if anything is missing from it for that reason. */
int report_status(const struct report *report);

/* The first surface's metrics if there is one, or else `set`. */
const struct metric_set *report_main_set(const struct report *report);

/*
 * Steps through the top-level metrics, from NULL to NULL: the first surface's, and then those of
 * `set` that have other names.
 */
const struct metric *report_next_metric(const struct report *report, const struct metric *previous);

/* Whether a time on the input's clock is in the part to be measured. */
static inline bool
report_covers(const struct report *report, const struct report_options *options, int64_t ts_ns)
{
	return ts_ns - report->start_ns >= options->from_ns &&
	       ts_ns - report->start_ns < options->to_ns;
}

/* Sets `start_ns` and `duration_ns`, from the input's first and last times. */
void report_set_extent(struct report *report, const struct report_options *options,
		       int64_t start_ns, int64_t end_ns);

/* The order of a trace's misses: by time, surface and number. */
int missed_frame_compare(const void *a, const void *b);
/* Or NULL. A number alone does not tell, as it starts again in a surface that replaces another. */
const struct missed_frame *report_miss_of_row(const struct report *report, size_t surface,
					      const struct frame_row *row);
