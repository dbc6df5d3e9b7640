#pragma once

#include "trace/event.h"
#include "trace/notes.h"

/* Lanes become threads with tids from here up. Linux's stay below 2^22. */
#define JSON_FIRST_LANE_TID 1000000000

/*
 * A sink that writes the JSON of docs/reference/converting.md. An end must come after its
 * begin. From the first flow on, the output waits in a temporary file until the trace is finished.
 * An event on a track that is not declared is -EINVAL.
 */
int json_writer_new(struct trace_output output, struct trace_notes notes, struct trace_sink **out);
