#include "daemon/store/archive.h"

#include <string.h>
#include <sys/statvfs.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/thread.h"
#include "daemon/store/eviction.h"

struct archive {
	char *directory;
	struct memory *memory;

	/* Held while files are counted, admitted or evicted, so never by the event loop. */
	pthread_mutex_t disk_lock;
	bool is_swept;
	uint64_t last_serial, last_name_ms;

	pthread_mutex_t lock;
	struct storage_config budgets;
	struct archive_usage usage;
	uint64_t unfinished_bytes; /* of all deposits */
};

/* What must go. */
struct excess {
	uint64_t bytes, n_files;
};

/* The directory need not exist yet. */
static char *
make_absolute(const char *path)
{
	autofree char *base = path[0] == '/' ? NULL : getcwd(NULL, 0);
	char *absolute = realpath(path, NULL);

	if (absolute || !base)
		return absolute ?: strdup(path);
	return asprintf(&absolute, "%s/%s", base, path) < 0 ? NULL : absolute;
}

int
archive_new(const char *state_dir, struct memory *memory, struct archive **out)
{
	autofree struct archive *archive = calloc(1, sizeof(*archive));
	autofree char *absolute = make_absolute(state_dir);

	if (!archive || !absolute ||
	    asprintf(&archive->directory, "%s/" SNAPSHOTS_DIRECTORY, absolute) < 0)
		return -ENOMEM;
	archive->memory = memory;
	pthread_mutex_init(&archive->disk_lock, NULL);
	pthread_mutex_init(&archive->lock, NULL);
	*out = STEAL(archive);
	return 0;
}

void
archive_free(struct archive *archive)
{
	if (archive)
		free(archive->directory);
	free(archive);
}

const char *
archive_directory(const struct archive *archive)
{
	return archive->directory;
}

void
archive_set_budgets(struct archive *archive, struct storage_config budgets)
{
	LOCKED(&archive->lock);

	archive->budgets = budgets;
	if (budgets.disk_budget_bytes == 0)
		archive->budgets.disk_budget_bytes = UINT64_MAX;
}

static struct storage_config
budgets_of(struct archive *archive)
{
	LOCKED(&archive->lock);

	return archive->budgets;
}

struct archive_usage
archive_usage(struct archive *archive)
{
	LOCKED(&archive->lock);

	return archive->usage;
}

static void
set_usage(struct archive *archive, struct archive_usage usage)
{
	LOCKED(&archive->lock);

	archive->usage = usage;
}

/* Returns the new total. */
static uint64_t
change_unfinished(struct archive *archive, uint64_t from_bytes, uint64_t to_bytes)
{
	LOCKED(&archive->lock);

	return archive->unfinished_bytes += catalog_cost(to_bytes) - catalog_cost(from_bytes);
}

static uint64_t
over(uint64_t amount, uint64_t limit)
{
	return amount - MIN(amount, limit);
}

int
archive_explain(const struct archive *archive, int error, struct problem *why)
{
	const char *fix = "use -o FILE, or give judderd another --state-dir";

	if (error == -ENOSPC || error == -EDQUOT)
		fix = "free some space there, or use -o FILE";
	return problem_set(why, error, "judderd cannot write in %s: %s; %s", archive->directory,
			   strerror(-error), fix);
}

int
archive_check_day(struct archive *archive, enum incident_kind kind, uint64_t bytes,
		  struct problem *why)
{
	uint64_t budget = budgets_of(archive).daily_write_bytes;
	uint64_t written = memory_written_today(archive->memory);
	bool is_periodic = kind == INCIDENT_PERIODIC;

	if (kind == INCIDENT_MANUAL ||
	    written + catalog_cost(bytes) <= (is_periodic ? budget / 2 : budget))
		return 0;
	return problem_set(
		why, -EDQUOT,
		"the snapshot would exceed %sdaily_write_budget (%s), with %s written in "
		"the last day; wait, or raise that in the config",
		is_periodic ? "periodic snapshots' half of " : "", format_size(budget).text,
		format_size(written).text);
}

/* With the disk lock, as are the next two. The first is before any file of this run exists. */
static int
read_catalog(struct archive *archive, struct catalog *catalog)
{
	int r;

	if (!archive->is_swept)
		atomic_file_sweep(archive->directory);
	archive->is_swept = true;
	r = catalog_read(catalog, archive->directory);
	catalog_set_aside_unlabelled(catalog);
	ARRAY_FOR_EACH (entry, &catalog->entries)
		archive->last_serial = MAX(archive->last_serial, entry->label.serial % INT64_MAX);
	return r;
}

