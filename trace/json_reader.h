#pragma once

#include "trace/input.h"
#include "trace/notes.h"
#include "trace/timeline.h"

#define JSON_READER_MAX_DEPTH 1000
#define JSON_READER_MAX_STRING_MIB 256

/* What an input is, if it is no trace: words that follow "FILE is". */
struct json_refusal {
	char found[256];
};

/*
 * Reads Chrome JSON, as docs/reference/inputs.md says. `arg_names` is timeline_builder_new()'s.
 * A trace that is cut short or broken gives its whole events up to there, and a note.
 *
 * Returns 0; -EBADMSG for something that is no trace, and fills in `refusal`; -ELOOP or -EMSGSIZE
 * past the limits above; -ENOMEM; or the error of the input.
 */
int json_read(struct trace_input input, const char *const *arg_names, struct trace_notes notes,
	      struct json_refusal *refusal, struct timeline **out);
