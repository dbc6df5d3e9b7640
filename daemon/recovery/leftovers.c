#include "daemon/recovery/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <utlist.h>

#include "base/text.h"
#include "daemon/recovery/ring_file.h"

#define LEFTOVER_SUFFIX ".left"
#define KEPT_PER_SESSION 2

struct file_name {
	char text[NAME_MAX + 1];
};

static struct file_name
name_of(const struct leftover *leftover)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%u.%u.%s" LEFTOVER_SUFFIX, leftover->crash,
		 leftover->n_tries, leftover->session);
	return name;
}

/* True if the name has that suffix, and `stem` is then what comes before it. */
static bool
cut_suffix(const char *name, const char *suffix, struct file_name *stem)
{
	char *dot;

	text_copy(stem->text, sizeof(stem->text), name);
	dot = strrchr(stem->text, '.');
	if (!dot || strcmp(dot, suffix) != 0)
		return false;
	*dot = '\0';
	return true;
}

static bool
parse_name(const char *name, struct leftover *out)
{
	struct file_name stem;
	char *at;

	if (!cut_suffix(name, LEFTOVER_SUFFIX, &stem))
		return false;
	out->crash = (unsigned)strtoul(stem.text, &at, 10);
	if (*at == '.')
		out->n_tries = (unsigned)strtoul(at + 1, &at, 10);
	text_copy(out->session, sizeof(out->session), at + (*at == '.'));
	return !session_name_problem(out->session) && strcmp(name_of(out).text, name) == 0;
}

static int
by_crash(const struct leftover *a, const struct leftover *b)
{
	return COMPARE(a->crash, b->crash);
}

/* One that finds no memory stays where it is, for the next daemon. */
static void
add(struct leftovers *leftovers, struct leftover found)
{
	struct leftover *leftover = malloc(sizeof(*leftover));

	if (!leftover)
		return;
	*leftover = found;
	leftover->memory_fd = -1;
	DL_APPEND(leftovers->list, leftover);
}

static void
set_aside(struct leftovers *leftovers, const char *name, const char *session)
{
	struct leftover found = { .crash = leftovers->list ? leftovers->list->prev->crash + 1 : 1 };
	int fd = leftovers->directory_fd;

	text_copy(found.session, sizeof(found.session),
		  session_name_problem(session) ? "unknown" : session);
	if (renameat(fd, name, fd, name_of(&found).text) == 0)
		add(leftovers, found);
	else
		log_warning("cannot recover %s/%s: %m", leftovers->directory, name);
}

static void
forget(struct leftovers *leftovers, struct leftover *leftover)
{
	DL_DELETE(leftovers->list, leftover);
	closep(&leftover->memory_fd);
	free(leftover);
}

void
leftover_remove(struct leftovers *leftovers, struct leftover *leftover)
{
	if (leftover->memory_fd < 0)
		unlinkat(leftovers->directory_fd, name_of(leftover).text, 0);
	forget(leftovers, leftover);
}

static bool
is_empty(const struct leftovers *leftovers, const struct leftover *leftover)
{
	autoclose int fd = leftover_open(leftovers, leftover);

	return fd >= 0 && ring_file_is_empty(fd);
}

/* Removes one if some session has too many: an empty one, or else the second. */
static bool
thin_out(struct leftovers *leftovers)
{
	struct leftover *first;

	DL_FOREACH (leftovers->list, first) {
		struct leftover *same[KEPT_PER_SESSION + 1], *other;
		size_t count = 0, victim = 0;

		for (other = first; other && count < ARRAY_SIZE(same); other = other->next)
			if (strcmp(other->session, first->session) == 0)
				same[count++] = other;
		if (count < ARRAY_SIZE(same))
			continue;
		while (victim < count && !is_empty(leftovers, same[victim]))
			victim++;
		if (victim == count) {
			victim = 1;
			log_warning("discarded a ring of session '%s': of the crashes that are not "
				    "yet saved, only the first and the latest are kept",
				    first->session);
		}
		leftover_remove(leftovers, same[victim]);
		return true;
	}
	return false;
}

