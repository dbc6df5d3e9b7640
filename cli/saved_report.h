/* Reads back what report_write_json() wrote, so that a baseline need not be kept as a trace. */
#pragma once

#include "cli/input.h"
#include "metrics/report.h"

/* Of the options, only `surface` can apply; it warns of the others. Logs its errors. */
int saved_report_read(struct input *input, const struct report_options *options,
		      struct report *report);
