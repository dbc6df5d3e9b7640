#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "cli/gpu_capture.h"
#include "cli/gpu_saved.h"

struct replay;

struct player {
	struct gpu_observer observer;
	struct replay *replay;
};

struct replay {
	struct gpu_survey *survey;
	struct gpu_files files;
	char root[PATH_MAX];
	struct saved_round round;
	bool has_times;
	const char *observer; /* whose turn it is */
	int error;
};

static uint64_t replay_clock_ns;

static uint64_t
read_replay_clock(void)
{
	return replay_clock_ns;
}

/* The observer's next read of that file, or else its last. The clock moves to it. */
static const struct saved_read *
take_read(struct replay *replay, const char *path)
{
	struct saved_read *found = NULL;

	ARRAY_FOR_EACH (read, &replay->round.reads) {
		if ((!found || found->is_used) && strcmp(read->path, path) == 0 &&
		    strcmp(read->observer, replay->observer) == 0)
			found = read;
	}
	if (found) {
		found->is_used = true;
		replay_clock_ns = replay->round.at_ns + found->after_ns;
	}
	return found;
}

static ssize_t
fetch(void *context, const char *path, void *bytes, size_t size)
{
	struct replay *replay = context;
	const struct saved_read *read = take_read(replay, path);
	char whole[PATH_MAX], copy[32] = "";

	if (read && read->error < 0)
		return read->error;
	if (read && read->copy > 0)
		snprintf(copy, sizeof(copy), "/" SAVED_AGAIN "/%u", read->copy);
	/* Part of a path may come from a file's text. */
	if (strstr(path, "/.."))
		return -ENOENT;
	if (snprintf(whole, sizeof(whole), "%s%s%s", replay->root, copy, path) >= PATH_MAX)
		return -ENAMETOOLONG;
	return read_file(whole, bytes, size);
}

static void
add_fact(struct replay *replay, const struct survey_fact *fact)
{
	if (survey_add(replay->survey, replay->survey->rounds.count - 1, fact) < 0)
		replay->error = -ENOMEM;
}

static void
on_fact(struct gpu_observer *observer, const struct survey_fact *fact)
{
	add_fact(CONTAINER_OF(observer, struct player, observer)->replay, fact);
}

/* A link could lead to this machine's files, and a FIFO or a device could block for ever. */
static int
check_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	if (type == FTW_DNR || type == FTW_NS ||
	    (type == FTW_F && S_ISREG(status->st_mode) && access(path, R_OK) < 0)) {
		log_error("cannot read %s: %m; 'chmod -R a+rX' makes a capture readable", path);
		return 1;
	}
	if (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))
		return 0;
	log_error("%s is a %s, and a capture has only plain files: remove it", path,
		  S_ISLNK(status->st_mode) ? "symbolic link" : "FIFO, a socket or a device");
	return 1;
}

/* It may be missing. */
static int
check_tree(const char *path)
{
	int r = nftw(path, check_file, 16, FTW_PHYS);

	if (r < 0 && errno == ENOENT)
		return 0;
	if (r < 0)
		log_error("cannot read %s: %m", path);
	return r == 0 ? 0 : -EINVAL;
}

static bool
has_directory(const char *parent, const char *name)
{
	char path[PATH_MAX + 8];

	snprintf(path, sizeof(path), "%s/%s/", parent, name);
	return access(path, F_OK) == 0;
}

static int
check_time(struct replay *replay)
{
	size_t index = replay->survey->rounds.count;
	uint64_t *at_ns = &replay->round.at_ns;

	if (index == 0)
		replay->has_times = *at_ns != 0;
	if (replay->has_times != (*at_ns != 0)) {
		log_error("%s has %s file '" SAVED_TIME "', unlike t0: give every round one, or "
			  "none for rounds 1 s apart",
			  replay->root, replay->has_times ? "no" : "a");
		return -EINVAL;
	}
	if (!replay->has_times)
		*at_ns = (index + 1) * NS_PER_S;
	if (index > 0 && *at_ns <= replay->survey->rounds.items[index - 1].at_ns) {
		log_error("%s/" SAVED_TIME " is no later than the round before: get the capture "
			  "again",
			  replay->root);
		return -EINVAL;
	}
	return 0;
}

