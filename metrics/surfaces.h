#pragma once

#include "metrics/machine.h"
#include "metrics/report.h"

/*
 * Adds judder's own surfaces and their missed frames to the report. Marks the processes of those
 * that the options chose in `is_chosen`, by the index of their tracks.
 */
int surfaces_measure(const struct labelled *trace, const struct machine *machine,
		     const struct report_options *options, struct report *report, bool *is_chosen);
