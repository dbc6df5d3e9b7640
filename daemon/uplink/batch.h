/*
 * The readings that go in one request, all of one boot. On disk it is a run of records: "jsp", a
 * byte of version, the length and the CRC-32 of the rest (4 bytes each, little-endian), and a
 * Record of spool.proto, compressed with Snappy. Damage costs only the records that it touches.
 */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "daemon/uplink/spool.pb-c.h"

#define BATCH_FORMAT_VERSION 1
#define BATCH_MAX_BYTES ((size_t)16 << 20)

struct bytes {
	uint8_t *items;
	size_t count, capacity;
};

/* Start from zero. */
struct batch {
	ARRAY_OF(Spool__Reading *) readings;
	bool is_stamped;
	int64_t offset_ms; /* of the stamp */
	bool has_damage, has_later_format;
};

/* These give 0 or -ENOMEM. The first two add to `out`. */
int bytes_append_compressed(struct bytes *out, const void *data, size_t size);
int batch_append_record(struct bytes *out, const Spool__Record *record);
int batch_parse(struct batch *batch, const uint8_t *data, size_t size);

void batch_deinit(struct batch *batch);
void bytes_deinit(struct bytes *bytes);

/* On BOOTTIME. */
int64_t reading_time_ms(const Spool__Reading *reading);

/* The batch has a reading. */
const Spool__Reading *batch_last(const struct batch *batch);
