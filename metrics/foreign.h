/*
 * The frames of other programs. Each function adds to the report's `set`, and names its `source`
 * if it finds anything. The report's extent has been set.
 */
#pragma once

#include "metrics/report.h"
#include "trace/timeline.h"

/* Chromium's and Scenic's. */
void foreign_measure(const struct timeline *timeline, const struct report_options *options,
		     struct report *report);

/* The names of the args that it reads, ending with NULL. */
extern const char *const foreign_arg_names[];
