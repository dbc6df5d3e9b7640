#include "daemon/sources/fdinfo_reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "daemon/sources/gpu_device.h"

#define MAX_FDINFO_SIZE 16384

DEFINE_CLEANUP(DIR *, closedir)

struct round {
	struct fdinfo_reader *reader;
	bool searching, has_links;
};

/* The next entry whose name is a number, or -1. */
static int
next_number(DIR *directory)
{
	for (struct dirent *entry; (entry = readdir(directory));) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);

		if (*end == '\0' && number >= 0 && number <= INT_MAX)
			return (int)number;
	}
	return -1;
}

/*
 * Whether a link in fd/ leads to a GPU: 1, 0 or a negative errno. It goes by the name, since a
 * stat() of every open file would reach into network and FUSE filesystems.
 */
static int
links_to_gpu(int directory, const char *link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(directory, link, target, sizeof(target) - 1);

	if (length < 0)
		return -errno;
	target[length] = '\0';
	return strstr(target, "/dev/dri/") || strstr(target, "/dev/accel/");
}

enum node_state {
	NODE_AWAKE,
	NODE_ASLEEP,
	NODE_NONE,
};

/* Asked before every read, since a descriptor's number may have been reused for another GPU. */
static enum node_state
node_state(const struct fdinfo_reader *reader, const struct fdinfo_holder *holder)
{
	char path[PATH_MAX];
	struct stat node;
	int is_gpu;

	snprintf(path, sizeof(path), "%s/proc/%d/fd/%d", reader->files->root, holder->pid,
		 holder->fd);
	is_gpu = links_to_gpu(AT_FDCWD, path);
	if (is_gpu == -ENOENT && reader->files->root[0])
		return NODE_AWAKE;
	if (is_gpu <= 0 || stat(path, &node) < 0 || !S_ISCHR(node.st_mode))
		return NODE_NONE;
	snprintf(path, sizeof(path), "/sys/dev/char/%u:%u", major(node.st_rdev),
		 minor(node.st_rdev));
	return gpu_is_asleep(reader->files, path) ? NODE_ASLEEP : NODE_AWAKE;
}

static void
read_process_name(const struct fdinfo_reader *reader, struct fdinfo_holder *holder)
{
	char directory[32];

	snprintf(directory, sizeof(directory), "/proc/%d", holder->pid);
	gpu_files_read_text(reader->files, directory, "comm", holder->process,
			    sizeof(holder->process));
}

static void
read_fdinfo(const struct round *round, struct fdinfo_holder holder)
{
	const struct gpu_files *files = round->reader->files;
	char path[64], text[MAX_FDINFO_SIZE];
	struct gpu_files unseen = *files;
	struct fdinfo info;
	uint64_t at_ns;
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", holder.pid, holder.fd);
	unseen.witness = NULL;
	size = gpu_files_read(&unseen, "", path + 1, text, sizeof(text));
	/* Without a link, only the text tells whether it is any of the witness's business. */
	if (size < 0 || (!round->has_links && !memmem(text, (size_t)size, "drm-", 4)))
		return;
	if (files->witness)
		files->witness(files->context, path, text, size);
	at_ns = files->now_ns(); /* after the witness, by which a capture's clock moves */
	if (round->searching)
		read_process_name(round->reader, &holder);
	if (fdinfo_parse(text, (size_t)size, &info) == 0)
		fdinfo_tracker_offer(&round->reader->tracker, &holder, &info, at_ns,
				     round->searching);
}

static void
offer_descriptor(void *context, const struct fdinfo_holder *holder)
{
	const struct round *round = context;

	switch (node_state(round->reader, holder)) {
	case NODE_AWAKE:
		read_fdinfo(round, *holder);
		break;
	case NODE_ASLEEP: /* xe wakes the GPU to answer */
		fdinfo_tracker_offer_unread(&round->reader->tracker, holder);
		break;
	case NODE_NONE:
		break;
	}
}

static DIR *
open_process_directory(const struct fdinfo_reader *reader, int32_t pid, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/%d/%s", reader->files->root, pid, name);
	return opendir(path);
}

/* Processes and descriptors come and go meanwhile, so only a refusal is worth noting. */
static void
search_process(struct fdinfo_reader *reader, int32_t pid)
{
	CLEANUP(closedirp) DIR *descriptors = open_process_directory(reader, pid, "fd");
	struct round round = { .reader = reader, .searching = true };
	struct fdinfo_holder holder = { .pid = pid };
	bool has_links = descriptors != NULL;

	if (!descriptors && errno == ENOENT && reader->files->root[0])
		descriptors = open_process_directory(reader, pid, "fdinfo");
	if (!descriptors) {
		reader->was_refused |= errno == EACCES;
		return;
	}
	while ((holder.fd = next_number(descriptors)) >= 0) {
		char link[16];
		int is_gpu;

		snprintf(link, sizeof(link), "%d", holder.fd);
		is_gpu = has_links ? links_to_gpu(dirfd(descriptors), link) : 1;
		if (is_gpu == -EACCES) {
			reader->was_refused = true;
			return;
		}
		if (is_gpu <= 0)
			continue;
		reader->saw_any_node |= has_links;
		round.has_links = has_links;
		offer_descriptor(&round, &holder);
	}
}

int
fdinfo_reader_search(struct fdinfo_reader *reader)
{
	CLEANUP(closedirp) DIR *processes = NULL;
	/* The vblank source's node is no client worth showing. */
	int own_pid = reader->files->root[0] ? 0 : getpid(), r;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc", reader->files->root);
	processes = opendir(path);
	r = processes ? 0 : -errno;
	reader->was_refused = reader->saw_any_node = false;
	for (int pid; processes && (pid = next_number(processes)) >= 0;) {
		if (pid != 0 && pid != own_pid)
			search_process(reader, pid);
	}
	fdinfo_tracker_end_round(&reader->tracker, reader->files->now_ns(), true);
	return r;
}

void
fdinfo_reader_reread(struct fdinfo_reader *reader)
{
	fdinfo_tracker_visit(&reader->tracker, offer_descriptor,
			     &(struct round){ .reader = reader });
	fdinfo_tracker_end_round(&reader->tracker, reader->files->now_ns(), false);
}
