/*
 * Reading a descriptor's link costs microseconds, and a machine has tens of thousands. Cheaper
 * signs tell where to look:
 *
 * - New processes have the pids after the newest of the last search.
 * - A process whose CPU time stands still has opened nothing.
 * - One that has run is scanned if it is young, or if its number of descriptors has changed.
 * - A slow sweep over the others that have run finds what those signs miss.
 */
#include "daemon/sources/fdinfo_processes.h"

#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define YOUTH_NS (5 * NS_PER_S)
/* Most processes sleep all the time. This has them looked at in every third search. */
#define DORMANCY_NS (2500 * NS_PER_MS)
#define LISTING_PERIOD_NS (30 * NS_PER_S)
/* Beyond this many new pids, listing /proc is cheaper than trying each. */
#define MAX_TRIED_PIDS 1000
/* Setting up a GPU takes far more CPU time than this. */
#define NOTABLE_CPU_NS NS_PER_MS

/* Budgets, in descriptors a second. Opening a process's directory costs as much as a few. */
#define CHANGED_BUDGET 50
#define SWEEP_BUDGET 50
#define DIRECTORY_COST 4

DEFINE_CLEANUP(DIR *, closedir)

int
fdinfo_entry_number(const char *name)
{
	char *end;
	long number = strtol(name, &end, 10);

	return end != name && *end == '\0' && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

bool
fdinfo_proc_is_ours(const struct gpu_files *files)
{
	char path[PATH_MAX], pid[16] = "";
	struct statfs filesystem;

	snprintf(path, sizeof(path), "%s/proc/self", files->root);
	return statfs(path, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC &&
	       readlink(path, pid, sizeof(pid) - 1) > 0 && fdinfo_entry_number(pid) == getpid();
}

void
fdinfo_processes_clear(struct fdinfo_processes *processes)
{
	free(STEAL(processes->list.items));
	processes->list.count = processes->list.capacity = 0;
}

static int
add_process(struct fdinfo_processes *processes, int32_t pid, uint64_t now_ns)
{
	size_t at = ARRAY_COUNT_BEFORE(&processes->list, other, other->pid < pid);
	struct fdinfo_process *process;

	if (at < processes->list.count && processes->list.items[at].pid == pid) {
		processes->list.items[at].is_gone = false;
		return 0;
	}
	if (ARRAY_RESERVE(&processes->list, processes->list.count + 1) < 0)
		return -ENOMEM;
	process = &processes->list.items[at];
	memmove(process + 1, process, (processes->list.count++ - at) * sizeof(*process));
	/* What the first search finds is of any age. */
	*process = (struct fdinfo_process){
		.pid = pid,
		.young_until_ns = processes->searched_ns ? now_ns + YOUTH_NS : 0,
	};
	return 0;
}

static int
list_processes(struct fdinfo_processes *processes, uint64_t now_ns)
{
	CLEANUP(closedirp) DIR *directory = NULL;
	char path[PATH_MAX];

	ARRAY_FOR_EACH (process, &processes->list)
		process->is_gone = true;
	snprintf(path, sizeof(path), "%s/proc", processes->files->root);
	directory = opendir(path);
	if (!directory)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		int pid = fdinfo_entry_number(entry->d_name);

		if (pid > 0 && add_process(processes, pid, now_ns) < 0)
			return -ENOMEM;
	}
	processes->listing_due_ns = now_ns + LISTING_PERIOD_NS;
	return 0;
}

/* The pid that was given out last, or -1. */
static int32_t
read_newest_pid(const struct gpu_files *files)
{
	char text[128];
	const char *blank;

	gpu_files_read_text(files, "/proc", "loadavg", text, sizeof(text));
	blank = strrchr(text, ' ');
	return blank ? fdinfo_entry_number(blank + 1) : -1;
}

static int
find_new_processes(struct fdinfo_processes *processes, uint64_t now_ns)
{
	/* A pid is given out before its process can be seen, so each is tried in two searches. */
	int32_t newest = read_newest_pid(processes->files), tried = processes->newest_pids[1];
	clockid_t clock;
	int r = 0;

	processes->newest_pids[1] = processes->searched_ns ? processes->newest_pids[0] : newest;
	processes->newest_pids[0] = newest;
	if (now_ns >= processes->listing_due_ns || tried <= 0 || newest < tried ||
	    newest - tried > MAX_TRIED_PIDS)
		return list_processes(processes, now_ns);
	while (tried++ < newest && r == 0) {
		/* This fails for a thread. */
		if (clock_getcpuclockid(tried, &clock) == 0)
			r = add_process(processes, tried, now_ns);
	}
	return r;
}

static void
scan(struct fdinfo_processes *processes, struct fdinfo_process *process, uint64_t now_ns)
{
	int r = processes->scan(processes->context, process->pid);

	process->was_refused = r == -EACCES || r == -EPERM;
	process->n_descriptors = (unsigned)MAX(r, 0);
	process->scanned_ns = now_ns;
	process->scanned_cpu_ns = process->counted_cpu_ns = process->cpu_ns;
	/* A lack of descriptors or memory passes. */
	process->has_changed = r == -EMFILE || r == -ENFILE || r == -ENOMEM;
}

static void
end_search(struct fdinfo_processes *processes, uint64_t now_ns)
{
	size_t n_kept = 0;

	processes->was_refused = false;
	ARRAY_FOR_EACH (process, &processes->list) {
		if (process->is_gone) {
			processes->forget(processes->context, process->pid);
			continue;
		}
		processes->was_refused |= process->was_refused;
		processes->list.items[n_kept++] = *process;
	}
	processes->list.count = n_kept;
	processes->searched_ns = now_ns;
}

int
fdinfo_processes_scan_all(struct fdinfo_processes *processes)
{
	uint64_t now_ns = processes->files->now_ns();
	int r = list_processes(processes, now_ns);

	ARRAY_FOR_EACH (process, &processes->list) {
		if (!process->is_gone)
			scan(processes, process, now_ns);
	}
	end_search(processes, now_ns);
	return r;
}

/* False if the process is gone. */
static bool
read_cpu_time(struct fdinfo_process *process, uint64_t now_ns)
{
	struct timespec time;
	uint64_t cpu_ns;

	if (now_ns < process->dormant_until_ns)
		return true;
	if (!process->scanned_ns && clock_getcpuclockid(process->pid, &process->cpu_clock) != 0)
		return false;
	if (clock_gettime(process->cpu_clock, &time) < 0)
		return false;
	cpu_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
	/* The pid is now another process's. If that has run for longer, it passes for a change. */
	if (cpu_ns < process->cpu_ns) {
		process->scanned_ns = 0;
		process->young_until_ns = now_ns + YOUTH_NS;
	}
	if (cpu_ns == process->cpu_ns && now_ns >= process->young_until_ns)
		process->dormant_until_ns = now_ns + DORMANCY_NS;
	process->cpu_ns = cpu_ns;
	return true;
}

static bool
has_run(const struct fdinfo_process *process)
{
	return !process->is_gone && process->cpu_ns != process->scanned_cpu_ns;
}

/* At the last search, which may lie longer ago than a youth lasts. */
static bool
was_young(const struct fdinfo_processes *processes, const struct fdinfo_process *process)
{
	return processes->searched_ns < process->young_until_ns;
}

/* From Linux 6.2, the size of fd/ is the number of descriptors. Before, 0 looks like a change. */
static void
count_descriptors(const struct gpu_files *files, struct fdinfo_process *process)
{
	char path[PATH_MAX];
	struct stat directory;

	if (process->has_changed || process->was_refused ||
	    process->cpu_ns - process->counted_cpu_ns < NOTABLE_CPU_NS)
		return;
	snprintf(path, sizeof(path), "%s/proc/%d/fd", files->root, process->pid);
	process->has_changed =
		stat(path, &directory) == 0 && directory.st_size != (off_t)process->n_descriptors;
	process->counted_cpu_ns = process->cpu_ns;
}

/* They share the budget equally, so that one that changes all the time delays only itself. */
static void
scan_changed(struct fdinfo_processes *processes, unsigned n_changed, uint64_t now_ns)
{
	ARRAY_FOR_EACH (process, &processes->list) {
		uint64_t cost = process->n_descriptors + DIRECTORY_COST;

		if (process->has_changed && !process->is_gone &&
		    now_ns - process->scanned_ns >= cost * n_changed * (NS_PER_S / CHANGED_BUDGET))
			scan(processes, process, now_ns);
	}
}

static void
sweep(struct fdinfo_processes *processes, uint64_t now_ns)
{
	size_t count = processes->list.count;
	size_t first =
		ARRAY_COUNT_BEFORE(&processes->list, other, other->pid <= processes->swept_pid);
	double seconds = (double)(now_ns - processes->searched_ns) / (double)NS_PER_S;

	/* A debt is paid off, but nothing is saved up. */
	processes->sweep_allowance = MIN(processes->sweep_allowance, 0) + SWEEP_BUDGET * seconds;
	for (size_t i = 0; i < count && processes->sweep_allowance > 0; i++) {
		struct fdinfo_process *process = &processes->list.items[(first + i) % count];

		if (!has_run(process))
			continue;
		scan(processes, process, now_ns);
		processes->sweep_allowance -= process->n_descriptors + DIRECTORY_COST;
		processes->swept_pid = process->pid;
	}
}

int
fdinfo_processes_scan_likely(struct fdinfo_processes *processes)
{
	uint64_t now_ns = processes->files->now_ns();
	int r = find_new_processes(processes, now_ns);
	unsigned n_changed = 0;

	ARRAY_FOR_EACH (process, &processes->list) {
		process->is_gone = !read_cpu_time(process, now_ns);
		if (process->is_gone)
			continue;
		if (!process->scanned_ns || (has_run(process) && was_young(processes, process)))
			scan(processes, process, now_ns);
		else
			count_descriptors(processes->files, process);
		n_changed += process->has_changed;
	}
	scan_changed(processes, n_changed, now_ns);
	sweep(processes, now_ns);
	end_search(processes, now_ns);
	return r;
}
