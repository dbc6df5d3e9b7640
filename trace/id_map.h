/* A hash table by 64-bit id. It is a pointer to an entry, NULL when empty. */
#pragma once

#include <stdint.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* The first member of what the table holds. */
struct id_entry {
	uint64_t id;
	UT_hash_handle hh;
};

void *id_map_find(struct id_entry *map, uint64_t id);

/* Adds a zeroed entry of `size` bytes, for an id that is not there. NULL if memory is short. */
void *id_map_add(struct id_entry **map, uint64_t id, size_t size);

/* Frees every entry, after passing it to `release` unless that is NULL. */
void id_map_clear(struct id_entry **map, void (*release)(void *entry));
