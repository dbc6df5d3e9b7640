/*
 * A report in each of the forms of docs/reference/report-formats.md. Each returns 0 or a
 * negative errno, and leaves it to the caller to check `out` for write errors and to log.
 */
#pragma once

#include "base/json_document.h"
#include "metrics/report.h"

int report_write_text(const struct report *report, FILE *out);
int report_write_json(const struct report *report, FILE *out);

/* The members of a missed frame that say how late it was, and why. */
void report_add_miss_json(struct json_document *json, const struct missed_frame *missed);

/* The members that a counter and a span have in the HTML's data too. */
void report_add_counter_json(struct json_document *json, const struct counter_report *counter);
void report_add_span_json(struct json_document *json, const struct span_node *span);

/* Warns on stderr if there are no frames, or too many metrics for a column each. */
int report_write_csv(const struct report *report, FILE *out);

/* The top-level metrics. For estimates, ".submit_estimates" is added to `test_suite`. */
int report_write_fuchsiaperf(const struct report *report, const char *test_suite, FILE *out);
