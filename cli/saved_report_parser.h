#pragma once

#include "metrics/report.h"
#include "trace/input.h"

/* A surface, as a saved missed frame refers to it. */
struct surface_name {
	char *name;
	int32_t pid;
};

typedef ARRAY_OF(struct surface_name) surface_names;

/*
 * Fills an empty report, with all top-level metrics in `set`. Each missed frame's surface goes into
 * `owners`, which the caller frees. Unknown keys are skipped, and a file that breaks off gives what
 * was whole before that, and a note. -EBADMSG if it has no metrics; -ELOOP if it is too deep.
 */
int saved_report_parse(struct trace_input input, struct report *report, surface_names *owners);
