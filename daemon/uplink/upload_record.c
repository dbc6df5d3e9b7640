#include "daemon/uplink/upload_record.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/io.h"

#define HEADER "judder uploads 1 "
#define FATE_LETTERS "eslr"
#define ID_DIGITS 16
#define LINE_LENGTH (ID_DIGITS + sizeof(" s 1\n") - 1)

struct upload_entry *
upload_record_entry(struct upload_record *record, uint64_t id)
{
	size_t count = record->entries.count;
	size_t index = ARRAY_COUNT_BEFORE(&record->entries, entry, entry->id < id);
	struct upload_entry *place;

	if (index < count && record->entries.items[index].id == id)
		return &record->entries.items[index];
	if (count == UPLOAD_RECORD_MAX || ARRAY_RESERVE(&record->entries, count + 1) < 0)
		return NULL;
	place = &record->entries.items[index];
	memmove(place + 1, place, (count - index) * sizeof(*place));
	record->entries.count++;
	*place = (struct upload_entry){ .id = id, .fate = FATE_WAITING };
	return place;
}

void
upload_record_prune(struct upload_record *record, bool all)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (entry, &record->entries)
		if (entry->is_listed || (!all && entry->fate != FATE_WAITING))
			record->entries.items[n_kept++] = *entry;
	record->entries.count = n_kept;
}

static int
parse_entry(struct upload_record *record, const char *line)
{
	char *rest;
	uint64_t id = strtoull(line, &rest, 16);
	struct upload_entry *entry;

	if (strlen(line) != LINE_LENGTH || rest != line + ID_DIGITS ||
	    !strchr(FATE_LETTERS, rest[1]))
		return -EBADMSG;
	if (!(entry = upload_record_entry(record, id)))
		return -ENOMEM;
	entry->fate = (enum fate)rest[1];
	entry->has_summary = rest[3] == '1';
	return 0;
}

static int
parse(struct upload_record *record, FILE *file)
{
	char line[64];
	int r = 0;

	if (!fgets(line, sizeof(line), file) || strncmp(line, HEADER, strlen(HEADER)) != 0)
		return -EBADMSG;
	record->kinds = (unsigned)strtoul(line + strlen(HEADER), NULL, 10);
	/* A file that is cut short must not make earlier snapshots look new. */
	while (r == 0 && fgets(line, sizeof(line), file)) {
		if (strcmp(line, "end\n") == 0)
			return 0;
		r = parse_entry(record, line);
	}
	return r < 0 ? r : -EBADMSG;
}

int
upload_record_load(struct upload_record *record, const char *directory)
{
	autofclose FILE *file = NULL;
	char path[PATH_MAX];
	int r;

	*record = (struct upload_record){ .directory = directory };
	snprintf(path, sizeof(path), "%s/" UPLOAD_RECORD_NAME, directory);
	if (!(file = fopen(path, "re")))
		return errno == ENOENT ? 0 : -errno;
	r = parse(record, file);
	if (r < 0) {
		record->entries.count = 0;
		record->kinds = 0;
	}
	return r;
}

int
upload_record_save(struct upload_record *record)
{
	CLEANUP(atomic_file_freep) struct atomic_file *file = NULL;
	size_t size = (record->entries.count + 4) * LINE_LENGTH, used;
	autofree char *text = NULL;
	char path[PATH_MAX];
	int r;

	if (!record->has_changed)
		return 0;
	if (!(text = malloc(size)))
		return -ENOMEM;
	used = (size_t)snprintf(text, size, HEADER "%u\n", record->kinds);
	ARRAY_FOR_EACH (entry, &record->entries)
		if (entry->fate != FATE_WAITING)
			used += (size_t)snprintf(text + used, size - used, "%016" PRIx64 " %c %d\n",
						 entry->id, entry->fate, entry->has_summary);
	used += (size_t)snprintf(text + used, size - used, "end\n");

	snprintf(path, sizeof(path), "%s/" UPLOAD_RECORD_NAME, record->directory);
	r = make_directories(record->directory, 0700);
	if (r == 0)
		r = atomic_file_open(path, 0600, &file);
	if (r == 0)
		r = write_all(atomic_file_fd(file), text, used);
	if (r == 0)
		r = atomic_file_commit(file);
	record->has_changed = r < 0;
	return r;
}

int
upload_record_keep_kinds(struct upload_record *record, unsigned kinds)
{
	char path[PATH_MAX];

	if (!(record->kinds & ~kinds))
		return 0;
	record->kinds &= kinds;
	record->has_changed = true;
	if (upload_record_save(record) == 0)
		return 0;
	/* This needs no room, and without a record nothing is opted in to. */
	snprintf(path, sizeof(path), "%s/" UPLOAD_RECORD_NAME, record->directory);
	return unlink(path) < 0 ? -errno : 0;
}

void
upload_record_deinit(struct upload_record *record)
{
	free(record->entries.items);
}
