#include "daemon/stream.h"

#include <event2/event.h>

#include "base/clock.h"

#define FLUSH_DELAY_NS (200 * NS_PER_MS)
#define BATCH_MIN_BYTES (128 * KIB)
#define BATCH_MAX_BYTES MIB

struct stream {
	struct session *session;
	struct exporter *exporter;
	struct event *flush;
	bool is_finishing, is_last_batch;
	stream_callback *on_end;
	void *data;
};

static void
schedule_batch(void *data)
{
	struct stream *stream = data;
	uint64_t waiting = ring_used_bytes(stream->session->ring);
	uint64_t enough = MIN(BATCH_MIN_BYTES, stream->session->config.buffer_bytes / 4);
	struct timeval delay = timeval_from_ns(FLUSH_DELAY_NS);

	if (exporter_is_busy(stream->exporter))
		return;
	if (stream->is_finishing || waiting >= enough)
		event_active(stream->flush, EV_TIMEOUT, 0);
	else if (waiting > 0 && !evtimer_pending(stream->flush, NULL))
		event_add(stream->flush, &delay);
}

static void
on_flush(evutil_socket_t fd, short what, void *data)
{
	struct stream *stream = data;
	struct chunk_list chunks;
	int r;

	if (exporter_is_busy(stream->exporter))
		return;
	r = ring_take_oldest(stream->session->ring, BATCH_MAX_BYTES, &chunks);
	stream->is_last_batch = stream->is_finishing && ring_used_bytes(stream->session->ring) == 0;
	if (r == 0)
		r = stream->is_last_batch
			    ? exporter_finish(stream->exporter, chunks, stream->session)
			    : exporter_write(stream->exporter, chunks);
	if (r < 0)
		stream->on_end(stream->data, r, NULL);
}

static void
on_batch_done(void *data, int error)
{
	struct stream *stream = data;

	if (error || stream->is_last_batch)
		stream->on_end(stream->data, error,
			       error ? NULL : exporter_result(stream->exporter));
	else
		schedule_batch(stream);
}

int
stream_new(struct session *session, int pipe_fd, stream_callback *on_end, void *data,
	   struct stream **out)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	int r;

	if (!stream) {
		close(pipe_fd);
		session_free(session);
		return -ENOMEM;
	}
	*stream = (struct stream){ .session = session, .on_end = on_end, .data = data };
	r = exporter_new(session,
			 &(struct exporter_options){
				 .pipe_fd = pipe_fd, .on_done = on_batch_done, .data = stream },
			 &stream->exporter);
	if (r == 0 && !(stream->flush = evtimer_new(session->daemon->events, on_flush, stream)))
		r = -ENOMEM;
	if (r < 0) {
		stream_free(stream);
		return r;
	}
	session->on_written = schedule_batch;
	session->on_written_data = stream;
	/* The header goes out at once, so that the reader knows that the recording has begun. */
	event_active(stream->flush, EV_TIMEOUT, 0);
	*out = stream;
	return 0;
}

void
stream_free(struct stream *stream)
{
	if (!stream)
		return;
	session_free(stream->session);
	exporter_free(stream->exporter);
	if (stream->flush)
		event_free(stream->flush);
	free(stream);
}

void
stream_finish(struct stream *stream)
{
	session_stop_recording(stream->session);
	stream->is_finishing = true;
	schedule_batch(stream);
}

struct stream *
stream_of(const struct session *session)
{
	return session->on_written_data;
}
