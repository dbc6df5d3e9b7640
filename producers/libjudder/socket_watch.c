#include "producers/libjudder/socket_watch.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "producers/libjudder/descriptors.h"

/* All of a user's programs share 128 inotify instances, unless the machine allows more. */
#define TICKETS_PER_USER 32
#define CHANGES (IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

/* A ticket is an abstract socket's name, which the kernel takes back however a process ends. */
static int
take_ticket(void)
{
	autoclose int fd =
		fd_out_of_the_way(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));

	for (unsigned i = 0; fd >= 0 && i < TICKETS_PER_USER; i++) {
		struct sockaddr_un name = { .sun_family = AF_UNIX };
		int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
				      "judder-waiting-%u-%u", geteuid(), i);

		if (bind(fd, (struct sockaddr *)&name,
			 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0)
			return steal_fd(&fd);
	}
	return -1;
}

static bool
open_watch(struct socket_watch *watch)
{
	autoclose int ticket_fd = take_ticket();
	int fd = ticket_fd < 0 ? -1 : fd_out_of_the_way(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));

	if (fd < 0)
		return false;
	*watch = (struct socket_watch){ .is_open = true,
					.fd = fd,
					.directory = -1,
					.identity = fd_identity_of(fd),
					.ticket_identity = fd_identity_of(ticket_fd) };
	watch->ticket_fd = steal_fd(&ticket_fd);
	return true;
}

/* An inotify instance shares its inode with epoll sets and the like, but a socket has its own. */
static bool
is_still_ours(const struct socket_watch *watch)
{
	return fd_is_still_ours(watch->ticket_fd, watch->ticket_identity) &&
	       fd_is_still_ours(watch->fd, watch->identity);
}

static void
unwatch(struct socket_watch *watch)
{
	if (watch->directory >= 0)
		inotify_rm_watch(watch->fd, watch->directory);
	watch->directory = -1;
}

static void
drop_changes(const struct socket_watch *watch)
{
	char changes[512];

	while (read(watch->fd, changes, sizeof(changes)) > 0)
		continue;
}

/* From the top, so that a directory is watched before its child is found missing. */
static bool
watch_deepest_directory(struct socket_watch *watch, const char *path)
{
	char part[sizeof(struct sockaddr_un)];
	struct stat status;

	for (const char *name = path + strspn(path, "/");; name += strspn(name, "/")) {
		const char *end = strchrnul(name, '/');

		unwatch(watch);
		drop_changes(watch);
		snprintf(part, sizeof(part), "%.*s.", (int)(name - path), path);
		/* A server makes its socket, listens, and then sets its time. */
		watch->directory =
			inotify_add_watch(watch->fd, part, CHANGES | (*end ? 0 : IN_ATTRIB));
		snprintf(part, sizeof(part), "%.*s", (int)(end - path), path);
		if (lstat(part, &status) < 0)
			return watch->directory >= 0;
		if (!*end)
			return watch->directory >= 0 && !S_ISLNK(status.st_mode);
		name = end;
	}
}

bool
socket_watch_arm(struct socket_watch *watch, const char *path)
{
	watch->has_failed = watch->has_failed || (!watch->is_open && !open_watch(watch)) ||
			    !is_still_ours(watch) || !watch_deepest_directory(watch, path);
	return !watch->has_failed;
}

void
socket_watch_close(struct socket_watch *watch)
{
	if (watch->is_open && is_still_ours(watch))
		close(watch->fd);
	if (watch->is_open && fd_is_still_ours(watch->ticket_fd, watch->ticket_identity))
		close(watch->ticket_fd);
	*watch = (struct socket_watch){ 0 };
}
