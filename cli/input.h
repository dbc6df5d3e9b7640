/*
 * A file or standard input, unpacked if it is gzipped and recognised by its content. Long reads
 * show progress on a terminal. Every function logs its errors.
 */
#pragma once

#include "trace/input.h"
#include "trace/notes.h"
#include "trace/timeline.h"

enum input_format {
	INPUT_PERFETTO,
	INPUT_JSON,       /* not yet known to be a trace */
	INPUT_REPORT,     /* JSON that starts as `judder report` starts its own */
	INPUT_BENCHMARKS, /* and as `judder bench` does */
	INPUT_TEXT,       /* any other text, UTF-16 too: perhaps a CSV log */
};

struct input;

/* "-" is standard input. Refuses what is empty, or none of the formats above. */
int input_open(const char *path, struct trace_notes notes, struct input **out);
void input_free(struct input *input);
DEFINE_CLEANUP(struct input *, input_free)

enum input_format input_format(const struct input *input);

/* For messages: the path, or "standard input". */
const char *input_name(const struct input *input);

/* Whether writing to `path`, which may be "-", would replace the input. */
bool input_is_at(const struct input *input, const char *path);

/* Its unpacked bytes from the first on, for one reader. */
struct trace_input input_stream(struct input *input);

/* Logs why a reader of the stream failed, unless the stream has done so. Returns `error`. */
int input_failed(struct input *input, int error);

/* Logs that the input is `found`, such as "a saved report", and what is accepted. -EBADMSG. */
int input_refuse(const struct input *input, const char *found);

/*
 * Reads a Perfetto or JSON trace whole. `arg_names` ends with NULL, and lists the args to keep;
 * without a list, all that a conversion needs is kept.
 */
int input_read_timeline(struct input *input, const char *const *arg_names, struct timeline **out);