static bool
remove_file(const struct archive *archive, const char *name)
{
	char path[PATH_MAX + NAME_MAX + 1];

	snprintf(path, sizeof(path), "%s/%s", archive->directory, name);
	if (unlink(path) < 0 && errno != ENOENT) {
		log_warning("cannot evict %s: %s", path, strerror(errno));
		return false;
	}
	log_info("evicted %s", path);
	return true;
}

/*
 * Goes through a sorted catalog, up to the rank `reach`, until the excess is gone; and through
 * ordinary snapshots until `wished_bytes` are. Never takes `spared`, which may be NULL.
 */
static void
evict(struct archive *archive, const struct catalog *catalog, const struct catalog_entry *spared,
      enum rank reach, struct excess excess, uint64_t wished_bytes)
{
	struct archive_usage usage = archive_usage(archive);
	struct excess gone = { 0 };

	ARRAY_FOR_EACH (entry, &catalog->entries) {
		bool is_needed = gone.bytes < excess.bytes || gone.n_files < excess.n_files;
		bool is_wished = gone.bytes < wished_bytes && entry->rank <= RANK_ORDINARY;

		if (entry != spared && entry->rank <= reach && (is_needed || is_wished) &&
		    remove_file(archive, entry->label.file_name)) {
			gone.bytes += catalog_cost(entry->bytes);
			gone.n_files++;
		}
	}
	set_usage(archive,
		  (struct archive_usage){ .is_known = true,
					  .bytes = catalog_total_cost(catalog) - gone.bytes,
					  .n_files = catalog->entries.count - gone.n_files,
					  .unlabelled_bytes = catalog->set_aside_bytes,
					  .n_unlabelled = catalog->n_set_aside,
					  .n_evicted = usage.n_evicted + gone.n_files });
}

static struct excess
excess_of(const struct catalog *catalog, struct storage_config budgets)
{
	return (struct excess){ over(catalog_total_cost(catalog), budgets.disk_budget_bytes),
				over(catalog->entries.count, ARCHIVE_FILES_MAX) };
}

void
archive_review(struct archive *archive, bool trim)
{
	LOCKED(&archive->disk_lock);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct storage_config budgets = budgets_of(archive);

	if (read_catalog(archive, &catalog) < 0)
		return;
	/* A forgotten unit must not cost every snapshot. */
	trim &= budgets.disk_budget_bytes >= catalog_cost(1);
	eviction_sort(&catalog);
	evict(archive, &catalog, NULL, RANK_PRIME,
	      trim ? excess_of(&catalog, budgets) : (struct excess){ 0 }, 0);
}

static bool
is_taken(const struct archive *archive, const char *name)
{
	char path[PATH_MAX + NAME_MAX + 1];

	snprintf(path, sizeof(path), "%s/%s", archive->directory, name);
	return access(path, F_OK) == 0;
}

int
archive_begin(struct deposit *deposit, uint64_t wall_ms)
{
	struct archive *archive = deposit->archive;
	LOCKED(&archive->disk_lock);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct label *label = &deposit->entry.label;
	int r = archive->last_serial ? 0 : read_catalog(archive, &catalog);

	if (r < 0)
		return archive_explain(archive, r, deposit->why);
	label->serial = ++archive->last_serial;
	/* The last name may not be on the disk yet, and a clock that starts at 1970 repeats itself.
	 */
	if (archive->last_name_ms - wall_ms < 60000)
		wall_ms = archive->last_name_ms + 1;
	do
		catalog_name_file(label, archive->last_name_ms = wall_ms++);
	while (is_taken(archive, label->file_name));
	return 0;
}

/* UINT64_MAX on a filesystem that does not say. */
static uint64_t
free_bytes(int fd)
{
	struct statvfs status;

	if (fstatvfs(fd, &status) < 0 || status.f_blocks == 0)
		return UINT64_MAX;
	return (uint64_t)status.f_bavail * status.f_frsize;
}

static int
refuse_for_floor(const struct deposit *deposit, uint64_t free, uint64_t floor)
{
	return problem_set(deposit->why, -ENOSPC,
			   "judderd cannot write in %s: the disk is too full, with %s free where "
			   "min_free_space is %s; free some space there, or use -o FILE",
			   deposit->archive->directory, format_size(free).text,
			   format_size(floor).text);
}

