/* Where a command's result goes: a file that appears whole, or standard output for "-". */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"
#include "base/write_error.h"

struct output;

/* These log their errors. A binary output is refused on a terminal. */
int output_open(const char *path, bool binary, struct output **out);
int output_write(struct output *output, const void *data, size_t size);
int output_commit(struct output *output);

/* A stream for writing to the output; NULL, and logged, if there can be none. */
FILE *output_begin_text(struct output *output);

/* Closes the stream. Commits the output unless a write has failed, or `result` is a negative errno.
 */
int output_end_text(struct output *output, FILE *stream, int result);

/* A binary output in the current directory, named after the time. It replaces no other file. */
int output_open_new_trace(struct output **out);

/*
 * Commits a file under a name that says it is incomplete, and replaces no other. -ENOTSUP, which is
 * not logged, if the output is no file.
 */
int output_commit_incomplete(struct output *output);

/* Whether what a child prints would land in the output. */
bool output_is_stdout(const struct output *output);

/* For those who write to output_fd() themselves: logs a negative errno, and returns it. */
int output_failed(const struct output *output, int error);

int output_fd(const struct output *output);

/* For messages: the path, or "standard output". */
const char *output_name(const struct output *output);

/* Discards a file that was not committed. */
void output_free(struct output *output);
DEFINE_CLEANUP(struct output *, output_free)

/* Turns a signal that a failed write raises into an errno. A child is not affected. */
void survive_signal(int number);
