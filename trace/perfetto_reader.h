#pragma once

#include "trace/event.h"
#include "trace/input.h"
#include "trace/notes.h"

/* The most that a trace's tracks, interned strings and args may take at one time. */
#define PERFETTO_READER_LIMIT_MIB 256

/* Compressed packets may unpack to this many times their size, and to so many MiB more. */
#define PERFETTO_MAX_EXPANSION 200
#define PERFETTO_FREE_EXPANSION_MIB 16

/*
 * The interned strings that events use may come to this many times the size of the packets, and to
 * so many MiB more. Without a limit, the work could grow with the square of the input.
 */
#define PERFETTO_MAX_REPETITION 1000
#define PERFETTO_FREE_REPETITION_MIB 1024

/*
 * Streams a Perfetto trace into `sink`, flushing it before each read; the caller finishes it.
 *
 * Everything from perfetto_writer comes back as it went in. From other writers, track events, GPU
 * counters and render stages are read; the notes count whatever is skipped, and their spans may
 * lack a begin or an end. A trace that is cut short or damaged gives what it holds up to there, and
 * a note.
 *
 * Returns 0; -ENODATA for no input at all; -EBADMSG for something that is no Perfetto trace; -E2BIG
 * past the first limit above, -EOVERFLOW past the second and -EMSGSIZE past the third; -ELOOP for a
 * compressed packet within another; -ENOMEM; or the error of the input or the sink.
 */
int perfetto_read(struct trace_input input, struct trace_sink *sink, struct trace_notes notes);
