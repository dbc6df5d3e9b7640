/* Splits the input into packets, and so too what a compressed packet holds. */
#define ZLIB_CONST
#include <zlib.h>

#include "trace/perfetto_reader_private.h"

#define READ_SIZE ((size_t)256 * 1024)

/* Reads the whole packets in the window, and drops them from it. */
static int
read_packets(struct reader *reader, struct window *window)
{
	const uint8_t *start = window->data, *end = start + window->size;

	while (start < end && !window->is_damaged) {
		struct wire_message rest = { start + 1, end, &reader->broken };
		uint64_t size = 0;
		bool has_size = wire_get_varint(&rest, &size);
		int r;

		window->is_damaged = *start != BYTES_FIELD(FILE_PACKET) ||
				     size > PERFETTO_MAX_PACKET_SIZE ||
				     (!has_size && end - start > VARINT_MAX_BYTES);
		if (window->is_damaged || !has_size || size > (uint64_t)(end - rest.at))
			break;
		start = rest.at + size;
		reader->broken = false;
		r = plain_packet_read(reader, rest.at, (size_t)size);
		if (r < 0)
			return r;
		reader->skipped[SKIP_MALFORMED] += reader->broken;
	}
	if (start > window->data) {
		window->offset += (uint64_t)(start - window->data);
		window->size = (size_t)(end - start);
		memmove(window->data, start, window->size);
	}
	return 0;
}

static ssize_t
fill_window(struct window *window, struct trace_input input)
{
	ssize_t got;

	if (window->size == window->capacity) {
		size_t capacity = MAX(READ_SIZE, window->capacity + window->capacity / 2);
		uint8_t *larger = realloc(window->data, capacity);

		if (!larger)
			return -ENOMEM;
		window->data = larger;
		window->capacity = capacity;
	}
	got = input.read(input.context, window->data + window->size,
			 window->capacity - window->size);
	if (got > 0)
		window->size += (size_t)got;
	return got;
}

int
stream_read(struct reader *reader, struct window *window, struct trace_input input)
{
	while (!window->is_damaged) {
		ssize_t got = fill_window(window, input);
		int r;

		if (got <= 0)
			return (int)got;
		r = read_packets(reader, window);
		if (r == 0 && reader->has_started && window != &reader->unpacked)
			r = reader->sink->flush(reader->sink);
		if (r < 0)
			return r;
	}
	return 0;
}

struct unpacking {
	struct reader *reader;
	z_stream zlib;
	int status;
};

static ssize_t
unpack(void *context, void *data, size_t size)
{
	struct unpacking *unpacking = context;
	struct reader *reader = unpacking->reader;
	z_stream *zlib = &unpacking->zlib;
	size_t available = zlib->avail_in;

	if (unpacking->status != Z_OK)
		return 0;
	zlib->next_out = data;
	zlib->avail_out = (uInt)(size = MIN(size, READ_SIZE));
	unpacking->status = inflate(zlib, Z_NO_FLUSH);
	size -= zlib->avail_out;
	reader->n_packed += available - zlib->avail_in;
	reader->n_unpacked += size;
	if (reader->n_unpacked > ((uint64_t)PERFETTO_FREE_EXPANSION_MIB << 20) +
					 reader->n_packed * PERFETTO_MAX_EXPANSION)
		return -EOVERFLOW;
	return unpacking->status == Z_MEM_ERROR ? -ENOMEM : (ssize_t)size;
}

int
stream_read_compressed(struct reader *reader, struct wire_message bytes)
{
	struct unpacking unpacking = {
		.reader = reader,
		.zlib = { .next_in = bytes.at, .avail_in = (uInt)(bytes.end - bytes.at) },
	};
	struct window *window = &reader->unpacked;
	int r;

	if (reader->is_unpacking)
		return -ELOOP;
	/* Like Perfetto, with a gzip header too. */
	if (inflateInit2(&unpacking.zlib, MAX_WBITS + 32) != Z_OK)
		return -ENOMEM;
	window->size = 0;
	window->is_damaged = false;
	reader->is_unpacking = true;
	r = stream_read(reader, window, (struct trace_input){ unpack, &unpacking });
	reader->is_unpacking = false;
	inflateEnd(&unpacking.zlib);
	reader->broken = false;
	reader->skipped[SKIP_BAD_COMPRESSION] +=
		unpacking.status != Z_STREAM_END || window->size > 0;
	return r;
}
