/*
 * A session whose chunks go to a pipe as they come, so that a recording of any length is whole.
 * Its ring holds only what the reader has not yet taken, and overwrites only if that falls behind.
 */
#pragma once

#include "daemon/exporter.h"

struct stream;

/* The pipe has been closed. `result` is NULL after an error. */
typedef void stream_callback(void *data, int error, const struct export_result *result);

/* Takes over the session and the pipe, even if it fails. */
int stream_new(struct session *session, int pipe_fd, stream_callback *on_end, void *data,
	       struct stream **out);
void stream_free(struct stream *stream);

/* Stops recording. `on_end` is called from the loop, once the rest has been written. */
void stream_finish(struct stream *stream);

/* Of a session that is a stream. */
struct stream *stream_of(const struct session *session);
