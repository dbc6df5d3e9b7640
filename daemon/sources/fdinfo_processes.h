/* Decides which processes' descriptors are worth listing, since listing them all is slow. */
#pragma once

#include <time.h>

#include "daemon/sources/gpu_files.h"

struct fdinfo_process {
	int32_t pid;
	clockid_t cpu_clock;
	uint64_t young_until_ns, dormant_until_ns;
	uint64_t scanned_ns;     /* 0 if never */
	uint64_t cpu_ns;         /* its CPU time now, */
	uint64_t scanned_cpu_ns; /* when its descriptors were last listed, */
	uint64_t counted_cpu_ns; /* and when they were last counted */
	unsigned n_descriptors;
	bool has_changed, was_refused, is_gone;
};

struct fdinfo_processes {
	const struct gpu_files *files;
	/* Lists a process's descriptors. Returns their number or a negative errno. */
	int (*scan)(void *context, int32_t pid);
	void (*forget)(void *context, int32_t pid);
	void *context;

	/* The rest starts from zero. */
	ARRAY_OF(struct fdinfo_process) list; /* by pid */
	uint64_t searched_ns, listing_due_ns;
	int32_t newest_pids[2]; /* at the last search, and at the one before */
	int32_t swept_pid;
	double sweep_allowance; /* in descriptors */
	bool was_refused;       /* some process may not be looked into */
};

/* Whether the files' /proc is the kernel's, with the same pids as ours. */
bool fdinfo_proc_is_ours(const struct gpu_files *files);

/* Scans every process. Like the next, it fails only if /proc cannot be listed. */
int fdinfo_processes_scan_all(struct fdinfo_processes *processes);

/* Scans those that may have opened a GPU since the last search. Needs fdinfo_proc_is_ours(). */
int fdinfo_processes_scan_likely(struct fdinfo_processes *processes);

void fdinfo_processes_clear(struct fdinfo_processes *processes);

/* The number that names an entry of /proc, or -1. */
int fdinfo_entry_number(const char *name);
