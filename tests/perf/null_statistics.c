/*
 * Preloaded, this answers for the kernel when a thread asks for its CPU time or reads its scheduler
 * statistics.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

#define STATISTICS "123456789012 1234567890 1234567\n"

static int statistics_fd = -1;

static bool
is_statistics_file(int fd)
{
	char link[32], path[128] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/schedstat");
}

EXPORT int
clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	static __typeof__(&clock_gettime) next;
	static long n_reads;

	if (clock_id == CLOCK_THREAD_CPUTIME_ID) {
		if (++n_reads == 100 && statistics_fd < 0 &&
		    access("/proc/self/schedstat", R_OK) == 0)
			errx(1, "the kernel is asked for scheduler statistics by a call that is "
				"not caught");
		*tp = (struct timespec){ n_reads / 1000000, n_reads % 1000000 * 1000 };
		return 0;
	}
	if (!next)
		next = (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime");
	return next(clock_id, tp);
}

EXPORT ssize_t
pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
	if (fd != statistics_fd && !is_statistics_file(fd))
		return ((__typeof__(&pread64))dlsym(RTLD_NEXT, "pread64"))(fd, buf, nbytes, offset);
	statistics_fd = fd;
	nbytes = MIN(nbytes, strlen(STATISTICS));
	memcpy(buf, STATISTICS, nbytes);
	return (ssize_t)nbytes;
}

/* Where offsets have 64 bits anyway, programs call it by this name. */
#if __WORDSIZE == 64
EXPORT ssize_t
pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	return pread64(fd, buf, nbytes, offset);
}
#endif
