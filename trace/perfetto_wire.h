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
wire_put_float(uint8_t *out, unsigned number, float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = htole32(bits);
	return mempcpy(varint_put(out, WIRE_TAG(number, WIRE_FIXED32)), &bits, sizeof(bits));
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

/* A message being read. Whatever is malformed in it, or in one inside it, sets *broken. */
struct wire_message {
	const uint8_t *at, *end;
	bool *broken;
};

struct wire_field {
	uint64_t tag;   /* a WIRE_TAG(), so that a field of the wrong type is just unknown */
	uint64_t value; /* for WIRE_BYTES, their number */
	const uint8_t *data;
};

#define VARINT_FIELD(number) WIRE_TAG(number, WIRE_VARINT)
#define FIXED64_FIELD(number) WIRE_TAG(number, WIRE_FIXED64)
#define BYTES_FIELD(number) WIRE_TAG(number, WIRE_BYTES)

/* Joins the low seven bits of each byte. */
static ALWAYS_INLINE uint64_t
wire_squeeze(uint64_t word)
{
	word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
	word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
	return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

/* Tags and ids have one or two bytes, and times up to eight, which are taken in one step. */
static ALWAYS_INLINE bool
wire_get_varint(struct wire_message *message, uint64_t *out)
{
	const uint8_t *at = message->at;
	uint64_t word, stops;

	if (LIKELY(at < message->end && at[0] < 0x80)) {
		*out = *message->at++;
		return true;
	}
	if (message->end - at >= 2 && at[1] < 0x80) {
		*out = (uint64_t)(at[0] & 0x7f) | (uint64_t)at[1] << 7;
		message->at += 2;
		return true;
	}
	if (message->end - at < (ptrdiff_t)sizeof(word))
		return varint_get(&message->at, message->end, out);
	memcpy(&word, at, sizeof(word));
	word = le64toh(word);
	stops = ~word & 0x8080808080808080;
	if (!stops)
		return varint_get(&message->at, message->end, out);
	*out = wire_squeeze(word & (stops ^ (stops - 1)));
	message->at += __builtin_ctzll(stops) / 8 + 1;
	return true;
}

static ALWAYS_INLINE bool
wire_take(struct wire_message *message, uint64_t size)
{
	if (size > (uint64_t)(message->end - message->at))
		return false;
	message->at += size;
	return true;
}

static ALWAYS_INLINE bool
wire_get_value(struct wire_message *message, struct wire_field *field)
{
	field->value = 0;
	field->data = message->at;
	if (LIKELY((field->tag & 7) == WIRE_VARINT))
		return wire_get_varint(message, &field->value);
	if (LIKELY((field->tag & 7) == WIRE_BYTES)) {
		if (!wire_get_varint(message, &field->value))
			return false;
		field->data = message->at;
		return wire_take(message, field->value);
	}
	switch (field->tag & 7) {
	case WIRE_FIXED64:
		if (!wire_take(message, sizeof(field->value)))
			return false;
		memcpy(&field->value, field->data, sizeof(field->value));
		field->value = le64toh(field->value);
		return true;
	case WIRE_FIXED32:
		return wire_take(message, 4);
	default:
		return false;
	}
}

/* False at the message's end, or where it is broken. */
static ALWAYS_INLINE bool
wire_next(struct wire_message *message, struct wire_field *field)
{
	if (message->at == message->end)
		return false;
	if (LIKELY(wire_get_varint(message, &field->tag) && field->tag >> 3 != 0 &&
		   wire_get_value(message, field)))
		return true;
	*message->broken = true;
	return false;
}

/* The message in a field of WIRE_BYTES. */
static ALWAYS_INLINE struct wire_message
wire_enter(const struct wire_message *outer, const struct wire_field *field)
{
	return (struct wire_message){ field->data, field->data + field->value, outer->broken };
}

static inline bool
wire_is_text(const struct wire_field *field, const char *text)
{
	return field->value == strlen(text) && memcmp(field->data, text, strlen(text)) == 0;
}

static inline double
wire_double(const struct wire_field *field)
{
	double value;

	memcpy(&value, &field->value, sizeof(value));
	return value;
}
