#include "daemon/name_table.h"

#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "daemon/session.h"
#include "daemon/shared_memory.h"

int
name_table_map(struct name_table *table, int fd, struct problem *problem)
{
	void *mapping;
	size_t size;
	int r = shared_memory_map(fd, sizeof(*table->shared), sizeof(*table->shared), PROT_READ,
				  &mapping, &size, problem);

	if (r < 0)
		return r;
	table->shared = mapping;
	if (table->shared->magic != SHM_NAMES_MAGIC)
		return problem_set(problem, -EPROTO, "its name table is not one");
	if (table->shared->version != SHM_VERSION)
		return problem_set(problem, -EPROTO, "its name table has version %u, and not %d",
				   table->shared->version, SHM_VERSION);
	return 0;
}

void
name_table_deinit(struct name_table *table)
{
	for (uint32_t id = 1; id <= table->count; id++)
		free(table->names[id].name ? table->names[id].name : table->names[id].category);
	free(table->names);
	if (table->shared)
		munmap(table->shared, sizeof(*table->shared));
}

static void
match_name(struct name_table *table, uint32_t id, const struct daemon *daemon)
{
	struct name *name = &table->names[id];

	name->sessions = name->name ? table->names[name->category_id].sessions : 0;
	if (name->name)
		return;
	FOR_EACH_SLOT (slot, daemon->recording)
		if (category_list_matches(daemon->sessions[slot]->config.categories,
					  name->category))
			name->sessions |= UINT32_C(1) << slot;
	FOR_EACH_SLOT (slot, daemon->recording)
		table->unlike[slot] |=
			name->sessions >> slot & 1 ? ~name->sessions : name->sessions;
}

uint32_t
name_table_match_sessions(struct name_table *table, const struct daemon *daemon)
{
	uint32_t losing = 0;

	memset(table->unlike, 0, sizeof(table->unlike));
	for (uint32_t id = 1; id <= table->count; id++) {
		uint32_t before = table->names[id].sessions;

		match_name(table, id, daemon);
		losing |= before & ~table->names[id].sessions;
	}
	return losing;
}

static int
add_name(struct name_table *table, struct shm_name entry, const uint8_t *bytes)
{
	uint32_t id = table->count + 1;
	char *text;

	if (id >= table->capacity) {
		uint32_t capacity = MAX(2 * table->capacity, 32);
		struct name *grown = reallocarray(table->names, capacity, sizeof(*grown));

		if (!grown)
			return -ENOMEM;
		table->names = grown;
		table->capacity = capacity;
	}
	text = malloc((size_t)entry.length + 1);
	if (!text)
		return -ENOMEM;
	memcpy(text, bytes, entry.length);
	text[entry.length] = '\0';
	text_make_utf8(text, entry.length);

	if (entry.category_id)
		table->names[id] = (struct name){ table->names[entry.category_id].category, text,
						  entry.category_id, 0 };
	else
		table->names[id] = (struct name){ text, NULL, (uint16_t)id, 0 };
	table->count = id;
	return 0;
}

static bool
entry_is_valid(const struct name_table *table, struct shm_name entry, size_t bytes_left)
{
	const struct name *category = name_table_get(table, entry.category_id);

	if (entry.length > bytes_left)
		return false;
	if (entry.category_id == 0)
		return entry.length <= SHM_WORD_MAX;
	return entry.length <= SHM_NAME_MAX && category && !category->name;
}

int
name_table_update(struct name_table *table, const struct daemon *daemon, struct problem *problem)
{
	uint32_t used = __atomic_load_n(&table->shared->used, __ATOMIC_ACQUIRE);

	while (table->n_bytes_read != used) {
		const uint8_t *at = table->shared->entries + table->n_bytes_read;
		size_t left = used - table->n_bytes_read;
		struct shm_name entry;

		if (used > SHM_NAMES_BYTES || used < table->n_bytes_read || left < sizeof(entry))
			return problem_set(problem, -EPROTO,
					   "its name table has an impossible size");
		memcpy(&entry, at, sizeof(entry));
		/* The compiler must not read the shared bytes again in place of the copy. */
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		if (table->count == SHM_NAMES_MAX)
			return problem_set(problem, -EPROTO, "it has more than %d names",
					   SHM_NAMES_MAX);
		if (!entry_is_valid(table, entry, left - sizeof(entry)))
			return problem_set(problem, -EPROTO, "name %u in its name table is damaged",
					   table->count + 1);
		if (add_name(table, entry, at + sizeof(entry)) < 0)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
		match_name(table, table->count, daemon);
		table->n_bytes_read += sizeof(entry) + entry.length;
	}
	return 0;
}

int
name_table_take_dropped(struct name_table *table, uint64_t *count, struct problem *problem)
{
	uint64_t dropped = __atomic_load_n(&table->shared->dropped, __ATOMIC_RELAXED);

	if (!shm_count_is_possible(dropped, table->n_dropped_seen))
		return problem_set(problem, -EPROTO, "its name table has impossible counts");
	*count = dropped - table->n_dropped_seen;
	table->n_dropped_seen = dropped;
	return 0;
}
