#include "daemon/sources/tracefs_owners.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

/* From the kernel's PROC_PID_INIT_INO and PF_KTHREAD. */
#define FIRST_PID_NAMESPACE 0xeffffffcU
#define IS_KERNEL_THREAD 0x00200000U

/* Ids are reused, and a process may change its name. */
#define TRUSTED_NS NS_PER_S

bool
kernel_ids_are_ours(const struct gpu_files *files)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/proc/self/ns/pid", files->root);
	return stat(path, &status) < 0 || status.st_ino == FIRST_PID_NAMESPACE;
}

static bool
read_proc(const struct gpu_files *files, long id, const char *name, char *text, size_t size)
{
	char directory[32];

	snprintf(directory, sizeof(directory), "/proc/%ld", id);
	return gpu_files_read_text(files, directory, name, text, size) > 0;
}

/* A stat line is "PID (NAME) STATE", five numbers and the flags. The name may hold anything. */
static bool
parse_stat(const char *line, long pid, struct kernel_owner *owner)
{
	const char *name = strchr(line, '('), *end = strrchr(line, ')'), *flags = end;

	for (int i = 0; flags && i < 7; i++)
		flags = strchr(flags + 1, ' ');
	if (!name || !flags || end < name)
		return false;
	*owner = (struct kernel_owner){ 0 };
	if (!(strtoul(flags, NULL, 10) & IS_KERNEL_THREAD)) {
		owner->pid = (int32_t)pid;
		snprintf(owner->name, sizeof(owner->name), "%.*s", (int)(end - name - 1), name + 1);
	}
	return true;
}

static bool
read_owner(const struct gpu_files *files, int32_t tid, struct kernel_owner *owner)
{
	static const char key[] = "\nTgid:";
	char text[16384];
	const char *line;
	long pid;

	if (!read_proc(files, tid, "status", text, sizeof(text)) || !(line = strstr(text, key)))
		return false;
	pid = strtol(line + strlen(key), NULL, 10);
	return read_proc(files, pid, "stat", text, sizeof(text)) && parse_stat(text, pid, owner);
}

struct kernel_owner
kernel_owner_of_thread(struct kernel_owners *owners, int32_t tid, uint64_t at_ns)
{
	struct known_thread *known = &owners->threads[(uint32_t)tid % ARRAY_SIZE(owners->threads)];

	if (!owners->files || tid <= 0)
		return (struct kernel_owner){ 0 };
	if (known->tid == tid && at_ns < known->read_ns + TRUSTED_NS)
		return known->owner;
	/* The last events of a thread are read after its end. */
	if (!read_owner(owners->files, tid, &known->owner) &&
	    (known->tid != tid || at_ns >= known->read_ns + 5 * TRUSTED_NS))
		known->owner = (struct kernel_owner){ 0 };
	known->tid = tid;
	known->read_ns = at_ns;
	return known->owner;
}

struct kernel_owner
kernel_owner_of_client(struct kernel_owners *owners, uint64_t client_id,
		       struct kernel_owner submitter)
{
	struct known_client *known = &owners->clients[client_id % ARRAY_SIZE(owners->clients)];

	/* Drivers give their own jobs the id 0, or count down from the highest. */
	if (client_id == 0 || client_id > INT64_MAX)
		return submitter;
	if (submitter.pid)
		*known = (struct known_client){ client_id, submitter };
	return known->id == client_id ? known->owner : submitter;
}
