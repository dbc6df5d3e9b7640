#include "daemon/store/catalog.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_wire.h"

#define BLOCK_BYTES 4096
#define SUFFIX ".pftrace"
#define STAMP_FORMAT "%Y%m%dT%H%M%S"
#define SAFE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* A snapshot that has no label is known by a name like this. */
#define UNLABELLED_ENDING "-19700101T000000.000Z" SUFFIX
#define UNLABELLED_PATTERN "?*-????????T??????.[0-9][0-9][0-9]Z" SUFFIX

DEFINE_CLEANUP(DIR *, closedir)

void
catalog_name_file(struct label *label, uint64_t wall_ms)
{
	const struct incident *incident = &label->incident;
	char stamp[32], cause[INCIDENT_NAME_BYTES] = "";
	time_t seconds = (time_t)(wall_ms / 1000);
	struct tm utc;

	if (incident->kind != INCIDENT_MANUAL)
		text_copy(cause, sizeof(cause),
			  incident->trigger[0] ? incident->trigger
					       : incident_kind_name(incident->kind));
	for (char *at = cause; *at; at++)
		if (!strchr(SAFE_LETTERS, *at))
			*at = '_';
	strftime(stamp, sizeof(stamp), STAMP_FORMAT, gmtime_r(&seconds, &utc));
	snprintf(label->file_name, sizeof(label->file_name), "%s-%s.%03uZ%s%s" SUFFIX,
		 label->session, stamp, (unsigned)(wall_ms % 1000), cause[0] ? "-" : "", cause);
}

static bool
read_unlabelled(const char *name, struct catalog_entry *entry)
{
	struct label *label = &entry->label;
	size_t session_length = strlen(name) - strlen(UNLABELLED_ENDING);
	const char *fraction;
	struct tm utc = { 0 };

	if (fnmatch(UNLABELLED_PATTERN, name, 0) != 0 || session_length > SESSION_NAME_MAX)
		return false;
	fraction = strptime(name + session_length + 1, STAMP_FORMAT, &utc);
	if (!fraction)
		return false;
	entry->is_unlabelled = true;
	*label = (struct label){ .wall_ns = (uint64_t)timegm(&utc) * NS_PER_S +
					    strtoul(fraction + 1, NULL, 10) * NS_PER_MS };
	text_copy(label->file_name, sizeof(label->file_name), name);
	memcpy(label->session, name, session_length);
	return !session_name_problem(label->session);
}

/* Even the time of access is a write to the flash. Only a file's owner may forgo it. */
static int
open_quietly(int directory_fd, const char *name, int flags)
{
	int fd = openat(directory_fd, name, flags | O_RDONLY | O_CLOEXEC | O_NOATIME);

	return fd < 0 && errno == EPERM ? openat(directory_fd, name, flags | O_RDONLY | O_CLOEXEC)
					: fd;
}

/* 1 if it is ours. An error is one that says nothing about the file. */
static int
read_entry(int directory_fd, const char *name, struct catalog_entry *entry)
{
	autoclose int fd = -1;
	uint8_t head[LABEL_MAX_BYTES];
	struct stat status;
	ssize_t size;

	if (fnmatch("*" SUFFIX, name, 0) != 0 ||
	    fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;
	fd = open_quietly(directory_fd, name, O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;
	entry->bytes = (uint64_t)status.st_size;
	size = read(fd, head, sizeof(head));
	if (size <= 0 || head[0] != BYTES_FIELD(FILE_PACKET))
		return 0;
	if (label_decode(head, (size_t)size, &entry->label))
		return strcmp(entry->label.file_name, name) == 0;
	return read_unlabelled(name, entry);
}

int
catalog_compare_age(const void *a, const void *b)
{
	const struct label *first = &((const struct catalog_entry *)a)->label;
	const struct label *second = &((const struct catalog_entry *)b)->label;

	return COMPARE(first->serial, second->serial) ?: COMPARE(first->wall_ns, second->wall_ns);
}

int
catalog_read(struct catalog *catalog, const char *directory)
{
	autoclose int fd = open_quietly(AT_FDCWD, directory, O_DIRECTORY);
	CLEANUP(closedirp) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *item;

	if (!listing)
		return errno == ENOENT ? 0 : -errno;
	steal_fd(&fd);
	for (errno = 0; (item = readdir(listing)); errno = 0) {
		struct catalog_entry entry = { 0 };
		int r = read_entry(dirfd(listing), item->d_name, &entry);

		if (r > 0)
			r = ARRAY_APPEND(&catalog->entries, entry);
		if (r < 0)
			return r;
	}
	if (errno)
		return -errno;
	ARRAY_SORT(&catalog->entries, catalog_compare_age);
	return 0;
}

void
catalog_set_aside_unlabelled(struct catalog *catalog)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (entry, &catalog->entries) {
		if (entry->is_unlabelled) {
			catalog->n_set_aside++;
			catalog->set_aside_bytes += catalog_cost(entry->bytes);
		} else {
			catalog->entries.items[n_kept++] = *entry;
		}
	}
	catalog->entries.count = n_kept;
}

void
catalog_deinit(struct catalog *catalog)
{
	free(catalog->entries.items);
}

uint64_t
catalog_cost(uint64_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

uint64_t
catalog_total_cost(const struct catalog *catalog)
{
	uint64_t total = 0;

	ARRAY_FOR_EACH (entry, &catalog->entries)
		total += catalog_cost(entry->bytes);
	return total;
}
