#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/announce_listener.h"
#include "cli/child.h"
#include "cli/child_environment.h"
#include "cli/commands.h"
#include "cli/no_frames.h"
#include "cli/recording.h"
#include "cli/session_options.h"
#include "cli/summary.h"
#include "ipc/categories.h"

#define BUFFER_DEFAULT (64 * MIB)

static const char help[] =
	"Usage: judder record [OPTION...] [-- COMMAND...]\n"
	"\n"
	"Record the whole run of COMMAND, with its frames, and return its exit status.\n"
	"Without COMMAND, record the running apps until --duration or Ctrl-C. This needs no\n"
	"root and no set-up: if it cannot use a running judderd, it starts a private one.\n"
	"\n"
	"  -o, --output FILE  write the trace here (default judder-DATE-TIME.pftrace);\n"
	"                     - streams it to standard output\n"
	"  --duration TIME    stop after this long, such as 5s; COMMAND is sent SIGTERM, and\n"
	"                     SIGKILL 2 s later\n"
	"  --buffer SIZE      how far the output may fall behind (default "
	"64M)\n" SESSION_OPTIONS_HELP;

struct arguments {
	Control__Start start;
	const char *path;
	uint64_t duration_ns; /* 0: no limit */
	char **command;       /* or NULL */
};

static struct arguments
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "output", required_argument, NULL, 'o' },
		SESSION_OPTIONS,
		{ 0 },
	};
	struct arguments arguments = { .start = CONTROL__START__INIT };
	int option;

	arguments.start.has_buffer_bytes = true;
	arguments.start.buffer_bytes = BUFFER_DEFAULT;
	while ((option = options_next(argc, argv, "+o:", options, help)) != -1) {
		if (option == 'o')
			arguments.path = optarg;
		else if (option == OPTION_DURATION)
			arguments.duration_ns = options_duration("--duration", optarg);
		else
			session_option_apply(&arguments.start, option, optarg);
	}
	arguments.command = optind < argc ? argv + optind : NULL;
	return arguments;
}

static uint64_t
deadline_after(uint64_t duration_ns)
{
	return duration_ns ? monotonic_ns() + duration_ns : NO_DEADLINE;
}

/* Waits until something happens, and copies what there is. True if there may be a signal. */
static bool
record_a_while(struct recording *recording, int request_fd, int child_fd, uint64_t deadline_ns)
{
	struct pollfd fds[] = { recording_pollfd(recording),
				{ .fd = request_fd, .events = POLLIN },
				{ .fd = child_fd, .events = POLLIN } };

	poll(fds, ARRAY_SIZE(fds), ms_until(deadline_ns));
	if (fds[0].revents)
		recording_step(recording);
	return fds[1].revents || fds[2].revents;
}

static void
announce(const struct recording *recording, uint64_t duration_ns)
{
	if (recording_is_private(recording))
		log_warning(
			"no app can join a private judderd, so only the display and the GPU are "
			"recorded: name an app after --, or use a running judderd");
	if (duration_ns)
		log_info("recording for %s; Ctrl-C ends it sooner",
			 format_duration(duration_ns).text);
	else
		log_info("recording; Ctrl-C ends it");
}

static void
record_everything(struct recording *recording, const struct signals *signals, uint64_t duration_ns)
{
	uint64_t deadline_ns = deadline_after(duration_ns);
	struct signalfd_siginfo info;

	announce(recording, duration_ns);
	while (recording->running && monotonic_ns() < deadline_ns)
		if (record_a_while(recording, signals->request_fd, -1, deadline_ns) &&
		    read(signals->request_fd, &info, sizeof(info)) > 0)
			break;
}

/* A failed recording is no reason to end the user's app, but a reader that has left is. */
static void
carry_on_unrecorded(const struct recording *recording, struct child *child)
{
	if (recording->transfer.output_error == -EPIPE)
		child_terminate(child);
	else if (child->state == CHILD_LEFT_ALONE && !child->done)
		log_info("'%s' goes on, unrecorded", child->name);
}

