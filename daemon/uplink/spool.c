#include "daemon/uplink/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"

#define DELIVERED_NAME "delivered"
#define BLOCK_BYTES 4096
#define BATCH_FULL_BYTES ((uint64_t)256 << 10)

struct entry {
	uint64_t number, disk_bytes;
	struct bytes unwritten; /* what follows the file's end */
};

struct spool {
	DIR *directory;
	uint64_t max_bytes, last_number;
	ARRAY_OF(struct entry) entries;
	bool has_open_batch; /* the last entry */
};

struct file_name {
	char text[32];
};

static struct file_name
name_of(uint64_t number)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%012" PRIu64 ".batch", number);
	return name;
}

static int
open_file(const struct spool *spool, const char *name, int flags)
{
	return openat(dirfd(spool->directory), name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
		      0600);
}

static int
compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

static int
find_files(struct spool *spool)
{
	int directory_fd = dirfd(spool->directory);
	const struct dirent *file;

	while ((file = readdir(spool->directory))) {
		struct entry entry = { .number = strtoull(file->d_name, NULL, 10) };
		struct stat status;

		if (entry.number == 0 || entry.number > INT64_MAX ||
		    strcmp(name_of(entry.number).text, file->d_name) != 0 ||
		    fstatat(directory_fd, file->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		spool->last_number = MAX(spool->last_number, entry.number);
		entry.disk_bytes = (uint64_t)status.st_size;
		if (ARRAY_APPEND(&spool->entries, entry) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(&spool->entries, compare_entries);
	return 0;
}

int
spool_open(const char *directory, uint64_t max_bytes, struct spool **out)
{
	CLEANUP(spool_freep) struct spool *spool = calloc(1, sizeof(*spool));
	int r = spool ? 0 : -ENOMEM;

	if (r == 0)
		r = make_directories(directory, 0700);
	if (r < 0)
		return r;
	spool->max_bytes = max_bytes;
	spool->directory = opendir(directory);
	r = spool->directory ? find_files(spool) : -errno;
	if (r == 0)
		*out = STEAL(spool);
	return r;
}

void
spool_free(struct spool *spool)
{
	if (!spool)
		return;
	ARRAY_FOR_EACH (entry, &spool->entries)
		bytes_deinit(&entry->unwritten);
	free(spool->entries.items);
	if (spool->directory)
		closedir(spool->directory);
	free(spool);
}

static int
write_out(const struct spool *spool, struct entry *entry)
{
	autoclose int fd =
		open_file(spool, name_of(entry->number).text, O_WRONLY | O_CREAT | O_APPEND);
	struct bytes *rest = &entry->unwritten;

	if (fd < 0)
		return -errno;
	while (rest->count > 0) {
		ssize_t written = write(fd, rest->items, rest->count);

		if (written <= 0)
			return written < 0 ? -errno : -EIO;
		entry->disk_bytes += (uint64_t)written;
		rest->count -= (size_t)written;
		memmove(rest->items, rest->items + written, rest->count);
	}
	bytes_deinit(rest);
	return 0;
}

static struct entry *
newest(const struct spool *spool)
{
	return &spool->entries.items[spool->entries.count - 1];
}

int
spool_add(struct spool *spool, const Spool__Reading *reading)
{
	Spool__Record record = SPOOL__RECORD__INIT;
	int r;

	if (!spool->has_open_batch &&
	    ARRAY_APPEND(&spool->entries, (struct entry){ .number = ++spool->last_number }) < 0)
		return -ENOMEM;
	spool->has_open_batch = true;
	record.reading = (Spool__Reading *)reading;
	r = batch_append_record(&newest(spool)->unwritten, &record);
	ARRAY_FOR_EACH (entry, &spool->entries)
		if (r == 0 && entry->unwritten.count > 0)
			r = write_out(spool, entry);
	return r;
}

static uint64_t
size_of(const struct entry *entry)
{
	return entry->disk_bytes + entry->unwritten.count;
}

bool
spool_open_batch_is_full(const struct spool *spool)
{
	return spool->has_open_batch &&
	       size_of(newest(spool)) >= MIN(BATCH_FULL_BYTES, spool->max_bytes / 4);
}

void
spool_close_batch(struct spool *spool)
{
	spool->has_open_batch = false;
}

static void
remove_entry(struct spool *spool, size_t index)
{
	struct entry *entry = &spool->entries.items[index];

	unlinkat(dirfd(spool->directory), name_of(entry->number).text, 0);
	bytes_deinit(&entry->unwritten);
	memmove(entry, entry + 1, (--spool->entries.count - index) * sizeof(*entry));
}

static uint64_t
room_for(const struct entry *entry)
{
	return roundup(size_of(entry), BLOCK_BYTES);
}

size_t
spool_trim(struct spool *spool, bool spare_oldest)
{
	uint64_t disk_bytes = 0, memory_bytes = 0;
	size_t n_dropped = 0;

	ARRAY_FOR_EACH (entry, &spool->entries) {
		disk_bytes += room_for(entry);
		memory_bytes += entry->unwritten.count;
	}
	/* The newest stays, however large, so that something is always sent. */
	for (size_t i = spare_oldest ? 1 : 0; i + 1 < spool->entries.count;) {
		const struct entry *entry = &spool->entries.items[i];

		if (disk_bytes <= spool->max_bytes &&
		    (memory_bytes <= SPOOL_MEMORY_MAX_BYTES || entry->unwritten.count == 0)) {
			i++;
			continue;
		}
		disk_bytes -= room_for(entry);
		memory_bytes -= entry->unwritten.count;
		remove_entry(spool, i);
		n_dropped++;
	}
	return n_dropped;
}

size_t
spool_count(const struct spool *spool)
{
	return spool->entries.count - spool->has_open_batch;
}

uint64_t
spool_bytes(const struct spool *spool)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < spool_count(spool); i++)
		bytes += size_of(&spool->entries.items[i]);
	return bytes;
}

uint64_t
spool_oldest_number(const struct spool *spool)
{
	return spool->entries.items[0].number;
}

static int
load(const struct spool *spool, const char *name, const struct bytes *unwritten, struct batch *out)
{
	autoclose int fd = open_file(spool, name, O_RDONLY);
	autofree uint8_t *data = NULL;
	struct stat status = { 0 };
	ssize_t length;
	size_t size;

	if (fd < 0 && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
		return -errno;
	if (fd >= 0)
		fstat(fd, &status);
	size = (size_t)MIN((uint64_t)status.st_size, BATCH_MAX_BYTES);
	if (!(data = malloc(size + unwritten->count + 1)))
		return -ENOMEM;
	length = size > 0 ? read(fd, data, size) : 0;
	size = (size_t)MAX(length, 0);
	if (unwritten->count > 0)
		memcpy(data + size, unwritten->items, unwritten->count);
	return batch_parse(out, data, size + unwritten->count);
}

int
spool_load(const struct spool *spool, size_t index, struct batch *out)
{
	const struct entry *entry = &spool->entries.items[index];

	return load(spool, name_of(entry->number).text, &entry->unwritten, out);
}

int
spool_load_delivered(const struct spool *spool, struct batch *out)
{
	return load(spool, DELIVERED_NAME, &(struct bytes){ 0 }, out);
}

int
spool_stamp_oldest(struct spool *spool, int64_t offset_ms)
{
	Spool__Record record = SPOOL__RECORD__INIT;

	record.has_stamp_offset_ms = true;
	record.stamp_offset_ms = offset_ms;
	if (batch_append_record(&spool->entries.items[0].unwritten, &record) < 0)
		return -ENOMEM;
	/* The next reading tries again, and reports a failure. */
	write_out(spool, &spool->entries.items[0]);
	return 0;
}

void
spool_remove_oldest(struct spool *spool, bool was_delivered)
{
	const struct entry *oldest = &spool->entries.items[0];
	int fd = dirfd(spool->directory);
	bool is_kept = was_delivered && oldest->unwritten.count == 0 &&
		       renameat(fd, name_of(oldest->number).text, fd, DELIVERED_NAME) == 0;

	/* The next process must not take an earlier batch for the last that the server saw. */
	if (!is_kept && (was_delivered || spool->entries.count == 1))
		unlinkat(fd, DELIVERED_NAME, 0);
	remove_entry(spool, 0);
}
