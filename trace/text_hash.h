/* A quick hash of short texts, for tables in memory. It is never stored. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

static ALWAYS_INLINE uint64_t
text_load(const char *at, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, at, size);
	return le64toh(word);
}

static ALWAYS_INLINE uint64_t
text_hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* The last eight bytes, or all there are. Loads overlap, so that none is partial. */
static ALWAYS_INLINE uint64_t
text_load_last(const char *text, size_t length)
{
	if (length >= 8)
		return text_load(text + length - 8, 8);
	if (length >= 4)
		return text_load(text, 4) << 32 | text_load(text + length - 4, 4);
	if (length == 0)
		return 0;
	return text_load(text, 1) << 16 | text_load(text + length / 2, 1) << 8 |
	       text_load(text + length - 1, 1);
}

static ALWAYS_INLINE uint32_t
text_hash(const char *text, size_t length)
{
	uint64_t hash = length;

	for (size_t at = 0; at + 8 < length; at += 8)
		hash = text_hash_mix(hash, text_load(text + at, 8));
	return (uint32_t)text_hash_mix(text_hash_mix(hash, text_load_last(text, length)), 0);
}
