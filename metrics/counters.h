#pragma once

#include "metrics/machine.h"
#include "metrics/report.h"

/* Adds each counter's range and its mean over time, and its samples if the options ask. */
int counters_measure(const struct timeline *timeline, const struct machine *machine,
		     const struct report_options *options, struct report *report);
