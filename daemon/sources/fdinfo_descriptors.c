#include "daemon/sources/fdinfo_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/sources/fdinfo_processes.h"

#define MAX_FDINFO_SIZE 16384

DEFINE_CLEANUP(DIR *, closedir)

static void
stop_keeping(struct fdinfo_descriptors *descriptors, struct fdinfo_descriptor *descriptor)
{
	descriptors->n_kept -= descriptor->kept >= 0;
	closep(&descriptor->kept);
}

void
fdinfo_descriptors_clear(struct fdinfo_descriptors *descriptors)
{
	ARRAY_FOR_EACH (descriptor, &descriptors->list)
		stop_keeping(descriptors, descriptor);
	free(STEAL(descriptors->list.items));
	descriptors->list.count = descriptors->list.capacity = 0;
}

void
fdinfo_descriptors_forget(struct fdinfo_descriptors *descriptors, int32_t pid)
{
	ARRAY_FOR_EACH (descriptor, &descriptors->list)
		descriptor->is_closed |= descriptor->pid == pid;
}

void
fdinfo_descriptors_drop_closed(struct fdinfo_descriptors *descriptors)
{
	size_t count = 0;

	ARRAY_FOR_EACH (descriptor, &descriptors->list) {
		if (descriptor->is_closed || !descriptor->is_chosen)
			stop_keeping(descriptors, descriptor);
		if (!descriptor->is_closed)
			descriptors->list.items[count++] = *descriptor;
	}
	descriptors->list.count = count;
}

/*
 * Whether a link in fd/ leads to a GPU: 1, 0 or a negative errno. It goes by the name first, since
 * a stat() of every open file would reach into network and FUSE filesystems.
 */
static int
read_node(const struct gpu_files *files, int directory, const char *link, struct fdinfo_node *node)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(directory, link, target, sizeof(target) - 1);
	struct stat status;

	if (length < 0)
		return -errno;
	target[length] = '\0';
	if (!strstr(target, "/dev/dri/") && !strstr(target, "/dev/accel/"))
		return 0;
	*node = (struct fdinfo_node){ 0 };
	text_copy(node->name, sizeof(node->name), strrchr(target, '/') + 1);
	if (fstatat(directory, link, &status, 0) == 0 && S_ISCHR(status.st_mode))
		node->number = status.st_rdev;
	return node->number || files->root[0];
}

static bool
is_same_node(const struct fdinfo_node *a, const struct fdinfo_node *b)
{
	return a->number == b->number && strcmp(a->name, b->name) == 0;
}

bool
fdinfo_descriptor_has_same_node(const struct fdinfo_descriptors *descriptors,
				const struct fdinfo_descriptor *descriptor)
{
	struct fdinfo_node node = { 0 };
	char link[PATH_MAX];

	if (!descriptor->node.name[0])
		return true;
	snprintf(link, sizeof(link), "%s/proc/%d/fd/%d", descriptors->files->root, descriptor->pid,
		 descriptor->fd);
	return read_node(descriptors->files, AT_FDCWD, link, &node) > 0 &&
	       is_same_node(&node, &descriptor->node);
}

static int
note_descriptor(struct fdinfo_descriptors *descriptors, int32_t pid, int fd,
		const struct fdinfo_node *node)
{
	ARRAY_FOR_EACH (known, &descriptors->list) {
		if (known->pid == pid && known->fd == fd && is_same_node(&known->node, node)) {
			known->is_closed = false;
			known->is_unchecked = true;
			return 0;
		}
	}
	if (node->name[0] && descriptors->list.count >= FDINFO_MAX_DESCRIPTORS) {
		log_warning_once("fdinfo descriptors",
				 "more than %d GPU descriptors are open: those of pid %d and "
				 "others are left out",
				 FDINFO_MAX_DESCRIPTORS, pid);
		return 0;
	}
	return ARRAY_APPEND(
		&descriptors->list,
		(struct fdinfo_descriptor){
			.pid = pid, .fd = fd, .node = *node, .kept = -1, .is_unchecked = true });
}

static DIR *
open_process_directory(const struct gpu_files *files, int32_t pid, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/%d/%s", files->root, pid, name);
	return opendir(path);
}

