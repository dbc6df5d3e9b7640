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
#define CHANGES (IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF)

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
drop_changes(const struct socket_watch *watch)
{
	char changes[512];

	while (read(watch->fd, changes, sizeof(changes)) > 0)
		continue;
}

/* The directory that holds `name`, a part of `path`. This replaces any earlier watch on it. */
static bool
watch_directory(const struct socket_watch *watch, const char *path, const char *name,
		uint32_t changes)
{
	char directory[sizeof(struct sockaddr_un)];

	snprintf(directory, sizeof(directory), "%.*s.", (int)(name - path), path);
	return inotify_add_watch(watch->fd, directory, changes | IN_ONLYDIR) >= 0;
}

/*
 * From the top, so that a directory is watched before its child is found missing. Those above the
 * deepest are watched for little, since each change wakes the app.
 */
static bool
watch_path(const struct socket_watch *watch, const char *path)
{
	char part[sizeof(struct sockaddr_un)];
	const char *above = NULL;
	struct stat status;

	drop_changes(watch);
	for (const char *name = path + strspn(path, "/");; name += strspn(name, "/")) {
		const char *end = strchrnul(name, '/');
		/* A server makes its socket, listens, and then sets its time. */
		bool is_watched =
			watch_directory(watch, path, name, CHANGES | (*end ? 0 : IN_ATTRIB));

		snprintf(part, sizeof(part), "%.*s", (int)(end - path), path);
		if (lstat(part, &status) < 0)
			return is_watched;
		if (S_ISLNK(status.st_mode))
			return false;
		if (!*end)
			return is_watched;
		if (above)
			watch_directory(watch, path, above, IN_MOVE_SELF);
		/* While anybody has a directory open, only its parent tells of its removal. */
		watch_directory(watch, path, name, IN_MOVE_SELF | IN_DELETE);
		above = name;
		name = end;
	}
}

bool
socket_watch_arm(struct socket_watch *watch, const char *path)
{
	watch->has_failed = watch->has_failed || (!watch->is_open && !open_watch(watch)) ||
			    !is_still_ours(watch) || !watch_path(watch, path);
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
