#include "producers/libjudder/watcher.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/thread.h"
#include "producers/libjudder/descriptors.h"
#include "producers/libjudder/lifecycle.h"
#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"
#include "producers/libjudder/socket_watch.h"
#include "producers/libjudder/writer.h"

struct watcher {
	pthread_t starter;
	/* An unconnected socket: shutdown() wakes a poll on it, and it has an inode of its own. */
	int stop_fd;
	struct fd_identity stop_identity;
	struct socket_watch socket_watch;
};

static struct watcher *current;
static bool has_waited;

static void
watcher_free(struct watcher *watcher)
{
	if (fd_is_still_ours(watcher->stop_fd, watcher->stop_identity))
		close(watcher->stop_fd);
	socket_watch_close(&watcher->socket_watch);
	free(watcher);
}

/* Without the lock, for which the app's threads would wait meanwhile. */
static void
close_socket_watch(struct watcher *self)
{
	struct socket_watch watch = self->socket_watch;

	if (!watch.is_open)
		return;
	self->socket_watch = (struct socket_watch){ .has_failed = watch.has_failed };
	library_unlock();
	socket_watch_close(&watch);
	library_lock();
}

/* Returns what to wait for, or -1 if that is the next attempt to connect. */
static int
serve_link(struct watcher *self)
{
	struct socket_watch *watch = &self->socket_watch;
	/* Just before an attempt, so that what the one misses the other sees. */
	bool is_armed = link_missing_socket() && link_retry_ms() == 0 &&
			socket_watch_arm(watch, link_missing_socket());
	int fd = link_service();

	if (is_armed && link_missing_socket()) {
		link_retry_soon();
		return watch->fd;
	}
	if (watch->is_open && (fd >= 0 || watch->has_failed)) {
		close_socket_watch(self);
		fd = current == self ? link_service() : -1;
	}
	if (fd >= 0)
		watch->has_failed = false;
	return fd;
}

static void *
watch(void *data)
{
	struct watcher *self = data;

	/* For good: an app's malloc may be traced, and we call it with the lock held. */
	writer_enter();
	pthread_setname_np(pthread_self(), "judder");
	library_lock();
	while (current == self) {
		struct pollfd fds[] = { { self->stop_fd, POLLIN, 0 },
					{ serve_link(self), POLLIN, 0 } };
		int timeout_ms = fds[1].fd < 0 ? link_retry_ms() : -1;

		if (current != self)
			break;
		library_unlock();
		poll(fds, ARRAY_SIZE(fds), timeout_ms);
		library_lock();
		if (current == self && !fd_is_still_ours(self->stop_fd, self->stop_identity))
			watcher_stop();
	}
	close_socket_watch(self);
	/* A new connection may have set the switches since we were stopped. */
	if (!current)
		names_ask_again();
	watcher_free(self);
	library_unlock();
	return NULL;
}

static int
start_thread(struct watcher *watcher)
{
	pthread_t thread;
	int r = thread_start(&thread, watch, watcher);

	if (r == 0)
		pthread_detach(thread);
	return r;
}

void
watcher_start(void)
{
	struct watcher *watcher;

	if (current)
		return;
	link_prepare();
	link_service();
	if (!has_waited)
		link_await_settings();
	has_waited = true;

	/* Without a watcher, events still flow; the switches only stay as they are. */
	watcher = calloc(1, sizeof(*watcher));
	if (!watcher)
		return;
	watcher->starter = pthread_self();
	watcher->stop_fd = fd_out_of_the_way(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
	watcher->stop_identity = fd_identity_of(watcher->stop_fd);
	if (watcher->stop_fd < 0 || !lifecycle_watch_thread() || start_thread(watcher) < 0)
		watcher_free(watcher);
	else
		current = watcher;
}

void
watcher_stop(void)
{
	if (current && fd_is_still_ours(current->stop_fd, current->stop_identity))
		shutdown(current->stop_fd, SHUT_RDWR);
	current = NULL;
	names_ask_again();
}

void
watcher_thread_exits(void)
{
	if (current && pthread_equal(current->starter, pthread_self()))
		watcher_stop();
}

void
watcher_forget(bool is_torn)
{
	if (current && !is_torn)
		watcher_free(current);
	current = NULL;
	has_waited = false;
	names_ask_again();
}