/* Returns the exit status that it earns. */
static int
record_child(struct recording *recording, struct child *child, struct announce_listener *listener,
	     uint64_t duration_ns)
{
	uint64_t deadline_ns = deadline_after(duration_ns);
	const struct signals *signals = child->signals;
	bool timed_out = false;
	size_t survivors;

	while (!child->done) {
		uint64_t wake_ns = MIN(deadline_ns, child_deadline(child));
		bool was_running = recording->running;

		if (record_a_while(recording, signals->request_fd, signals->child_fd, wake_ns) ||
		    monotonic_ns() >= wake_ns)
			child_update(child);
		/* The trace tells the rest, so the first word is enough and there is no hurry. */
		announce_listener_read(listener, NULL, NULL);
		if (listener->has_heard)
			announce_listener_close(listener);
		if (was_running && !recording->running)
			carry_on_unrecorded(recording, child);
		if (monotonic_ns() >= deadline_ns) {
			timed_out = child->pid > 0;
			deadline_ns = NO_DEADLINE;
			child_terminate(child);
		}
	}
	survivors = child_count_survivors(child);
	if (survivors > 0 && child->state == CHILD_LEFT_ALONE)
		log_warning(
			"the recording ends with '%s', which has left %zu process%s running; to "
			"record %s, make it wait",
			child->name, survivors, survivors == 1 ? "" : "es",
			survivors == 1 ? "that" : "those");
	return timed_out ? EXIT_SUCCESS : child->status;
}

static void
explain_no_frames(const char *categories, const struct child *child,
		  const struct executable *executable, const struct announce_listener *listener)
{
	if (!category_list_matches(categories ?: "*", CATEGORY_FRAME))
		return;
	if (listener->has_heard)
		log_warning("no frames: '%s' drew some, but could not reach judderd, as when it "
			    "changes its user or " RUNTIME_DIR_VARIABLE,
			    child->name);
	else if (listener->fd >= 0)
		no_frames_explain(child, executable);
}

static int
record(struct arguments *arguments, struct output *output, const struct signals *signals)
{
	CLEANUP(recording_deinit) struct recording recording = RECORDING_INIT;
	CLEANUP(child_deinit) struct child child = { 0 };
	CLEANUP(announce_listener_close) struct announce_listener listener = ANNOUNCE_LISTENER_INIT;
	struct executable executable;
	int status = EXIT_SUCCESS;

	if (recording_start(&recording, &arguments->start, output, signals) < 0)
		return EXIT_FAILURE;
	if (arguments->command) {
		executable_inspect(arguments->command[0], &executable);
		announce_listener_open(&listener);
		if (child_environment_set(recording.client.directory) < 0)
			return EXIT_FAILURE;
		if (child_start(&child, arguments->command, signals, output_is_stdout(output)) < 0)
			return child.status;
		status = record_child(&recording, &child, &listener, arguments->duration_ns);
	} else {
		record_everything(&recording, signals, arguments->duration_ns);
	}
	recording_stop(&recording, signals->request_fd);
	if (!recording.result)
		return EXIT_FAILURE;
	summary_print(recording.result->summary, output_name(output), SUMMARY_OF_STREAM);
	second_look_print(&recording.look);
	if (arguments->command && recording.result->summary->frames == 0)
		explain_no_frames(arguments->start.categories, &child, &executable, &listener);
	return status;
}

int
command_record(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	CLEANUP(signals_deinit) struct signals signals = SIGNALS_INIT;
	CLEANUP(output_freep) struct output *output = NULL;
	/* Before signals are blocked: opening a FIFO waits for its reader. */
	int r = arguments.path ? output_open(arguments.path, true, &output)
			       : output_open_new_trace(&output);

	if (r < 0 || signals_init(&signals) < 0)
		return EXIT_FAILURE;
	return record(&arguments, output, &signals);
}
