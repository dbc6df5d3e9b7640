#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/program/arguments.h"
#include "daemon/program/event_loop.h"
#include "daemon/program/notify.h"
#include "daemon/program/stop_signals.h"
#include "daemon/uplink/daemon_link.h"
#include "daemon/uplink/instance.h"
#include "daemon/uplink/metrics_server.h"
#include "daemon/uplink/reading.h"
#include "daemon/uplink/remote_write.h"
#include "daemon/uplink/reporter.h"
#include "daemon/uplink/status.h"
#include "daemon/uplink/upload.h"
#include "ipc/sockets.h"

#define STATE_DIR_DEFAULT "/var/lib/judder-uplink"

static const char usage[] =
	"Usage: judder-uplink [--config FILE] [--state-dir DIR] [--check-config]\n"
	"\n"
	"Serves and pushes judderd's metrics, and uploads its snapshots, as far as configured.\n"
	"\n"
	"  --config FILE     read this and FILE.d/*.conf (default " UPLINK_CONFIG_DEFAULT_PATH ")\n"
	"  --state-dir DIR   keep what is still to be sent in DIR (default " STATE_DIR_DEFAULT ")\n"
	"  --check-config    print the settings in force, and exit\n"
	"  --help, --version\n"
	"\n"
	"judderd's sockets are in $" RUNTIME_DIR_VARIABLE " (default " RUNTIME_DIR_DEFAULT ").\n";

/*
 * Started in this order, and stopped in reverse. A part that is not configured starts as nothing.
 * One that fails logs why, unless it is -ENOMEM, and is stopped too.
 */
static const struct part {
	int (*start)(struct uplink *uplink);
	void (*stop)(struct uplink *uplink);
} parts[] = {
	{ daemon_link_start, daemon_link_stop },   { status_start, status_stop },
	{ readings_start, readings_stop },         { metrics_server_start, metrics_server_stop },
	{ remote_write_start, remote_write_stop }, { upload_start, upload_stop },
	{ reporter_start, reporter_stop },
};

/* Gives the descriptor that holds the lock. */
static int
claim_state_dir(const char *path)
{
	autoclose int fd = -1;
	int r = make_directories(path, 0700);

	if (r == 0 &&
	    (access(path, W_OK) < 0 || (fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0))
		r = -errno;
	if (r < 0) {
		log_error("cannot use %s: %s; name another directory with --state-dir", path,
			  strerror(-r));
		return r;
	}
	if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		log_error("another judder-uplink uses %s; stop it, or use --state-dir", path);
		return -EBUSY;
	}
	return steal_fd(&fd);
}

static int
run(const struct uplink_config *config, const char *state_dir)
{
	autoclose int lock_fd = claim_state_dir(state_dir);
	CLEANUP(event_base_freep) struct event_base *events = new_event_loop();
	CLEANUP(stop_signals_deinit) struct stop_signals signals = { 0 };
	struct uplink uplink = { .events = events, .config = config, .state_dir = state_dir };
	int r = lock_fd < 0 ? lock_fd : events ? 0 : -ENOMEM;
	size_t n_started = 0;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (r == 0)
		r = stop_signals_init(&signals, events, break_event_loop, events);
	if (r == 0)
		r = instance_find(&uplink);
	while (r == 0 && n_started < ARRAY_SIZE(parts))
		r = parts[n_started++].start(&uplink);
	if (r == -ENOMEM)
		log_error("out of memory");
	if (r == 0) {
		log_info("running");
		notify_manager("READY=1");
		r = event_base_dispatch(events);
		notify_manager("STOPPING=1");
	}
	while (n_started > 0)
		parts[--n_started].stop(&uplink);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int
run_with_config(const char *path, const char *state_dir, bool only_check)
{
	CLEANUP(uplink_config_deinit) struct uplink_config config = { 0 };

	if (uplink_config_load(path, &config) < 0)
		return EXIT_FAILURE;
	if (only_check) {
		uplink_config_print(&config);
		return EXIT_SUCCESS;
	}
	if (uplink_config_has_work(&config))
		return run(&config, state_dir);
	upload_note_opt_out(state_dir);
	log_info("%s turns nothing on; see judder-uplink(8)", path ?: UPLINK_CONFIG_DEFAULT_PATH);
	/* To leave without this would count as a failure. */
	notify_manager("READY=1\nSTATUS=Not configured");
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	static const struct program program = { "judder-uplink", usage, STATE_DIR_DEFAULT,
						.can_be_private = false };
	struct arguments arguments = arguments_parse(&program, argc, argv);

	return run_with_config(arguments.config_path, arguments.state_dir,
			       arguments.only_checks_config);
}
