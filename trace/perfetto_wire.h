/*
 * Protobuf's wire format, without the allocations and the second pass that protobuf-c would cost
 * each event. The put functions return the new end; the caller has made room.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/macros.h"
#include "base/varint.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

#define WIRE_TAG(number, type) ((number) << 3 | (type))

static ALWAYS_INLINE uint8_t *
wire_put_varint(uint8_t *out, unsigned number, uint64_t value)
{
	return varint_put(varint_put(out, WIRE_TAG(number, WIRE_VARINT)), value);
}

static ALWAYS_INLINE uint8_t *
wire_put_fixed64(uint8_t *out, unsigned number, uint64_t value)
{
	value = htole64(value);
	out = varint_put(out, WIRE_TAG(number, WIRE_FIXED64));
	return mempcpy(out, &value, sizeof(value));
}

static ALWAYS_INLINE uint8_t *
wire_put_double(uint8_t *out, unsigned number, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return wire_put_fixed64(out, number, bits);
}

static inline uint8_t *
wire_put_bytes(uint8_t *out, unsigned number, const void *data, size_t size)
{
	out = varint_put(out, WIRE_TAG(number, WIRE_BYTES));
	return mempcpy(varint_put(out, size), data, size);
}

static inline uint8_t *
wire_put_string(uint8_t *out, unsigned number, const char *text)
{
	return wire_put_bytes(out, number, text, strlen(text));
}

/* Starts a nested message, guessing that its length takes one byte. Returns its body's start. */
static ALWAYS_INLINE uint8_t *
wire_open(uint8_t *out, unsigned number)
{
	return varint_put(out, WIRE_TAG(number, WIRE_BYTES)) + 1;
}

static ALWAYS_INLINE uint8_t *
wire_close(uint8_t *body, uint8_t *end)
{
	size_t size = (size_t)(end - body), extra = 0;

	if (UNLIKELY(size >= 0x80)) {
		for (size_t rest = size >> 7; rest; rest >>= 7)
			extra++;
		memmove(body + extra, body, size);
	}
	varint_put(body - 1, size);
	return end + extra;
}
