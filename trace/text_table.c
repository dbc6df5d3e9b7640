#include "trace/text_table.h"

#include <stdbool.h>
#include <string.h>

#include "trace/text_hash.h"

#define BLOCK_SIZE ((size_t)64 * 1024)

struct text_slot {
	uint32_t hash;
	uint32_t number; /* plus one; 0 if the slot is free */
};

static ALWAYS_INLINE bool
is_copy_of(const char *copy, const char *text, size_t length)
{
	uint32_t copy_length;

	memcpy(&copy_length, copy - sizeof(copy_length), sizeof(copy_length));
	if (copy_length != length)
		return false;
	if (length > 2 * sizeof(uint64_t))
		return memcmp(copy, text, length) == 0;
	return text_load_last(copy, length) == text_load_last(text, length) &&
	       (length <= 8 || text_load(copy, 8) == text_load(text, 8));
}

/* The text's slot, or the free one where it would go. */
static ALWAYS_INLINE struct text_slot *
find_slot(const struct text_table *table, const char *text, size_t length, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct text_slot *slot = &table->slots[at & (table->n_slots - 1)];

		if (slot->number == 0 ||
		    (slot->hash == hash &&
		     is_copy_of(table->texts.items[slot->number - 1], text, length)))
			return slot;
	}
}

uint32_t
text_table_find(const struct text_table *table, const void *text, size_t length)
{
	if (!table->slots)
		return TEXT_NOT_FOUND;
	return find_slot(table, text, length, text_hash(text, length))->number - 1;
}

static NOINLINE int
grow_slots(struct text_table *table)
{
	size_t n_slots = MAX(2 * table->n_slots, 256);
	struct text_slot *slots = calloc(n_slots, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	for (size_t i = 0; i < table->n_slots; i++) {
		size_t at = table->slots[i].hash;

		if (table->slots[i].number == 0)
			continue;
		while (slots[at & (n_slots - 1)].number)
			at++;
		slots[at & (n_slots - 1)] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->n_slots = n_slots;
	return 0;
}

static char *
allocate(struct text_table *table, size_t size)
{
	if (size > table->room_size) {
		size_t block_size = MAX(size, BLOCK_SIZE);
		char *block = malloc(block_size);

		if (!block || ARRAY_APPEND(&table->blocks, block) < 0) {
			free(block);
			return NULL;
		}
		table->room = block;
		table->room_size = block_size;
	}
	table->room += size;
	table->room_size -= size;
	return table->room - size;
}

static NOINLINE int
append_copy(struct text_table *table, const char *text, size_t length)
{
	uint32_t short_length = (uint32_t)length;
	char *copy = allocate(table, sizeof(short_length) + length + 1);

	if (!copy || length > INT32_MAX || table->texts.count == INT32_MAX)
		return -ENOMEM;
	copy = mempcpy(copy, &short_length, sizeof(short_length));
	*(char *)mempcpy(copy, text, length) = '\0';
	return ARRAY_APPEND(&table->texts, copy);
}

int
text_table_add(struct text_table *table, const void *text, size_t length, uint32_t *out)
{
	uint32_t hash = text_hash(text, length);
	struct text_slot *slot;
	bool is_new;

	if (UNLIKELY(table->texts.count >= table->n_slots / 4 * 3) && grow_slots(table) < 0)
		return -ENOMEM;
	slot = find_slot(table, text, length, hash);
	is_new = slot->number == 0;
	if (UNLIKELY(is_new)) {
		if (append_copy(table, text, length) < 0)
			return -ENOMEM;
		*slot = (struct text_slot){ hash, (uint32_t)table->texts.count };
	}
	*out = slot->number - 1;
	return is_new;
}

void
text_table_deinit(struct text_table *table)
{
	ARRAY_FOR_EACH (block, &table->blocks)
		free(*block);
	free(table->blocks.items);
	free(table->texts.items);
	free(table->slots);
	*table = (struct text_table){ 0 };
}
