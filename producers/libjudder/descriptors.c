#include "producers/libjudder/descriptors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "ipc/sockets.h"

/* From 64 on the kernel must grow the table, which stalls a process that has threads. */
#define FIRST_KEPT_FD 56

int
fd_out_of_the_way(int fd)
{
	int moved = fd >= 0 && fd < FIRST_KEPT_FD ? fcntl(fd, F_DUPFD_CLOEXEC, FIRST_KEPT_FD) : -1;

	if (moved < 0)
		return fd_above_stdio(fd);
	close(fd);
	return moved;
}

int
sealed_memfd(const char *name, size_t size)
{
	autoclose int fd = -1;
	struct rlimit limit;

	/* Growing a file past this limit would kill the app with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return -EFBIG;
	fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)size) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -errno;
	return steal_fd(&fd);
}
