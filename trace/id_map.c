#include "trace/id_map.h"

/* Several times quicker than uthash's own, which is made for strings. */
static unsigned
hash_id(uint64_t id)
{
	return (unsigned)((id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

void *
id_map_find(struct id_entry *map, uint64_t id)
{
	unsigned hash = hash_id(id);
	struct id_entry *entry;

	HASH_FIND_BYHASHVALUE(hh, map, &id, sizeof(id), hash, entry);
	return entry;
}

void *
id_map_add(struct id_entry **map, uint64_t id, size_t size)
{
	struct id_entry *entry = calloc(1, size);
	unsigned hash = hash_id(id);

	if (!entry)
		return NULL;
	entry->id = id;
	HASH_ADD_BYHASHVALUE(hh, *map, id, sizeof(id), hash, entry);
	if (entry->hh.tbl)
		return entry;
	free(entry);
	return NULL;
}

void
id_map_clear(struct id_entry **map, void (*release)(void *entry))
{
	struct id_entry *entry = *map, *next;

	HASH_CLEAR(hh, *map);
	for (; entry; entry = next) {
		next = entry->hh.next;
		if (release)
			release(entry);
		free(entry);
	}
}
