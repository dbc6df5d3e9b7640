#include "daemon/listener.h"

#include <event2/event.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/brief_close.h"
#include "daemon/service/activation.h"
#include "ipc/sockets.h"

/* Short, because each producer that waits here holds descriptors against its user's limit. */
#define BACKLOG 64
#define PAUSE_NS (500 * NS_PER_MS)

struct listener {
	struct daemon *daemon;
	struct sockaddr_un address;
	int fd;
	bool owns_path;
	listener_callback *on_connection;
	struct event *readable, *resume;
};

DEFINE_CLEANUP(struct listener *, listener_free)

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void
pause_accepting(struct listener *listener, int error)
{
	struct timeval pause = timeval_from_ns(PAUSE_NS);

	if (log_limit_allows(&listener->daemon->client_log_limit))
		log_warning("cannot accept on %s: %s", listener->address.sun_path, strerror(error));
	event_del(listener->readable);
	event_add(listener->resume, &pause);
}

void
listener_accept_waiting(struct listener *listener)
{
	for (int i = 0; i <= BACKLOG && listener->daemon->is_serving; i++) {
		autoclose int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		struct ucred peer;
		socklen_t size = sizeof(peer);

		if (fd < 0) {
			if (errno != EAGAIN && errno != ECONNABORTED)
				pause_accepting(listener, errno);
			return;
		}
		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
			listener->on_connection(listener->daemon, steal_fd(&fd), &peer);
	}
}

static void
on_readable(evutil_socket_t fd, short what, void *listener)
{
	listener_accept_waiting(listener);
}

static void
on_resume(evutil_socket_t fd, short what, void *data)
{
	struct listener *listener = data;

	event_add(listener->readable, NULL);
}

static int
bind_and_listen(struct listener *listener, mode_t mode, gid_t group)
{
	const char *path = listener->address.sun_path;

	listener->fd = activation_take(path);
	if (listener->fd >= 0)
		return listen(listener->fd, BACKLOG) < 0 ? -errno : 0;
	if (socket_is_in_use(&listener->address))
		return -EADDRINUSE;
	listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->fd < 0)
		return -errno;
	unlink(path);
	if (bind(listener->fd, (struct sockaddr *)&listener->address, sizeof(listener->address)) <
	    0)
		return -errno;
	listener->owns_path = true;
	/* Only root and members may give it to the group; for anyone else it stays their own. */
	if (chown(path, (uid_t)-1, group) < 0)
		mode &= ~(mode_t)S_IRWXG;
	if (chmod(path, mode) < 0 || listen(listener->fd, BACKLOG) < 0)
		return -errno;
	/* For the apps that watch the directory, and may have been refused a moment ago. */
	utimes(path, NULL);
	return 0;
}

int
listener_new(struct daemon *daemon, const char *name, mode_t mode, gid_t group,
	     listener_callback *on_connection, struct listener **out, struct problem *problem)
{
	CLEANUP(listener_freep) struct listener *listener = NULL;
	struct sockaddr_un address;
	int r = socket_address(daemon->runtime_dir, name, &address);

	if (r < 0)
		return problem_set(problem, r,
				   "%s is too long a path for sockets; set " RUNTIME_DIR_VARIABLE
				   " to a shorter one",
				   daemon->runtime_dir);
	listener = malloc(sizeof(*listener));
	if (!listener)
		return problem_set(problem, -ENOMEM, "out of memory");
	*listener = (struct listener){ daemon, address, -1, .on_connection = on_connection };
	r = bind_and_listen(listener, mode, group);
	if (r == -EADDRINUSE)
		return problem_set(problem, r,
				   "another program listens on %s; stop judderd.socket, or "
				   "set " RUNTIME_DIR_VARIABLE,
				   address.sun_path);
	if (r < 0)
		return problem_set(problem, r, "cannot listen on %s: %s", address.sun_path,
				   strerror(-r));
	listener->readable = event_new(daemon->events, listener->fd, EV_READ | EV_PERSIST,
				       on_readable, listener);
	listener->resume = evtimer_new(daemon->events, on_resume, listener);
	if (!listener->readable || !listener->resume || event_add(listener->readable, NULL) < 0)
		return problem_set(problem, -ENOMEM, "out of memory");
	*out = STEAL(listener);
	return 0;
}

void
listener_free(struct listener *listener)
{
	if (!listener)
		return;
	if (listener->readable)
		event_free(listener->readable);
	if (listener->resume)
		event_free(listener->resume);
	if (listener->owns_path)
		unlink(listener->address.sun_path);
	brief_closep(&listener->fd);
	free(listener);
}
