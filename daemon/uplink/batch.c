#include "daemon/uplink/batch.h"

#include <endian.h>
#include <snappy-c.h>
#include <string.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define MAGIC "jsp"
/* Beyond what any clock can say, and far from where sums of times overflow. */
#define OFFSET_MAX_MS (INT64_C(1) << 50)

struct header {
	char magic[3];
	uint8_t version;
	uint32_t length, checksum;
};

static void
record_free(Spool__Record *record)
{
	spool__record__free_unpacked(record, NULL);
}
DEFINE_CLEANUP(Spool__Record *, record_free)

int
bytes_append_compressed(struct bytes *out, const void *data, size_t size)
{
	size_t length = snappy_max_compressed_length(size);

	if (ARRAY_RESERVE(out, out->count + length) < 0 ||
	    snappy_compress(data, size, (char *)out->items + out->count, &length) != SNAPPY_OK)
		return -ENOMEM;
	out->count += length;
	return 0;
}

int
batch_append_record(struct bytes *out, const Spool__Record *record)
{
	struct header header = { .magic = MAGIC, .version = BATCH_FORMAT_VERSION };
	autofree uint8_t *packed = malloc(spool__record__get_packed_size(record));
	size_t start = out->count, body = start + sizeof(header);

	out->count = body;
	if (!packed ||
	    bytes_append_compressed(out, packed, spool__record__pack(record, packed)) < 0) {
		out->count = start;
		return -ENOMEM;
	}
	header.length = htole32((uint32_t)(out->count - body));
	header.checksum = htole32((uint32_t)crc32_z(0, out->items + body, out->count - body));
	memcpy(out->items + start, &header, sizeof(header));
	return 0;
}

static bool
offset_is_possible(int64_t offset_ms)
{
	return offset_ms >= -OFFSET_MAX_MS && offset_ms <= OFFSET_MAX_MS;
}

static int
take_record(struct batch *batch, const char *body, size_t size)
{
	CLEANUP(record_freep) Spool__Record *record = NULL;
	autofree char *packed = NULL;
	size_t length;

	if (snappy_uncompressed_length(body, size, &length) != SNAPPY_OK ||
	    length > BATCH_MAX_BYTES)
		return -EBADMSG;
	if (!(packed = malloc(length + 1)))
		return -ENOMEM;
	if (snappy_uncompress(body, size, packed, &length) != SNAPPY_OK ||
	    !(record = spool__record__unpack(NULL, length, (uint8_t *)packed)))
		return -EBADMSG;
	if (!offset_is_possible(record->stamp_offset_ms) ||
	    (record->reading && !offset_is_possible(record->reading->offset_ms)))
		return -EBADMSG;
	if (record->has_stamp_offset_ms) {
		batch->is_stamped = true;
		batch->offset_ms = record->stamp_offset_ms;
	}
	if (record->reading && ARRAY_APPEND(&batch->readings, record->reading) < 0)
		return -ENOMEM;
	record->reading = NULL;
	return 0;
}

/* The length of the record that starts here. */
static ssize_t
parse_record(struct batch *batch, const uint8_t *data, size_t size)
{
	struct header header;
	size_t length;
	int r;

	if (size < sizeof(header) || memcmp(data, MAGIC, strlen(MAGIC)) != 0)
		return -EBADMSG;
	memcpy(&header, data, sizeof(header));
	length = le32toh(header.length);
	batch->has_later_format |= header.version > BATCH_FORMAT_VERSION;
	if (header.version != BATCH_FORMAT_VERSION || length > size - sizeof(header) ||
	    crc32_z(0, data + sizeof(header), length) != le32toh(header.checksum))
		return -EBADMSG;
	r = take_record(batch, (const char *)data + sizeof(header), length);
	return r < 0 ? r : (ssize_t)(sizeof(header) + length);
}

int
batch_parse(struct batch *batch, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size;) {
		ssize_t length = parse_record(batch, data + at, size - at);

		if (length == -ENOMEM)
			return -ENOMEM;
		batch->has_damage |= length < 0;
		at += length < 0 ? 1 : (size_t)length;
	}
	return 0;
}

void
batch_deinit(struct batch *batch)
{
	ARRAY_FOR_EACH (reading, &batch->readings)
		spool__reading__free_unpacked(*reading, NULL);
	free(batch->readings.items);
	*batch = (struct batch){ 0 };
}

void
bytes_deinit(struct bytes *bytes)
{
	free(bytes->items);
	*bytes = (struct bytes){ 0 };
}

int64_t
reading_time_ms(const Spool__Reading *reading)
{
	return (int64_t)(reading->telemetry->taken_ns / NS_PER_MS);
}

const Spool__Reading *
batch_last(const struct batch *batch)
{
	return batch->readings.items[batch->readings.count - 1];
}
