#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

int
write_all(int fd, const void *data, size_t size)
{
	const char *at = data;

	while (size > 0) {
		ssize_t written = write(fd, at, size);

		if (written >= 0) {
			at += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

ssize_t
read_file(const char *path, void *out, size_t size)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	size_t length = 0;

	if (fd < 0)
		return -errno;
	while (length < size) {
		ssize_t got = read(fd, (char *)out + length, size - length);

		if (got == 0)
			break;
		if (got > 0)
			length += (size_t)got;
		else if (errno != EINTR)
			return -errno;
	}
	return (ssize_t)length;
}

ssize_t
read_text_file(const char *path, char *out, size_t size)
{
	ssize_t length = read_file(path, out, size - 1);

	if (length < 0)
		return length;
	if (length > 0 && out[length - 1] == '\n')
		length--;
	out[length] = '\0';
	return length;
}

int
make_directories(const char *path, mode_t mode)
{
	autofree char *parent = strdup(path);
	struct stat status;

	if (!parent)
		return -ENOMEM;
	for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (slash[strspn(slash, "/")] == '\0')
			break;
		*slash = '\0';
		/* The last mkdir reports what matters. */
		mkdir(parent, 0755);
		*slash = '/';
	}
	if (mkdir(path, mode) == 0)
		return chmod(path, mode) < 0 ? -errno : 0;
	if (errno == ENOENT && access(path, F_OK) < 0 && errno == ENOENT)
		return -EACCES; /* a parent could not be made */
	if (errno != EEXIST || stat(path, &status) < 0)
		return -errno;
	return S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
}

struct fd_identity
fd_identity_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return (struct fd_identity){ status.st_dev, status.st_ino };
}

bool
fd_is_still_ours(int fd, struct fd_identity identity)
{
	struct fd_identity now = fd_identity_of(fd);

	return now.inode != 0 && now.inode == identity.inode && now.device == identity.device;
}
