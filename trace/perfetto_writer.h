#pragma once

#include "trace/event.h"

/* A sink that writes a Perfetto trace. Every write to `output` ends on a packet boundary. */
int perfetto_writer_new(struct trace_output output, struct trace_sink **out);
