/*
 * Each observer makes its rounds in a worker, and sends back its journal. Its clock moves only at
 * a read and at the start of a round, so a replay of the journal computes exactly the same rates.
 */
#include "cli/gpu_live.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/workers.h"

#define INTERVAL_NS (500 * NS_PER_MS)

struct watch {
	struct gpu_observer observer;
	struct gpu_files files;
	FILE *out;
	unsigned round;
};

static uint64_t worker_clock_ns;

static uint64_t
read_worker_clock(void)
{
	return worker_clock_ns;
}

/* The entry, its path and its bytes. The observer's name has the same address in the parent. */
static void
send_entry(const struct watch *watch, struct journal_entry entry)
{
	const char *path = entry.path ?: "";

	entry.observer = watch->observer.name;
	entry.round = watch->round;
	entry.at_ns = worker_clock_ns;
	fwrite(&entry, sizeof(entry), 1, watch->out);
	fwrite(path, strlen(path) + 1, 1, watch->out);
	if (entry.size > 0)
		fwrite(entry.bytes, entry.size, 1, watch->out);
}

static void
on_fact(struct gpu_observer *observer, const struct survey_fact *fact)
{
	send_entry(
		CONTAINER_OF(observer, struct watch, observer),
		(struct journal_entry){ .kind = ENTRY_FACT, .bytes = fact, .size = sizeof(*fact) });
}

static void
on_read(void *watch, const char *path, const void *bytes, ssize_t size)
{
	worker_clock_ns = monotonic_ns();
	send_entry(watch, (struct journal_entry){ .kind = ENTRY_READ,
						  .error = (int)MIN(size, 0),
						  .path = path,
						  .bytes = bytes,
						  .size = (size_t)MAX(size, 0) });
}

static void
on_found(void *context, const char *path)
{
	const struct watch *watch = context;
	char whole[PATH_MAX];
	struct stat status;
	bool is_directory;

	snprintf(whole, sizeof(whole), "%s%s", watch->files.root, path);
	is_directory = stat(whole, &status) == 0 && S_ISDIR(status.st_mode);
	send_entry(watch, (struct journal_entry){ .kind = is_directory ? ENTRY_FOUND_DIRECTORY
								       : ENTRY_FOUND_FILE,
						  .path = path });
}

static ssize_t
fetch(void *context, const char *path, void *bytes, size_t size)
{
	const struct watch *watch = context;

	return worker_read_file(watch->files.root, path, bytes, size);
}

static void
observe(const void *observer, FILE *out)
{
	struct watch watch = { .observer = *(const struct gpu_observer *)observer,
			       .files = gpu_files_from_environment(),
			       .out = out };
	struct timespec interval = timespec_from_ns(INTERVAL_NS);

	watch.observer.files = &watch.files;
	watch.observer.tell = on_fact;
	watch.files.witness = on_read;
	watch.files.listed = on_found;
	watch.files.fetch = fetch;
	watch.files.context = &watch;
	if (gpu_observer_reads_files(observer))
		watch.files.now_ns = read_worker_clock;
	for (; watch.round < GPU_LIVE_ROUNDS; watch.round++) {
		if (watch.round > 0)
			nanosleep(&interval, NULL);
		worker_clock_ns = monotonic_ns();
		send_entry(&watch, (struct journal_entry){ .kind = ENTRY_BEGIN });
		if (gpu_observer_look(&watch.observer) < 0)
			break;
	}
	gpu_observer_close(&watch.observer);
}

static int
take_entry(struct gpu_survey *survey, const struct journal_entry *entry)
{
	struct survey_round *round = &survey->rounds.items[entry->round];
	struct survey_fact fact;

	if (entry->kind == ENTRY_BEGIN)
		round->at_ns = MIN(round->at_ns, entry->at_ns);
	if (entry->kind != ENTRY_FACT)
		return 0;
	memcpy(&fact, entry->bytes, sizeof(fact));
	return survey_add(survey, entry->round, &fact);
}

static int
take_output(struct gpu_survey *survey, struct gpu_journal *journal, const struct worker *worker)
{
	struct journal_entry entry = { 0 };

	for (size_t at = 0; at < worker->size; at += entry.size) {
		memcpy(&entry, worker->output + at, sizeof(entry));
		entry.path = worker->output + at + sizeof(entry);
		at += sizeof(entry) + strlen(entry.path) + 1;
		entry.bytes = worker->output + at;
		if (take_entry(survey, &entry) < 0 || ARRAY_APPEND(&journal->entries, entry) < 0)
			return -ENOMEM;
	}
	journal->is_incomplete |= entry.round != GPU_LIVE_ROUNDS - 1;
	return 0;
}

int
gpu_survey_live(struct gpu_survey *survey, struct gpu_journal *journal)
{
	struct gpu_observer observers[GPU_MAX_OBSERVERS];
	struct worker workers[GPU_MAX_OBSERVERS] = { 0 };
	size_t count = gpu_observers_list(observers);
	int r = 0;

	for (size_t i = 0; i < count; i++)
		workers[i] = (struct worker){ .run = observe, .job = &observers[i] };
	workers_run(workers, count);
	for (size_t i = 0; i < GPU_LIVE_ROUNDS && r == 0; i++)
		r = ARRAY_APPEND(&survey->rounds, (struct survey_round){ .at_ns = UINT64_MAX });
	for (size_t i = 0; i < count; i++) {
		journal->storage[i] = workers[i].output;
		if (workers[i].error < 0)
			log_error("cannot read %s: %s; 'dmesg' may tell what the driver is doing",
				  observers[i].name, worker_explain(workers[i].error));
		if (r == 0)
			r = take_output(survey, journal, &workers[i]);
	}
	if (r == 0)
		r = survey_finish(survey);
	if (r < 0)
		log_error("out of memory");
	/* Without the list of devices, it would seem that there are none. */
	return r < 0 ? r : workers[0].error;
}

void
gpu_journal_clear(struct gpu_journal *journal)
{
	for (size_t i = 0; i < GPU_MAX_OBSERVERS; i++)
		free(journal->storage[i]);
	free(journal->entries.items);
	*journal = (struct gpu_journal){ 0 };
}
