#include "cli/gunzip.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

#define GZIP_ONLY (16 + MAX_WBITS)

struct gunzip {
	struct trace_input packed;
	struct trace_notes notes;
	z_stream stream;
	uint64_t n_read, n_unpacked;
	bool is_between_members, has_ended;
	unsigned char buffer[64 * 1024];
};

int
gunzip_new(struct trace_input packed, struct trace_notes notes, struct gunzip **out)
{
	struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->stream, GZIP_ONLY) != Z_OK) {
		free(gunzip);
		return -ENOMEM;
	}
	gunzip->packed = packed;
	gunzip->notes = notes;
	*out = gunzip;
	return 0;
}

void
gunzip_free(struct gunzip *gunzip)
{
	if (gunzip)
		inflateEnd(&gunzip->stream);
	free(gunzip);
}

static int
refill(struct gunzip *gunzip)
{
	ssize_t got =
		gunzip->packed.read(gunzip->packed.context, gunzip->buffer, sizeof(gunzip->buffer));

	if (got < 0)
		return (int)got;
	gunzip->stream.next_in = gunzip->buffer;
	gunzip->stream.avail_in = (unsigned)got;
	gunzip->n_read += (uint64_t)got;
	gunzip->has_ended = got == 0;
	if (got == 0 && !gunzip->is_between_members)
		trace_note(gunzip->notes, "the gzip data is cut short; all that it holds was read");
	return 0;
}

/* Zeros may pad a member, as tapes and some uploads do. */
static void
find_next_member(struct gunzip *gunzip)
{
	z_stream *stream = &gunzip->stream;

	for (; stream->avail_in > 0 && *stream->next_in == 0; stream->avail_in--)
		stream->next_in++;
	if (stream->avail_in == 0)
		return;
	gunzip->is_between_members = false;
	inflateReset(stream);
}

/* Makes what progress the input at hand allows. */
static int
unpack(struct gunzip *gunzip)
{
	int status;

	if (gunzip->is_between_members)
		find_next_member(gunzip);
	if (gunzip->is_between_members)
		return 0;
	status = inflate(&gunzip->stream, Z_NO_FLUSH);
	if (status == Z_MEM_ERROR)
		return -ENOMEM;
	gunzip->is_between_members = status == Z_STREAM_END;
	gunzip->has_ended = status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
	if (gunzip->has_ended)
		trace_note(gunzip->notes,
			   "the gzip data is damaged at or before byte %" PRIu64
			   " (%s); what it gave up to there was read, and may be wrong",
			   gunzip->n_read - gunzip->stream.avail_in,
			   gunzip->stream.msg ? gunzip->stream.msg : "unknown cause");
	return 0;
}

ssize_t
gunzip_read(struct gunzip *gunzip, void *data, size_t size)
{
	z_stream *stream = &gunzip->stream;
	unsigned room = (unsigned)MIN(size, (size_t)1 << 20), got = 0;

	stream->next_out = data;
	stream->avail_out = room;
	while (got == 0 && room > 0 && !gunzip->has_ended) {
		int r = unpack(gunzip);

		got = room - stream->avail_out;
		if (r == 0 && got == 0 && stream->avail_in == 0 && !gunzip->has_ended)
			r = refill(gunzip);
		if (r < 0)
			return r;
	}
	gunzip->n_unpacked += got;
	if (gunzip->n_unpacked > ((uint64_t)GUNZIP_FREE_MIB << 20) &&
	    gunzip->n_unpacked / GUNZIP_MAX_RATIO > gunzip->n_read - stream->avail_in)
		return -EFBIG;
	return (ssize_t)got;
}