void
leftovers_gather(struct leftovers *leftovers, const char *runtime_dir)
{
	autofree struct dirent **entries = NULL;
	struct file_name stem;
	int count;

	snprintf(leftovers->directory, sizeof(leftovers->directory), "%s/" RINGS_DIRECTORY,
		 runtime_dir);
	leftovers->directory_fd = open(leftovers->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	count = leftovers->directory_fd < 0
			? -1
			: scandirat(leftovers->directory_fd, ".", &entries, NULL, alphasort);
	if (count < 0)
		log_warning("cannot look for rings to recover in %s: %m", leftovers->directory);
	for (int i = 0; i < count; i++) {
		struct leftover found = { 0 };

		if (parse_name(entries[i]->d_name, &found))
			add(leftovers, found);
	}
	DL_SORT(leftovers->list, by_crash);
	for (int i = 0; i < count; i++) {
		if (cut_suffix(entries[i]->d_name, RING_SUFFIX, &stem))
			set_aside(leftovers, entries[i]->d_name, stem.text);
		else if (cut_suffix(entries[i]->d_name, UNUSED_RING_SUFFIX, &stem))
			unlinkat(leftovers->directory_fd, entries[i]->d_name, 0);
		free(entries[i]);
	}
	while (thin_out(leftovers))
		;
}

void
leftovers_deinit(struct leftovers *leftovers)
{
	while (leftovers->list) {
		if (leftovers->list->memory_fd >= 0)
			log_warning(
				"a ring of session '%s' from before a crash was only in memory, "
				"and is lost",
				leftovers->list->session);
		forget(leftovers, leftovers->list);
	}
	closep(&leftovers->directory_fd);
}

int
leftover_open(const struct leftovers *leftovers, const struct leftover *leftover)
{
	/* It may be anything, such as a FIFO. */
	int fd = leftover->memory_fd >= 0
			 ? fcntl(leftover->memory_fd, F_DUPFD_CLOEXEC, 0)
			 : openat(leftovers->directory_fd, name_of(leftover).text,
				  O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

int
leftover_set_tries(const struct leftovers *leftovers, struct leftover *leftover, unsigned count)
{
	struct leftover changed = *leftover;
	int fd = leftovers->directory_fd;

	changed.n_tries = count;
	if (leftover->memory_fd < 0 &&
	    renameat(fd, name_of(leftover).text, fd, name_of(&changed).text) < 0)
		return -errno;
	leftover->n_tries = count;
	return 0;
}

bool
leftover_give_up(struct leftovers *leftovers, struct leftover *leftover)
{
	int fd = leftovers->directory_fd;
	bool is_kept = leftover->memory_fd < 0 &&
		       renameat(fd, name_of(leftover).text, fd, UNREADABLE_NAME) == 0;

	leftover_remove(leftovers, leftover);
	return is_kept;
}

static int
copy_to_memory(const struct leftovers *leftovers, const struct leftover *leftover)
{
	autoclose int from = leftover_open(leftovers, leftover);
	autoclose int to = memfd_create("judder-leftover", MFD_CLOEXEC);
	struct stat status;

	if (from < 0 || to < 0 || fstat(from, &status) < 0 ||
	    (uint64_t)status.st_size > SESSION_BUFFER_MAX + RING_PAGE_BYTES)
		return -1;
	for (off_t done = 0; done < status.st_size;)
		if (sendfile(to, from, &done, (size_t)(status.st_size - done)) <= 0)
			return -1;
	futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim });
	return steal_fd(&to);
}

static uint64_t
most_room(const struct leftovers *leftovers)
{
	const struct leftover *leftover;
	struct statvfs space;
	struct stat status;
	uint64_t bytes = 0;

	if (fstatvfs(leftovers->directory_fd, &space) == 0)
		bytes = (uint64_t)space.f_bavail * space.f_frsize;
	DL_FOREACH (leftovers->list, leftover)
		if (fstatat(leftovers->directory_fd, name_of(leftover).text, &status,
			    AT_SYMLINK_NOFOLLOW) == 0)
			bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
	return bytes;
}

bool
leftovers_make_room(struct leftovers *leftovers, const struct leftover *in_use, uint64_t bytes)
{
	struct leftover *leftover;

	if (unlinkat(leftovers->directory_fd, UNREADABLE_NAME, 0) == 0)
		return true;
	if (most_room(leftovers) < bytes)
		return false;
	DL_FOREACH (leftovers->list, leftover) {
		if (leftover == in_use || leftover->memory_fd >= 0)
			continue;
		leftover->memory_fd = copy_to_memory(leftovers, leftover);
		unlinkat(leftovers->directory_fd, name_of(leftover).text, 0);
		if (leftover->memory_fd < 0) {
			log_warning(
				"discarded a ring of session '%s' from before a crash: neither %s "
				"nor memory has room for it",
				leftover->session, leftovers->directory);
			forget(leftovers, leftover);
		}
		return true;
	}
	return false;
}
