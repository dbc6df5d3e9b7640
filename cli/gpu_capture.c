/*
 * The files are written in a draft inside the directory, which may be a mount point or the current
 * one, and then moved up, t0 last. Signals wait meanwhile, and what SIGKILL leaves cannot be
 * replayed.
 */
#include "cli/gpu_capture.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/gpu_saved.h"

#define DRAFT "incomplete"
/* The room that the capture's own paths need. */
#define LONGEST_DIRECTORY (PATH_MAX / 2)

static const char *const parts[] = { SAVED_ABOUT, "t1", "t0" };
_Static_assert(ARRAY_SIZE(parts) == GPU_LIVE_ROUNDS + 1, "a part for each round");

struct draft {
	const struct gpu_survey *survey;
	const struct gpu_journal *journal;
	char path[LONGEST_DIRECTORY + sizeof("/" DRAFT)];
};

static int
log_failure(const char *directory, int error)
{
	const char *advice = "; name another directory";

	if (error == -ENOSPC || error == -EDQUOT)
		advice = "; free some space, or write to another disk";
	else if (error == -ENOENT)
		advice = "; create its parent first";
	log_error("cannot capture into %s: %s%s", directory, strerror(-error), advice);
	return error;
}

DEFINE_CLEANUP(DIR *, closedir)

static int
check_directory(const char *directory)
{
	CLEANUP(closedirp) DIR *entries = opendir(directory);
	char copy[LONGEST_DIRECTORY];

	if (!entries && errno != ENOENT)
		return -errno;
	if (snprintf(copy, sizeof(copy), "%s", directory) >= (int)sizeof(copy))
		return -ENAMETOOLONG;
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return -ENOTEMPTY;
	}
	return access(entries ? directory : dirname(copy), W_OK | X_OK) < 0 ? -errno : 0;
}

int
gpu_capture_check(const char *directory)
{
	int r = check_directory(directory);

	return r < 0 ? log_failure(directory, r) : 0;
}

/* Makes every directory that is followed by a slash. */
static int
make_parents(char *path, size_t known_length)
{
	for (char *slash = path + known_length; (slash = strchr(slash + 1, '/'));) {
		int r;

		*slash = '\0';
		r = mkdir(path, 0777) < 0 && errno != EEXIST ? -errno : 0;
		*slash = '/';
		if (r < 0)
			return r;
	}
	return 0;
}

/* PLACE and NAME in the draft; a directory if that ends in a slash. The first to come stays. */
static int
put(const struct draft *draft, const char *place, const char *name, const void *bytes, size_t size)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/%s%s", draft->path, place, name), fd, r;

	if (length >= PATH_MAX)
		return -ENAMETOOLONG;
	r = make_parents(path, strlen(draft->path));
	if (r < 0 || path[length - 1] == '/')
		return r;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return errno == EEXIST ? 0 : -errno;
	r = write_all(fd, bytes, size);
	return close(fd) < 0 && r == 0 ? -errno : r;
}

struct text {
	FILE *stream;
	char *bytes;
	size_t size;
};

static void
text_clear(struct text *text)
{
	fclosep(&text->stream);
	free(text->bytes);
}

static FILE *
text_open(struct text *text)
{
	return text->stream = open_memstream(&text->bytes, &text->size);
}

static int
put_text(const struct draft *draft, const char *place, const char *name, struct text *text)
{
	if (ferror(text->stream) || fflush(text->stream) != 0)
		return -ENOMEM;
	return text->size > 0 ? put(draft, place, name, text->bytes, text->size) : 0;
}

static bool
uses_a_gpu(const struct draft *draft, long pid)
{
	char fdinfo[48];
	size_t length = (size_t)snprintf(fdinfo, sizeof(fdinfo), "/proc/%ld/fdinfo/", pid);

	ARRAY_FOR_EACH (round, &draft->survey->rounds) {
		ARRAY_FOR_EACH (client, &round->clients) {
			if (client->pid == pid)
				return true;
		}
	}
	/* The fdinfo source shows us only that of GPUs, also where it makes no sense of it. */
	ARRAY_FOR_EACH (entry, &draft->journal->entries) {
		if (strncmp(entry->path, fdinfo, length) == 0)
			return true;
	}
	return false;
}

static bool
belongs_in_capture(const struct draft *draft, const char *path)
{
	bool is_in_proc = strncmp(path, "/proc/", strlen("/proc/")) == 0;
	long pid = is_in_proc ? strtol(path + strlen("/proc/"), NULL, 10) : 0;

	return !strstr(path, "/..") && (pid == 0 || uses_a_gpu(draft, pid));
}

/* 0 if it gave what the round's first read of that file did, or else a number of its own. */
static unsigned
copy_number(const struct gpu_journal *journal, const struct journal_entry *read)
{
	const struct journal_entry *first = journal->entries.items;

	while (first->kind != ENTRY_READ || first->round != read->round || first->error < 0 ||
	       strcmp(first->path, read->path) != 0)
		first++;
	if (first->size == read->size && memcmp(first->bytes, read->bytes, read->size) == 0)
		return 0;
	return (unsigned)(read - journal->entries.items);
}

