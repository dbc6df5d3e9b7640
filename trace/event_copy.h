#pragma once

#include "trace/event.h"

/* The memory that a copy takes. */
size_t trace_event_size(const struct trace_event *event);

/* With all that it points to, in one block for free(). NULL if memory is short. */
struct trace_event *trace_event_copy(const struct trace_event *event);
