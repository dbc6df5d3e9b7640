/*
 * Preloaded into judderd, it stands in for a driver's part of fdinfo, so that real processes can be
 * GPU clients in the real /proc. Such a process holds a plain file under some dev/dri/, and that
 * file's text is added to what the kernel says of the descriptor.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_FD 1024

/* For an open fdinfo, a descriptor of the text to add, or 0. */
static atomic_int texts[MAX_FD];

static int
open_text(int fdinfo)
{
	char link[PATH_MAX], target[PATH_MAX] = "";
	struct stat status;
	const char *number;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fdinfo);
	if (readlink(link, target, sizeof(target) - 1) < 0 ||
	    !(number = strstr(target, "/fdinfo/")))
		return 0;
	snprintf(link, sizeof(link), "%.*s/fd/%s", (int)(number - target), target,
		 number + strlen("/fdinfo/"));
	/* A real GPU is not to be opened. */
	if (stat(link, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	return open(link, O_RDONLY | O_CLOEXEC | O_NOATIME);
}

static ssize_t
read_with_text(int fd, char *bytes, size_t size, off64_t offset)
{
	ssize_t length = preadv64(fd, &(struct iovec){ bytes, size }, 1, offset), added;

	/* Only fdinfo is read from its start with pread(). */
	if (length <= 0 || offset != 0 || fd >= MAX_FD)
		return length;
	if (texts[fd] <= 0)
		texts[fd] = open_text(fd);
	if (texts[fd] <= 0)
		return length;
	added = preadv64(texts[fd], &(struct iovec){ bytes + length, size - (size_t)length }, 1, 0);
	return added < 0 ? length : length + added;
}

EXPORT ssize_t
pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	return read_with_text(fd, buf, nbytes, offset);
}

EXPORT ssize_t
pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
	return read_with_text(fd, buf, nbytes, offset);
}

EXPORT int
close(int fd)
{
	static int (*_Atomic real_close)(int);
	int text = fd >= 0 && fd < MAX_FD ? atomic_exchange(&texts[fd], 0) : 0;

	if (!real_close)
		real_close = __extension__(int (*)(int)) dlsym(RTLD_NEXT, "close");
	if (text > 0)
		real_close(text);
	return real_close(fd);
}
