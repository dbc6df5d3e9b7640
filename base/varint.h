/* Protobuf's base-128 integers, which the ring's chunks use too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VARINT_MAX_BYTES 10

static inline uint8_t *
varint_put(uint8_t *out, uint64_t value)
{
	while (value >= 0x80) {
		*out++ = (uint8_t)(value | 0x80);
		value >>= 7;
	}
	*out++ = (uint8_t)value;
	return out;
}

/* Advances *in. False if the number runs past `end` or is longer than 64 bits need. */
static inline bool
varint_get(const uint8_t **in, const uint8_t *end, uint64_t *out)
{
	const uint8_t *at = *in;
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && at < end; shift += 7) {
		uint8_t byte = *at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*in = at;
			*out = value;
			return true;
		}
	}
	return false;
}

static inline uint64_t
zigzag_encode(int64_t value)
{
	return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t
zigzag_decode(uint64_t value)
{
	return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}