static int
save_read(struct draft *draft, const struct journal_entry *entry, FILE *list)
{
	bool has_bytes = entry->kind == ENTRY_READ && entry->error == 0;
	struct saved_read read = {
		.after_ns = entry->at_ns - draft->survey->rounds.items[entry->round].at_ns,
		.error = entry->error,
		.copy = has_bytes ? copy_number(draft->journal, entry) : 0,
		.path = (char *)(entry->kind == ENTRY_READ ? entry->path : SAVED_BEGIN),
	};
	char place[48];

	text_copy(read.observer, sizeof(read.observer), entry->observer);
	saved_print_read(list, &read);
	if (read.copy > 0)
		snprintf(place, sizeof(place), "t%u/" SAVED_AGAIN "/%u", entry->round, read.copy);
	else
		snprintf(place, sizeof(place), "t%u", entry->round);
	return has_bytes ? put(draft, place, entry->path, entry->bytes, entry->size) : 0;
}

static void
save_fact(const struct journal_entry *entry, FILE *list)
{
	struct survey_fact fact;

	memcpy(&fact, entry->bytes, sizeof(fact));
	if (strcmp(entry->observer, GPU_LIBRARY_SOURCE) == 0)
		saved_print_fact(list, &fact);
}

/* What was only listed is there, and empty. */
static int
save_found(const struct draft *draft, unsigned round, const char *place)
{
	int r = put(draft, place, "/proc/", NULL, 0) ?: put(draft, place, "/sys/", NULL, 0);

	ARRAY_FOR_EACH (entry, &draft->journal->entries) {
		bool is_directory = entry->kind == ENTRY_FOUND_DIRECTORY;
		char name[PATH_MAX];

		if (r < 0 || entry->round != round ||
		    (!is_directory && entry->kind != ENTRY_FOUND_FILE) ||
		    !belongs_in_capture(draft, entry->path))
			continue;
		snprintf(name, sizeof(name), "%s%s", entry->path, is_directory ? "/" : "");
		r = put(draft, place, name, NULL, 0);
	}
	return r;
}

static int
save_round(struct draft *draft, unsigned round)
{
	CLEANUP(text_clear) struct text time = { 0 }, reads = { 0 }, facts = { 0 };
	int r = text_open(&time) && text_open(&reads) && text_open(&facts) ? 0 : -ENOMEM;
	char place[16];

	snprintf(place, sizeof(place), "t%u", round);
	ARRAY_FOR_EACH (entry, &draft->journal->entries) {
		if (r < 0 || entry->round != round || !belongs_in_capture(draft, entry->path))
			continue;
		if (entry->kind == ENTRY_FACT)
			save_fact(entry, facts.stream);
		else if (entry->kind == ENTRY_BEGIN || entry->kind == ENTRY_READ)
			r = save_read(draft, entry, reads.stream);
	}
	if (r < 0)
		return r;
	saved_print_time(time.stream, draft->survey->rounds.items[round].at_ns);
	return save_found(draft, round, place)
		       ?: put_text(draft, place, "/" SAVED_TIME, &time)
		       ?: put_text(draft, place, "/" SAVED_READS, &reads)
		       ?: put_text(draft, place, "/" GPU_LIBRARY_SOURCE, &facts);
}

static int
write_draft(struct draft *draft)
{
	CLEANUP(text_clear) struct text about = { 0 };
	int r;

	if (!text_open(&about))
		return -ENOMEM;
	saved_print_about(about.stream, draft->survey);
	r = put_text(draft, "", SAVED_ABOUT, &about);
	for (unsigned round = 0; round < GPU_LIVE_ROUNDS && r == 0; round++)
		r = save_round(draft, round);
	return r;
}

static int
remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

static void
remove_tree(const char *directory, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static int
publish(const struct draft *draft, const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char from[PATH_MAX], to[PATH_MAX];

		snprintf(from, sizeof(from), "%s/%s", draft->path, parts[i]);
		snprintf(to, sizeof(to), "%s/%s", directory, parts[i]);
		if (rename(from, to) < 0) {
			int r = -errno;

			while (i-- > 0)
				remove_tree(directory, parts[i]);
			return r;
		}
	}
	return 0;
}

static int
save(struct draft *draft, const char *directory)
{
	bool is_new = mkdir(directory, 0777) == 0;
	/* Again, since another capture may have come meanwhile. */
	int r = is_new || errno == EEXIST ? check_directory(directory) : -errno;

	snprintf(draft->path, sizeof(draft->path), "%s/" DRAFT, directory);
	if (r == 0 && mkdir(draft->path, 0777) < 0)
		r = -errno;
	if (r == 0) {
		r = write_draft(draft) ?: publish(draft, directory);
		remove_tree(directory, DRAFT);
	}
	if (r < 0 && is_new)
		rmdir(directory);
	return r;
}

int
gpu_capture_save(const char *directory, const struct gpu_survey *survey,
		 const struct gpu_journal *journal)
{
	struct draft draft = { .survey = survey, .journal = journal };
	sigset_t all, before;
	int r;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	r = save(&draft, directory);
	if (r < 0)
		log_failure(directory, r);
	else
		log_info("saved %s. It holds the kernel's version, the GPUs' files, and the pid, "
			 "name, stat file and GPU usage of processes that have a GPU open; "
			 "nothing of any other",
			 directory);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r;
}
