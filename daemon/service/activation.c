/* Without libsystemd, so that no build replaces sockets that it was given. */
#include "daemon/service/activation.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "ipc/sockets.h"

#define FIRST_PASSED_FD 3

static const char *const socket_names[] = { PRODUCER_SOCKET, CONTROL_SOCKET, UPLINK_SOCKET };
static int passed_fds[ARRAY_SIZE(socket_names)] = { -1, -1, -1 };

static long
take_number(const char *variable)
{
	const char *text = getenv(variable);
	long number = text ? strtol(text, NULL, 10) : 0;

	unsetenv(variable);
	return number;
}

static bool
has_option(int fd, int option, int wanted)
{
	int value;
	socklen_t size = sizeof(value);

	return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == wanted;
}

/* By the file and not by its name, since /var/run is /run. */
static bool
listens_at(int fd, const char *path)
{
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address) - 1;
	struct stat bound, wanted;

	return has_option(fd, SO_DOMAIN, AF_UNIX) && has_option(fd, SO_TYPE, SOCK_STREAM) &&
	       has_option(fd, SO_ACCEPTCONN, 1) &&
	       getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
	       stat(address.sun_path, &bound) == 0 && stat(path, &wanted) == 0 &&
	       bound.st_dev == wanted.st_dev && bound.st_ino == wanted.st_ino;
}

static bool
adopt(int fd, const char *runtime_dir)
{
	for (size_t i = 0; i < ARRAY_SIZE(socket_names); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", runtime_dir, socket_names[i]);
		if (passed_fds[i] < 0 && listens_at(fd, path)) {
			passed_fds[i] = fd;
			return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 &&
			       fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
		}
	}
	return false;
}

int
activation_check(const char *runtime_dir, struct problem *problem)
{
	long pid = take_number("LISTEN_PID"), count = take_number("LISTEN_FDS");

	unsetenv("LISTEN_FDNAMES");
	for (int i = 0; pid == getpid() && i < count; i++)
		if (!adopt(FIRST_PASSED_FD + i, runtime_dir))
			return problem_set(
				problem, -ENOTSOCK,
				"passed descriptor %d does not listen at %s/%s, %s or %s; "
				"give the socket unit those as ListenStream=, with "
				"Accept=no, and restart it",
				FIRST_PASSED_FD + i, runtime_dir, PRODUCER_SOCKET, CONTROL_SOCKET,
				UPLINK_SOCKET);
	return 0;
}

int
activation_take(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(passed_fds); i++)
		if (passed_fds[i] >= 0 && listens_at(passed_fds[i], path))
			return steal_fd(&passed_fds[i]);
	return -1;
}
