/* Gives strings small ids, in fixed memory. Start from zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INTERN_MAX_STRINGS 8192

struct intern_table {
	uint32_t count;                        /* ids run from 1 to this */
	uint32_t ends[INTERN_MAX_STRINGS + 1]; /* of each id's text, where the next one's starts */
	uint16_t slots[INTERN_MAX_STRINGS * 4];
	char text[INTERN_MAX_STRINGS * 64];
};

/* The string's id, new or old; 0 if it cannot have one, and must be spelled out. */
uint32_t intern_table_get(struct intern_table *table, const char *text, size_t length);

/* Not terminated. */
const char *intern_table_text(const struct intern_table *table, uint32_t id, size_t *length);

void intern_table_clear(struct intern_table *table);

#define INTERN_MAX_LENGTH 1024

static inline bool
intern_table_is_full(const struct intern_table *table)
{
	return table->count == INTERN_MAX_STRINGS ||
	       table->ends[table->count] > sizeof(table->text) - INTERN_MAX_LENGTH;
}
