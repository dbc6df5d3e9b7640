#include "ipc/sockets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

const char *
runtime_dir(void)
{
	const char *directory = secure_getenv(RUNTIME_DIR_VARIABLE);

	return directory && directory[0] ? directory : RUNTIME_DIR_DEFAULT;
}

int
socket_address(const char *directory, const char *name, struct sockaddr_un *out)
{
	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(directory) + 1 + strlen(name) >= sizeof(out->sun_path))
		return -ENAMETOOLONG;
	/* snprintf() would map 0.1 MiB more of libc into a small app. */
	stpcpy(stpcpy(stpcpy(out->sun_path, directory), "/"), name);
	return 0;
}

int
socket_address_of(const char *path, struct sockaddr_un *out)
{
	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return memccpy(out->sun_path, path, '\0', sizeof(out->sun_path)) ? 0 : -ENAMETOOLONG;
}

/* It knocks with the wrong type of socket. */
bool
socket_is_in_use(const struct sockaddr_un *address)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
	       errno == EPROTOTYPE;
}

int
fd_above_stdio(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	closep(&fd);
	return moved;
}

int
socket_connect(const struct sockaddr_un *address)
{
	autoclose int fd =
		fd_above_stdio(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	if (fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0)
		return -errno;
	return steal_fd(&fd);
}
