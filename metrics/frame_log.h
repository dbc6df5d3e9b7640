/* The frames of a PresentMon or MangoHud log. */
#pragma once

#include "metrics/report.h"
#include "trace/frame_log.h"

/* Sets the report's source and extent, and adds to its `set`. The log starts at time 0. */
void frame_log_measure(const struct frame_log *log, const struct report_options *options,
		       struct report *report);
