#include "trace/perfetto_compressor.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_reader.h"
#include "trace/perfetto_wire.h"

/* Perfetto wants a compressed packet under 512 KB, which this is even if nothing is saved. */
#define BATCH_BYTES ((size_t)256 * 1024)
#define FRAMING_BYTES 32
#define LEVEL 2

struct compressor {
	struct trace_output output;
	z_stream zlib;
	ARRAY_OF(uint8_t) plain, packed;
};

int
compressor_new(struct trace_output output, struct compressor **out)
{
	autofree struct compressor *compressor = calloc(1, sizeof(*compressor));

	if (!compressor || deflateInit(&compressor->zlib, LEVEL) != Z_OK)
		return -ENOMEM;
	compressor->output = output;
	*out = STEAL(compressor);
	return 0;
}

void
compressor_free(struct compressor *compressor)
{
	if (!compressor)
		return;
	deflateEnd(&compressor->zlib);
	free(compressor->plain.items);
	free(compressor->packed.items);
	free(compressor);
}

static int
pack(struct compressor *compressor, int strategy)
{
	z_stream *zlib = &compressor->zlib;
	size_t room = compressBound(compressor->plain.count);
	uint8_t *packet, *bytes;

	if (ARRAY_RESERVE(&compressor->packed, room + FRAMING_BYTES) < 0)
		return -ENOMEM;
	packet = wire_open(compressor->packed.items, FILE_PACKET);
	bytes = wire_open(packet, PACKET_COMPRESSED);
	zlib->next_out = bytes;
	zlib->avail_out = (uInt)room;
	if (deflateReset(zlib) != Z_OK || deflateParams(zlib, LEVEL, strategy) != Z_OK)
		return -EIO;
	zlib->next_in = compressor->plain.items;
	zlib->avail_in = (uInt)compressor->plain.count;
	if (deflate(zlib, Z_FINISH) != Z_STREAM_END)
		return -EIO;
	compressor->packed.count = (size_t)(wire_close(packet, wire_close(bytes, zlib->next_out)) -
					    compressor->packed.items);
	return 0;
}

int
compressor_flush(struct compressor *compressor)
{
	int r;

	if (compressor->plain.count == 0)
		return 0;
	r = pack(compressor, Z_DEFAULT_STRATEGY);
	/* The reader would take it for a decompression bomb. */
	if (r == 0 &&
	    compressor->plain.count / PERFETTO_MAX_EXPANSION >= compressor->zlib.total_out)
		r = pack(compressor, Z_HUFFMAN_ONLY);
	compressor->plain.count = 0;
	return r < 0 ? r
		     : compressor->output.write(compressor->output.context,
						compressor->packed.items, compressor->packed.count);
}

int
compressor_write(struct compressor *compressor, const void *data, size_t size)
{
	int r = compressor->plain.count + size > BATCH_BYTES ? compressor_flush(compressor) : 0;

	if (r == 0)
		r = ARRAY_RESERVE(&compressor->plain, MAX(BATCH_BYTES, size));
	if (r < 0)
		return r;
	memcpy(compressor->plain.items + compressor->plain.count, data, size);
	compressor->plain.count += size;
	return 0;
}
