#pragma once

#include "metrics/machine.h"
#include "metrics/report.h"

/* Deeper spans have their metric, but no place in the tree. */
#define SPAN_TREE_MAX_DEPTH 32

/*
 * Adds a `span/NAME` metric for each name, and the tree. `is_chosen` says which processes count, by
 * the index of their tracks; with NULL, all do.
 */
int spans_measure(const struct labelled *trace, const struct machine *machine,
		  const struct report_options *options, const bool *is_chosen,
		  struct report *report);
