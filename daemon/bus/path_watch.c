#include "daemon/bus/path_watch.h"

#include <event2/event.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/cleanup.h"

/* A server makes its socket, listens, and only then sets its mode or time. */
#define CHANGES (IN_CREATE | IN_MOVED_TO | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

struct path_watch {
	struct event_base *events;
	void (*on_change)(void *data);
	void *data;

	int fd; /* kept once it is open, since closing it waits for milliseconds */
	struct event *readable;
	int directory;           /* the watch on the deepest one that exists, or -1 */
	char name[NAME_MAX + 1]; /* what is awaited in it */
};

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	_Alignas(struct inotify_event) char bytes[4096];
	struct path_watch *watch = data;
	ssize_t size = read(fd, bytes, sizeof(bytes));
	bool has_changed = false;

	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(bytes + at);

		/* An overflow has the number -1. */
		if (event->wd == watch->directory || event->wd < 0)
			has_changed |= event->len == 0 || strcmp(event->name, watch->name) == 0;
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	if (has_changed && watch->directory >= 0) {
		path_watch_disarm(watch);
		watch->on_change(watch->data);
	}
}

struct path_watch *
path_watch_new(struct event_base *events, void (*on_change)(void *data), void *data)
{
	struct path_watch *watch = malloc(sizeof(*watch));

	if (watch)
		*watch = (struct path_watch){ events, on_change, data, .fd = -1, .directory = -1 };
	return watch;
}

void
path_watch_free(struct path_watch *watch)
{
	if (!watch)
		return;
	if (watch->readable)
		event_free(watch->readable);
	closep(&watch->fd);
	free(watch);
}

static int
open_inotify(struct path_watch *watch)
{
	if (watch->fd < 0 && (watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) < 0)
		return -errno;
	if (!watch->readable)
		watch->readable = event_new(watch->events, watch->fd, EV_READ | EV_PERSIST,
					    on_readable, watch);
	return watch->readable && event_add(watch->readable, NULL) == 0 ? 0 : -ENOMEM;
}

int
path_watch_arm(struct path_watch *watch, const char *path)
{
	int r = open_inotify(watch);

	path_watch_disarm(watch);
	if (r < 0)
		return r;
	/* From the top, so that a directory is watched before its child is found missing. */
	for (const char *name = path; *name; name += strcspn(name, "/")) {
		char parent[PATH_MAX];
		int directory;

		name += strspn(name, "/");
		snprintf(parent, sizeof(parent), "%.*s.", (int)(name - path), path);
		directory = inotify_add_watch(watch->fd, parent, CHANGES);
		if (directory < 0 && (errno == ENOENT || errno == ENOTDIR))
			break;
		if (directory != watch->directory)
			path_watch_disarm(watch);
		watch->directory = directory;
		snprintf(watch->name, sizeof(watch->name), "%.*s", (int)strcspn(name, "/"), name);
	}
	return watch->directory < 0 ? -EACCES : 0;
}

void
path_watch_disarm(struct path_watch *watch)
{
	if (watch->directory >= 0)
		inotify_rm_watch(watch->fd, watch->directory);
	watch->directory = -1;
}
