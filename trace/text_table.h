/*
 * Numbers distinct texts from 0, and keeps a terminated copy of each at a fixed address. Start from
 * zero. A big trace looks up tens of millions and may keep millions, for which uthash is several
 * times too slow and too large.
 */
#pragma once

#include <stdint.h>

#include "base/array.h"

#define TEXT_NOT_FOUND UINT32_MAX

struct text_table {
	ARRAY_OF(const char *) texts; /* each follows its 32-bit length */
	struct text_slot *slots;
	size_t n_slots;
	ARRAY_OF(char *) blocks;
	char *room;
	size_t room_size;
};

void text_table_deinit(struct text_table *table);

/* A text is any bytes. */
uint32_t text_table_find(const struct text_table *table, const void *text, size_t length);

/* Returns 1 if the text is new, 0 if not, or -ENOMEM. */
int text_table_add(struct text_table *table, const void *text, size_t length, uint32_t *out);
