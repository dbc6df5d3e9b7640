/* Reads what `judder bench --json` wrote, as a report with the metrics NAME/cpu and NAME/gpu. */
#pragma once

#include "cli/input.h"
#include "metrics/report.h"

/* No option can apply; it warns of those that are given. Logs its errors. */
int saved_benchmarks_read(struct input *input, const struct report_options *options,
			  struct report *report);
