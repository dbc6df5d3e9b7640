#include <poll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/announce_listener.h"
#include "cli/child.h"
#include "cli/child_environment.h"
#include "cli/commands.h"
#include "cli/commentary.h"
#include "cli/no_frames.h"
#include "cli/options.h"
#include "cli/output.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder run [OPTION...] [--] COMMAND...\n"
	"\n"
	"Run an unmodified GL or Vulkan app so that its frames go into the running sessions,\n"
	"and say where their times come from, or why there are none. Signals are forwarded to\n"
	"it, and its exit status is returned.\n"
	"\n"
	"  -q, --quiet          print only errors\n"
	"  --print-environment  run nothing; print lines that do the same in a systemd unit\n";

static void
follow(struct child *child, struct announce_listener *listener)
{
	struct commentary commentary = { 0 };

	while (!child->done) {
		uint64_t due_ns = commentary_print_settled(&commentary);
		struct pollfd fds[] = { { .fd = child->signals->request_fd, .events = POLLIN },
					{ .fd = child->signals->child_fd, .events = POLLIN },
					{ .fd = listener->fd, .events = POLLIN } };

		poll(fds, ARRAY_SIZE(fds), ms_until(MIN(due_ns, child_deadline(child))));
		child_update(child);
		announce_listener_read(listener, commentary_hear, &commentary);
	}
	commentary_print_rest(&commentary);
}

static int
run(char **command)
{
	CLEANUP(announce_listener_close) struct announce_listener listener = ANNOUNCE_LISTENER_INIT;
	CLEANUP(signals_deinit) struct signals signals = SIGNALS_INIT;
	CLEANUP(child_deinit) struct child child = { 0 };
	struct executable executable;

	/* The app would not outlive a judder that dies because nobody reads its messages. */
	survive_signal(SIGPIPE);
	commentary_check_daemon();
	executable_inspect(command[0], &executable);
	no_frames_foresee(command[0], &executable);
	announce_listener_open(&listener);
	if (child_environment_set(runtime_dir()) < 0 || signals_init(&signals) < 0)
		return EXIT_FAILURE;
	if (child_start(&child, command, &signals, false) < 0)
		return child.status;
	follow(&child, &listener);
	if (!listener.has_heard && listener.fd >= 0)
		no_frames_explain(&child, &executable);
	return child.status;
}

int
command_run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "print-environment", no_argument, NULL, OPTION_PRINT_ENVIRONMENT },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	bool prints_environment = false;
	int option;

	while ((option = options_next(argc, argv, "+q", options, help)) != -1) {
		if (option == 'q')
			log_set_level(LOG_LEVEL_ERROR);
		else
			prints_environment = true;
	}
	if (prints_environment) {
		options_end(argc, argv);
		return child_environment_print(runtime_dir()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (optind == argc)
		usage_error("the command to run is missing");
	return run(argv + optind);
}
