#include <poll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/child.h"
#include "cli/child_environment.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder run [--] COMMAND...\n"
	"\n"
	"Run an unmodified app with the GL shim loaded, so that its frames go into the running\n"
	"sessions. Signals are forwarded to it, and its exit status is returned.\n";

/* Anyone may produce, so it is the producers' socket that counts, not the control socket. */
static void
warn_without_daemon(const char *directory)
{
	struct sockaddr_un address;
	int r = socket_address(directory, PRODUCER_SOCKET, &address);
	autoclose int fd = r < 0 ? r : socket_connect(&address);

	if (fd < 0 && fd != -EAGAIN)
		log_warning("no judderd can be reached in %s, so nothing is recorded until one "
			    "starts ('judder record' needs no daemon)",
			    directory);
}

int
command_run(int argc, char **argv)
{
	CLEANUP(signals_deinit) struct signals signals = SIGNALS_INIT;
	CLEANUP(child_deinit) struct child child = { 0 };

	options_next(argc, argv, "+", NULL, help);
	if (optind == argc)
		usage_error("the command to run is missing");

	warn_without_daemon(runtime_dir());
	if (child_environment_set(runtime_dir()) < 0 || signals_init(&signals) < 0)
		return EXIT_FAILURE;
	if (child_start(&child, argv + optind, &signals, false) < 0)
		return child.status;
	while (!child.done) {
		struct pollfd fds[] = { { .fd = signals.request_fd, .events = POLLIN },
					{ .fd = signals.child_fd, .events = POLLIN } };

		poll(fds, ARRAY_SIZE(fds), ms_until(child_deadline(&child)));
		child_update(&child);
	}
	return child.status;
}
