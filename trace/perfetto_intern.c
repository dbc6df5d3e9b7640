#include "trace/perfetto_intern.h"

#include <string.h>

#include "base/macros.h"
#include "trace/text_hash.h"

/* Producers choose the strings, so a search must be short even if all of them collide. */
#define MAX_PROBES 16

const char *
intern_table_text(const struct intern_table *table, uint32_t id, size_t *length)
{
	*length = table->ends[id] - table->ends[id - 1];
	return table->text + table->ends[id - 1];
}

static uint32_t
add(struct intern_table *table, uint16_t *slot, const char *text, size_t length)
{
	uint32_t start = table->ends[table->count];

	if (intern_table_is_full(table))
		return 0;
	memcpy(table->text + start, text, length);
	table->ends[++table->count] = start + (uint32_t)length;
	*slot = (uint16_t)table->count;
	return table->count;
}

uint32_t
intern_table_get(struct intern_table *table, const char *text, size_t length)
{
	uint32_t hash;

	if (length > INTERN_MAX_LENGTH)
		return 0;
	hash = text_hash(text, length);
	for (unsigned probe = 0; probe < MAX_PROBES; probe++) {
		uint16_t *slot = &table->slots[(hash + probe) % ARRAY_SIZE(table->slots)];
		const char *known;
		size_t known_length;

		if (*slot == 0)
			return add(table, slot, text, length);
		known = intern_table_text(table, *slot, &known_length);
		if (known_length == length && memcmp(known, text, length) == 0)
			return *slot;
	}
	return 0;
}

void
intern_table_clear(struct intern_table *table)
{
	if (table->count > 0)
		memset(table->slots, 0, sizeof(table->slots));
	table->count = 0;
}
