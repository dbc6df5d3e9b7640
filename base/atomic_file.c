#include "base/atomic_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

struct atomic_file {
	int fd;
	int directory_fd; /* -1 when writing in place */
	char name[NAME_MAX + 1];
	char temporary_name[64];
	bool temporary_exists;
};

static int
open_directory_of(struct atomic_file *file, const char *path)
{
	autofree char *copy = realpath(path, NULL);
	const char *slash, *name;

	if (!copy && !(copy = strdup(path)))
		return -ENOMEM;
	slash = strrchr(copy, '/');
	name = slash ? slash + 1 : copy;
	if (name[0] == '\0')
		return slash ? -EISDIR : -ENOENT;
	if (strlen(name) >= sizeof(file->name))
		return -ENAMETOOLONG;
	memcpy(file->name, name, strlen(name) + 1);
	file->directory_fd = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return file->directory_fd < 0 ? -errno : 0;
}

static int
open_temporary(struct atomic_file *file, mode_t mode)
{
	snprintf(file->temporary_name, sizeof(file->temporary_name), ".judder-%d-%" PRIx64 ".tmp",
		 (int)gettid(), monotonic_ns());
	/* Naming a nameless file goes through /proc. */
	if (access("/proc/self/fd", X_OK) == 0)
		file->fd = openat(file->directory_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (file->fd >= 0)
		return 0;
	file->fd = openat(file->directory_fd, file->temporary_name,
			  O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (file->fd < 0)
		return -errno;
	file->temporary_exists = true;
	return 0;
}

int
atomic_file_open(const char *path, mode_t mode, struct atomic_file **out)
{
	CLEANUP(atomic_file_freep) struct atomic_file *file = calloc(1, sizeof(*file));
	struct stat status;
	bool exists = stat(path, &status) == 0;
	int r;

	if (!file)
		return -ENOMEM;
	file->fd = file->directory_fd = -1;

	if (exists && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		if (file->fd < 0)
			return -errno;
	} else {
		/* A rename would replace a write-protected file without asking. */
		if (exists && access(path, W_OK) < 0)
			return -errno;
		r = open_directory_of(file, path);
		if (r == 0)
			r = open_temporary(file, mode);
		if (r < 0)
			return r;
		if (exists)
			fchmod(file->fd, status.st_mode & 0777);
	}
	*out = STEAL(file);
	return 0;
}

int
atomic_file_fd(const struct atomic_file *file)
{
	return file->fd;
}

static void
sync_directory(int directory_fd)
{
	autoclose int fd = openat(directory_fd, ".", O_RDONLY | O_CLOEXEC);

	/* The file is in place by now; a directory that cannot be read only risks its name. */
	if (fd >= 0)
		fsync(fd);
}

static int
sync_under_temporary_name(struct atomic_file *file)
{
	char link[64];

	if (fsync(file->fd) < 0)
		return -errno;
	if (file->temporary_exists)
		return 0;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (linkat(AT_FDCWD, link, file->directory_fd, file->temporary_name, AT_SYMLINK_FOLLOW) < 0)
		return -errno;
	file->temporary_exists = true;
	return 0;
}

static int
commit_as(struct atomic_file *file, const char *name, unsigned rename_flags)
{
	int directory_fd = file->directory_fd;
	int r = sync_under_temporary_name(file);

	if (r < 0)
		return r;
	/* NFS has no RENAME_NOREPLACE, and FAT no links. */
	if (renameat2(directory_fd, file->temporary_name, directory_fd, name, rename_flags) == 0)
		file->temporary_exists = false;
	else if (errno != EINVAL ||
		 linkat(directory_fd, file->temporary_name, directory_fd, name, 0) < 0)
		return -errno;
	sync_directory(directory_fd);
	return 0;
}

int
atomic_file_commit(struct atomic_file *file)
{
	return file->directory_fd < 0 ? 0 : commit_as(file, file->name, 0);
}

int
atomic_file_commit_new(struct atomic_file *file, const char *name)
{
	return file->directory_fd < 0 ? -ENOTSUP : commit_as(file, name, RENAME_NOREPLACE);
}

void
atomic_file_free(struct atomic_file *file)
{
	if (!file)
		return;
	if (file->temporary_exists)
		unlinkat(file->directory_fd, file->temporary_name, 0);
	closep(&file->fd);
	closep(&file->directory_fd);
	free(file);
}

void
atomic_file_sweep(const char *directory)
{
	DIR *listing = opendir(directory);
	const struct dirent *item;

	if (!listing)
		return;
	while ((item = readdir(listing)))
		if (fnmatch(".judder-[0-9]*-[0-9a-f]*.tmp", item->d_name, 0) == 0)
			unlinkat(dirfd(listing), item->d_name, 0);
	closedir(listing);
}