int
archive_reserve(struct deposit *deposit, uint64_t bytes)
{
	struct storage_config budgets = budgets_of(deposit->archive);
	uint64_t size = deposit->entry.bytes + bytes, free = free_bytes(deposit->fd);
	int r = archive_check_day(deposit->archive, deposit->entry.label.incident.kind, size,
				  deposit->why);

	if (r < 0)
		return r;
	if (catalog_cost(size) > budgets.disk_budget_bytes)
		return problem_set(
			deposit->why, -EFBIG,
			"the snapshot is larger than disk_budget (%s); raise that in the "
			"config, or use --last or -o FILE",
			format_size(budgets.disk_budget_bytes).text);
	/* Nothing is evicted yet, so half of the floor is lent until then. */
	if (over(free, bytes) < budgets.min_free_bytes / 2)
		return refuse_for_floor(deposit, free, budgets.min_free_bytes);
	change_unfinished(deposit->archive, deposit->entry.bytes, size);
	deposit->entry.bytes = size;
	return 0;
}

static bool
can_evict(const struct catalog *catalog, const struct catalog_entry *spared, enum rank reach,
	  struct excess excess)
{
	ARRAY_FOR_EACH (entry, &catalog->entries)
		if (entry != spared && entry->rank <= reach)
			excess = (struct excess){ over(excess.bytes, catalog_cost(entry->bytes)),
						  over(excess.n_files, 1) };
	return excess.bytes == 0 && excess.n_files == 0;
}

static const struct catalog_entry *
find_entry(const struct catalog *catalog, const char *file_name)
{
	const struct catalog_entry *entry = catalog->entries.items;

	while (strcmp(entry->label.file_name, file_name) != 0)
		entry++;
	return entry;
}

int
archive_admit(struct deposit *deposit, int (*commit)(struct deposit *deposit))
{
	struct archive *archive = deposit->archive;
	LOCKED(&archive->disk_lock);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct storage_config budgets = budgets_of(archive);
	uint64_t cost = catalog_cost(deposit->entry.bytes), floor = budgets.min_free_bytes;
	uint64_t free, shortfall;
	const struct catalog_entry *newcomer;
	struct excess excess;
	enum rank reach;
	int r = archive_check_day(archive, deposit->entry.label.incident.kind, cost, deposit->why);

	if (r < 0)
		return r;
	if ((r = read_catalog(archive, &catalog)) < 0 ||
	    (r = ARRAY_APPEND(&catalog.entries, deposit->entry)) < 0)
		return archive_explain(archive, r, deposit->why);
	eviction_sort(&catalog);
	newcomer = find_entry(&catalog, deposit->entry.label.file_name);
	reach = eviction_reach(newcomer);
	excess = excess_of(&catalog, budgets);
	if (!can_evict(&catalog, newcomer, reach, excess))
		return problem_set(
			deposit->why, -ENOSPC,
			"disk_budget (%s) is taken by snapshots that matter more than this "
			"one; delete some in %s, or raise that in the config",
			format_size(budgets.disk_budget_bytes).text, archive->directory);

	/* The other deposits will make their own room. */
	free = MIN(free_bytes(deposit->fd), INT64_MAX) + change_unfinished(archive, 0, 0) - cost;
	shortfall = over(floor, free);
	/* What somebody else took from the floor is not worth the best evidence. */
	if (!can_evict(&catalog, newcomer, shortfall > cost ? RANK_ORDINARY : reach,
		       (struct excess){ shortfall, 0 }))
		return refuse_for_floor(deposit, free + cost, floor);
	excess.bytes = MAX(excess.bytes, shortfall);

	/* First, so that a snapshot on the disk means that its cost and its cooldown are too. */
	memory_count_written(archive->memory, cost);
	memory_flush(archive->memory);
	r = commit(deposit);
	if (r < 0)
		return archive_explain(archive, r, deposit->why);
	change_unfinished(archive, deposit->entry.bytes, 0);
	deposit->entry.bytes = 0;
	/* On a small disk, the next one needs room to be written before anything goes for it. */
	evict(archive, &catalog, newcomer, reach, excess, over(floor / 2 + cost + cost / 2, free));
	return 0;
}

void
archive_end(struct deposit *deposit)
{
	change_unfinished(deposit->archive, deposit->entry.bytes, 0);
}