int
fdinfo_descriptors_scan(struct fdinfo_descriptors *descriptors, int32_t pid)
{
	const struct gpu_files *files = descriptors->files;
	CLEANUP(closedirp) DIR *directory = open_process_directory(files, pid, "fd");
	bool has_links = directory != NULL;
	int count = 0, r;

	if (!directory && errno == ENOENT && files->root[0])
		directory = open_process_directory(files, pid, "fdinfo");
	r = directory ? 0 : -errno;
	/* A failure of our own says nothing about the process. */
	if (r != -EMFILE && r != -ENFILE && r != -ENOMEM)
		fdinfo_descriptors_forget(descriptors, pid);
	if (!directory)
		return r;

	for (const struct dirent *entry; (entry = readdir(directory));) {
		int fd = fdinfo_entry_number(entry->d_name);
		struct fdinfo_node node = { 0 };

		if (fd < 0)
			continue;
		count++;
		r = has_links ? read_node(files, dirfd(directory), entry->d_name, &node) : 1;
		if (r == -EACCES)
			return r;
		if (r > 0 && note_descriptor(descriptors, pid, fd, &node) < 0)
			return -ENOMEM;
	}
	return count;
}

/* The kernel makes the whole text anew for each read from the start. */
static ssize_t
read_kept(struct fdinfo_descriptors *descriptors, struct fdinfo_descriptor *descriptor, char *text)
{
	char path[PATH_MAX];
	ssize_t size;

	if (descriptor->kept < 0) {
		snprintf(path, sizeof(path), "%s/proc/%d/fdinfo/%d", descriptors->files->root,
			 descriptor->pid, descriptor->fd);
		descriptor->kept = open(path, O_RDONLY | O_CLOEXEC);
		if (descriptor->kept < 0)
			return -errno;
		descriptors->n_kept++;
	}
	size = pread(descriptor->kept, text, MAX_FDINFO_SIZE, 0);
	if (size < 0)
		size = -errno;
	if (size < 0 || !descriptor->is_chosen || descriptors->n_kept > FDINFO_MAX_KEPT_OPEN)
		stop_keeping(descriptors, descriptor);
	return size == MAX_FDINFO_SIZE ? -EFBIG : size;
}

static ssize_t
read_text(struct fdinfo_descriptors *descriptors, struct fdinfo_descriptor *descriptor, char *text)
{
	const struct gpu_files *files = descriptors->files;
	struct gpu_files unseen = *files;
	char path[64];
	ssize_t size;

	if (descriptors->is_kernels_proc && !files->witness)
		return read_kept(descriptors, descriptor, text);
	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", descriptor->pid, descriptor->fd);
	unseen.witness = NULL;
	size = gpu_files_read(&unseen, "", path + 1, text, MAX_FDINFO_SIZE);
	/* Without a link, only the text tells whether it is any of the witness's business. */
	if (!descriptor->node.name[0] && (size < 0 || !memmem(text, (size_t)size, "drm-", 4)))
		return size < 0 ? size : -ENOENT;
	if (files->witness)
		files->witness(files->context, path, text, size);
	return size;
}

static void
read_process_name(const struct gpu_files *files, struct fdinfo_descriptor *descriptor)
{
	char directory[32], name[sizeof(descriptor->process)];

	snprintf(directory, sizeof(directory), "/proc/%d", descriptor->pid);
	if (gpu_files_read_text(files, directory, "comm", name, sizeof(name)) < 0 ||
	    strcmp(name, descriptor->process) == 0)
		return;
	text_copy(descriptor->process, sizeof(descriptor->process), name);
	descriptor->evidence.mapped_ns = 0; /* it may run another program now */
	if (descriptor->client)
		descriptor->client->credit_due_ns = 0;
}

int
fdinfo_descriptor_read(struct fdinfo_descriptors *descriptors, struct fdinfo_descriptor *descriptor,
		       struct fdinfo *info)
{
	char text[MAX_FDINFO_SIZE];
	ssize_t size = read_text(descriptors, descriptor, text);

	if (size < 0)
		return size == -ESRCH ? -ENOENT : (int)size;
	if (descriptor->is_unchecked)
		read_process_name(descriptors->files, descriptor);
	descriptor->is_unchecked = false;
	return fdinfo_parse(text, (size_t)size, info);
}
