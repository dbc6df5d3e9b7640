#include "cli/descendants.h"

#include <dirent.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_THREADS = 20,
	STAT_START_TICKS = 22,
};

DEFINE_CLEANUP(DIR *, closedir)

static bool
read_living_process(pid_t pid, struct process *process)
{
	char path[32], text[1024], *fields[STAT_START_TICKS + 1], *cursor;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	/* The name, in parentheses, may hold anything. */
	if (read_text_file(path, text, sizeof(text)) < 0 || !(cursor = strrchr(text, ')')))
		return false;
	strsep(&cursor, " ");
	for (size_t i = STAT_STATE; i <= STAT_START_TICKS; i++)
		if (!(fields[i] = strsep(&cursor, " ")))
			return false;
	*process = (struct process){ .pid = pid,
				     .parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10),
				     .start_ticks = strtoull(fields[STAT_START_TICKS], NULL, 10) };
	/* A process whose first thread has ended looks like a zombie too. */
	return fields[STAT_STATE][0] != 'Z' || strtol(fields[STAT_THREADS], NULL, 10) > 1;
}

static int
append(struct process_list *list, const struct process *process)
{
	struct process *grown = reallocarray(list->items, list->count + 1, sizeof(*grown));

	if (!grown)
		return -ENOMEM;
	list->items = grown;
	list->items[list->count++] = *process;
	return 0;
}

static bool
contains(const struct process_list *list, const struct process *process)
{
	for (size_t i = 0; list && i < list->count; i++)
		if (list->items[i].pid == process->pid &&
		    list->items[i].start_ticks == process->start_ticks)
			return true;
	return false;
}

static int
list_all(const struct process_list *except, struct process_list *all)
{
	CLEANUP(closedirp) DIR *directory = opendir("/proc");
	const struct dirent *entry;
	int r = 0;

	if (!directory)
		return -errno;
	while (r == 0 && (entry = readdir(directory))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct process process;

		if (pid > 0 && read_living_process(pid, &process) && !contains(except, &process))
			r = append(all, &process);
	}
	return r;
}

static int
append_children(const struct process_list *all, pid_t parent, struct process_list *out)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < all->count; i++)
		if (all->items[i].parent == parent && !contains(out, &all->items[i]))
			r = append(out, &all->items[i]);
	return r;
}

/* A /proc of another pid namespace would name strangers. */
static bool
proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

int
descendants_list(const struct process_list *except, struct process_list *out)
{
	CLEANUP(process_list_deinit) struct process_list all = { 0 };
	int r = proc_is_ours() ? list_all(except, &all) : -ENOENT;

	*out = (struct process_list){ 0 };
	if (r == 0)
		r = append_children(&all, getpid(), out);
	for (size_t i = 0; r == 0 && i < out->count; i++)
		r = append_children(&all, out->items[i].pid, out);
	return r;
}

void
process_list_deinit(struct process_list *list)
{
	free(STEAL(list->items));
	list->count = 0;
}
