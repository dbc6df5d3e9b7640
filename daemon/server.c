#include "daemon/server.h"

#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/control.h"
#include "daemon/parts.h"
#include "daemon/program/event_loop.h"
#include "daemon/program/stop_signals.h"
#include "daemon/runtime.h"
#include "daemon/service/activation.h"
#include "daemon/service/manager.h"
#include "daemon/service/reload.h"
#include "ipc/sockets.h"

#define DESCRIPTORS_WANTED 65536

struct server {
	struct daemon daemon;
	bool is_private;
	int lock_fd;
	struct stop_signals stop_signals;
	struct event *owner_leaves; /* a private daemon's */
};

static void
on_stop(evutil_socket_t fd, short what, void *data)
{
	struct server *server = data;

	manager_tell_stopping(&server->daemon);
	reload_refuse(&server->daemon);
	control_wind_down(&server->daemon);
}

static int
watch_for_stop(struct server *server)
{
	struct event_base *events = server->daemon.events;
	int r = stop_signals_init(&server->stop_signals, events, on_stop, server);

	if (r < 0 || !server->is_private)
		return r;
	/* Nothing is ever written to it, so it is readable only at its end. */
	server->owner_leaves = event_new(events, STDIN_FILENO, EV_READ, on_stop, server);
	if (!server->owner_leaves || event_add(server->owner_leaves, NULL) < 0)
		return errno ? -errno : -ENOMEM;
	return 0;
}

static void
prepare_process(bool is_private)
{
	struct rlimit limit;

	/* Each makes a failed write an error, and not the end of the recorder. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Until the triggers and reloading start, and after they stop. */
	signal(SIGUSR1, SIG_IGN);
	if (!is_private)
		signal(SIGHUP, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTORS_WANTED) {
		limit.rlim_cur = MIN(limit.rlim_max, DESCRIPTORS_WANTED);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int
start(struct server *server, struct problem *problem)
{
	struct daemon *daemon = &server->daemon;
	int r = activation_check(daemon->runtime_dir, problem);

	if (r == 0)
		r = server->lock_fd = runtime_claim(daemon->runtime_dir, problem);
	if (r < 0)
		return r;
	daemon->events = new_event_loop();
	r = daemon->events ? watch_for_stop(server) : -ENOMEM;
	if (r < 0)
		return problem_set(problem, r, "cannot start: %s", strerror(-r));
	/* A private daemon may have the variables of the service that runs `judder record`. */
	return parts_start(daemon, server->is_private ? PART_JOURNAL : PARTS_ALL, problem);
}

static void
stop(struct server *server)
{
	struct daemon *daemon = &server->daemon;

	parts_stop(daemon);
	stop_signals_deinit(&server->stop_signals);
	event_freep(&server->owner_leaves);
	if (daemon->events)
		event_base_free(daemon->events);
	if (server->lock_fd >= 0)
		runtime_tidy(daemon->runtime_dir, server->is_private);
	closep(&server->lock_fd);
}

static void
announce(struct server *server)
{
	server->daemon.is_serving = true;
	log_info("ready, in %s", server->daemon.runtime_dir);
	manager_tell_ready(&server->daemon);
	if (server->is_private) {
		write_all(STDOUT_FILENO, "\n", 1);
		/* Closes the pipe, without freeing the number for a socket. */
		dup2(STDIN_FILENO, STDOUT_FILENO);
	}
}

int
server_run(const struct config *config, const char *state_dir, bool is_private)
{
	struct server server = { .daemon = { .runtime_dir = runtime_dir(),
					     .state_dir = state_dir,
					     .config = config,
					     .started_ns = monotonic_ns() },
				 .is_private = is_private,
				 .lock_fd = -1 };
	struct problem problem;
	int r;

	prepare_process(is_private);
	r = start(&server, &problem);
	if (r == 0) {
		announce(&server);
		if (event_base_dispatch(server.daemon.events) < 0)
			r = problem_set(&problem, -EIO, "the event loop failed: %s",
					strerror(errno));
	}
	if (r < 0)
		log_error("%s", problem.text);
	stop(&server);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