static int
load_round(struct replay *replay, const char *directory, size_t index)
{
	snprintf(replay->root, sizeof(replay->root), "%s/t%zu", directory, index);
	saved_round_clear(&replay->round);
	if (check_tree(replay->root) < 0)
		return -EINVAL;
	if (!has_directory(replay->root, "proc") && !has_directory(replay->root, "sys")) {
		log_error("%s %s: a capture has rounds t0, t1 and so on, each with proc/ or sys/",
			  replay->root,
			  access(replay->root, F_OK) < 0 ? "is missing" : "is not a round");
		return -EINVAL;
	}
	if (saved_load_round(replay->root, &replay->round) < 0)
		return -EINVAL;
	return check_time(replay);
}

static int
play_round(struct replay *replay, struct player *players, size_t n_players)
{
	struct survey_round round = { .at_ns = replay->round.at_ns };

	if (ARRAY_APPEND(&replay->survey->rounds, round) < 0)
		return replay->error = -ENOMEM;
	for (size_t i = 0; i < n_players; i++) {
		replay->observer = players[i].observer.name;
		replay_clock_ns = round.at_ns;
		take_read(replay, SAVED_BEGIN);
		if (gpu_observer_look(&players[i].observer) < 0)
			return -EINVAL;
	}
	ARRAY_FOR_EACH (fact, &replay->round.facts)
		add_fact(replay, fact);
	return replay->error;
}

static int
is_round(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return name[0] == 't' && name[1] && name[1 + strspn(name + 1, "0123456789")] == '\0';
}

static int
count_rounds(const char *directory)
{
	autofree struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_round, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	if (count < 0)
		log_error(
			"cannot replay %s: %m; name a directory that 'judder gpu --capture' made, "
			"and unpack it if it is an archive",
			directory);
	else if (count == 0)
		log_error("%s is not a capture: name the directory that holds t0 and t1",
			  directory);
	else if (count == 1)
		log_error("%s has only one round, and usage is the change between two: it needs t0 "
			  "and t1",
			  directory);
	return count < 2 ? -EINVAL : count;
}

static size_t
list_players(struct replay *replay, struct player players[GPU_MAX_OBSERVERS])
{
	struct gpu_observer observers[GPU_MAX_OBSERVERS];
	size_t n_observers = gpu_observers_list(observers), count = 0;

	for (size_t i = 0; i < n_observers; i++) {
		observers[i].files = &replay->files;
		observers[i].tell = on_fact;
		if (gpu_observer_reads_files(&observers[i]))
			players[count++] = (struct player){ observers[i], replay };
	}
	return count;
}

int
gpu_capture_replay(const char *directory, struct gpu_survey *survey)
{
	struct replay replay = { .survey = survey,
				 .files = { .root = replay.root,
					    .now_ns = read_replay_clock,
					    .is_replay = true,
					    .fetch = fetch,
					    .context = &replay } };
	struct player players[GPU_MAX_OBSERVERS];
	size_t n_players = list_players(&replay, players);
	int n_rounds = count_rounds(directory), r = 0;
	char about[PATH_MAX];

	snprintf(about, sizeof(about), "%s/" SAVED_ABOUT, directory);
	if (n_rounds < 0 || check_tree(about) < 0 || saved_load_about(directory, survey) < 0)
		return -EINVAL;
	for (int i = 0; i < n_rounds && r == 0; i++)
		r = load_round(&replay, directory, (size_t)i)
			    ?: play_round(&replay, players, n_players);
	if (r == 0)
		r = survey_finish(survey);
	if (r == -ENOMEM)
		log_error("out of memory");
	for (size_t i = 0; i < n_players; i++)
		gpu_observer_close(&players[i].observer);
	saved_round_clear(&replay.round);
	return r;
}
