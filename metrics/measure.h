#pragma once

#include "metrics/report.h"
#include "trace/timeline.h"

/* Adds all that a trace gives to a report. 0 or -ENOMEM. */
int measure_timeline(const struct timeline *timeline, const struct report_options *options,
		     struct report *report);

/* The args that it reads. The caller frees the list, which ends with NULL. */
const char **measure_arg_names(void);
