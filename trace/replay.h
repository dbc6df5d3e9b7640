#pragma once

#include "trace/merge.h"

/*
 * Gives a sink what merge_run() made; the caller finishes it. A span that does not nest on its
 * track goes on a lane beside it. Returns 0, -ENOMEM or the sink's error.
 */
int replay(const struct merge *merge, struct trace_sink *sink);
