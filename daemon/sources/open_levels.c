#include "daemon/sources/open_levels.h"

#include <string.h>

#include "base/hash_table.h"
#include "base/text.h"

struct level_key {
	int32_t pid;
	char name[256];
};

struct open_level {
	UT_hash_handle hh;
	struct level_key key;
	char process[64], unit[16];
};

/* Returns the length of the part that is set. */
static size_t
make_key(struct level_key *key, const struct source_sample *sample)
{
	key->pid = sample->pid;
	text_copy(key->name, sizeof(key->name), sample->name);
	return offsetof(struct level_key, name) + strlen(key->name);
}

static void
add_level(struct open_levels *levels, const struct source_sample *sample)
{
	struct open_level *level = calloc(1, sizeof(*level));
	size_t length;

	if (!level)
		return;
	length = make_key(&level->key, sample);
	text_copy(level->process, sizeof(level->process), sample->process);
	text_copy(level->unit, sizeof(level->unit), sample->unit);
	HASH_ADD(hh, levels->table, key, length, level);
	if (!level->hh.tbl)
		free(level);
}

static void
remove_level(struct open_levels *levels, struct open_level *level)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
	HASH_DEL(levels->table, level);
	free(level);
}

void
open_levels_follow(struct open_levels *levels, const struct source_sample *sample)
{
	struct open_level *level;
	struct level_key key;
	size_t length;

	if (sample->kind == SOURCE_INTERVAL)
		return;
	length = make_key(&key, sample);
	HASH_FIND(hh, levels->table, &key, length, level);
	if (!level && sample->kind == SOURCE_LEVEL)
		add_level(levels, sample);
	else if (level && sample->kind == SOURCE_GAP)
		remove_level(levels, level);
}

void
open_levels_end(struct open_levels *levels, struct source_host *host, uint64_t at_ns)
{
	/* The host may collect while it takes a sample, and so change the table. */
	while (levels->table) {
		struct open_level level = *levels->table;

		remove_level(levels, levels->table);
		host->sample(host, &(struct source_sample){ .kind = SOURCE_GAP,
							    .pid = level.key.pid,
							    .process = level.process,
							    .name = level.key.name,
							    .unit = level.unit,
							    .at_ns = at_ns });
	}
}

void
open_levels_clear(struct open_levels *levels)
{
	while (levels->table)
		remove_level(levels, levels->table);
}
