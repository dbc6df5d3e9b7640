#include "daemon/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

int
shared_memory_map(int fd, size_t min_size, size_t max_size, int protection, void **mapping,
		  size_t *size, struct problem *problem)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs filesystem;
	struct stat status;
	void *mapped;

	if (fd < 0)
		return problem_set(problem, -EPROTO, "a message came without its memfd");
	/* In this order: anything but a memfd could block fstatfs(), and only a seal fixes a size.
	 */
	if (seals < 0 || !(seals & F_SEAL_SHRINK))
		return problem_set(problem, -EPROTO, "its shared memory is not a sealed memfd");
	if (fstatfs(fd, &filesystem) < 0 || filesystem.f_type != TMPFS_MAGIC)
		return problem_set(problem, -EPROTO, "its shared memory is not of ordinary pages");
	if (fstat(fd, &status) < 0 || status.st_size < (off_t)min_size ||
	    status.st_size > (off_t)max_size)
		return problem_set(problem, -EPROTO, "its shared memory has the wrong size");
	mapped = mmap(NULL, (size_t)status.st_size, protection, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return problem_set(problem, -EPROTO, "its shared memory cannot be mapped: %s",
				   strerror(errno));
	*mapping = mapped;
	*size = (size_t)status.st_size;
	return 0;
}
