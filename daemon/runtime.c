#include "daemon/runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>

#include "base/io.h"
#include "daemon/session.h"
#include "ipc/sockets.h"

static void
rings_path(const char *directory, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" RINGS_DIRECTORY, directory);
}

int
runtime_claim(const char *directory, struct problem *problem)
{
	autoclose int fd = -1;
	char rings[PATH_MAX];
	int r = make_directories(directory, 0755);

	/* The lock is on the rings' directory, which no other user can open, and so cannot hold. */
	rings_path(directory, rings);
	if (r == 0)
		r = make_directories(rings, 0700);
	if (r == 0 && (fd = open(rings, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		r = -errno;
	if (r < 0)
		return problem_set(
			problem, r,
			"cannot use the runtime directory %s: %s; set " RUNTIME_DIR_VARIABLE
			" to one that this user may write",
			directory, strerror(-r));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return problem_set(
			problem, -errno,
			"another judderd is running in %s; stop it, or set " RUNTIME_DIR_VARIABLE,
			directory);
	return steal_fd(&fd);
}

void
runtime_tidy(const char *directory, bool entirely)
{
	char rings[PATH_MAX];

	rings_path(directory, rings);
	rmdir(rings);
	if (entirely)
		rmdir(directory);
}
