/* What the writers of a report's page share. docs/reference/report-formats.md has its limits. */
#pragma once

#include "cli/html/columns.h"
#include "metrics/report.h"

/* A surface, or the frames of another program's trace or log. */
struct view {
	const struct surface_report *surface; /* NULL for the latter */
	const struct metric_set *set;
	const struct metric *frame_time; /* or NULL */
	/* The set's frames. A saved report has none, and gets a row for each frame time. */
	size_t n_rows;
	bool *is_explained; /* by row */
};

struct report_page {
	struct page page;
	const struct report *report;
	ARRAY_OF(struct view) views; /* the report's surfaces come first, in their order */
};

/* The row of a metric's value. */
static inline size_t
row_of_value(const struct metric *metric, size_t index)
{
	return metric->frames.count > 0 ? metric->frames.items[index] : index;
}

/*
 * Each adds its keys to the JSON; an int is 0 or -ENOMEM. The metrics come last: they take what
 * room is left, and need the `is_explained` that the misses set.
 */
void report_page_add_views(struct report_page *page);
int report_page_add_misses(struct report_page *page);
int report_page_add_counters(struct report_page *page);
int report_page_add_metrics(struct report_page *page);
