/* A hash table by 64-bit id. It is a pointer to an entry, NULL when empty. */
#pragma once

#include <stdint.h>

#include "base/hash_table.h"

/* The first member of what the table holds. */
struct id_entry {
	uint64_t id;
	UT_hash_handle hh;
};

/* Folds one more value into an id that stands for several. */
static inline uint64_t
id_mix(uint64_t id, uint64_t value)
{
	id = (id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15) + value;
	id = (id ^ id >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return id ^ id >> 32;
}

static inline uint64_t
id_mix_text(uint64_t id, const char *text)
{
	for (; *text; text++)
		id = (id ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	return id_mix(id, 0);
}

void *id_map_find(struct id_entry *map, uint64_t id);

/* Adds a zeroed entry of `size` bytes, for an id that is not there. NULL if memory is short. */
void *id_map_add(struct id_entry **map, uint64_t id, size_t size);

/* Frees every entry, after passing it to `release` unless that is NULL. */
void id_map_clear(struct id_entry **map, void (*release)(void *entry));
