/*
 * A sink that passes a trace on at once, and adds each frame's verdict to it later.
 *
 * It gathers a timeline beside the trace, and judges that with the code of a report. To bound its
 * memory it does so in rounds: each writes the verdicts that are settled, and carries over to the
 * next only what the others depend on. docs/reference/trace-format.md says when reports differ.
 */
#pragma once

#include "metrics/surroundings.h"
#include "trace/event.h"

/*
 * Takes over `next`, which must take frames, even on failure. `continuous` is a list of patterns
 * or NULL, and outlives the sink.
 */
int annotator_new(struct trace_sink *next, const char *continuous, struct trace_sink **out);

/*
 * Between two of a ring's chunks: runs a round if `round_events` have gathered, and enough beside
 * what was carried over. Without this the whole trace is one round.
 */
int annotator_end_chunk(struct trace_sink *sink, size_t round_events);

/* Before each round but the last, `add` may add what the trace will only say at its end. */
void annotator_foresee(struct trace_sink *sink,
		       void (*add)(void *context, struct surroundings *surroundings),
		       void *context);
