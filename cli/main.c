#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "ipc/sockets.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *purpose;
} commands[] = {
	{ "record", command_record, "record a command, or everything, into a file" },
	{ "run", command_run, "run a command, tracing it into the running sessions" },
	{ "start", command_start, "start a session" },
	{ "stop", command_stop, "end a session" },
	{ "snapshot", command_snapshot, "save what a session holds" },
	{ "trigger", command_trigger, "have the daemon save the time around this moment" },
	{ "incidents", command_incidents, "list the saved snapshots, and why each was taken" },
	{ "status", command_status, "show the sessions, the sources and the daemon's cost" },
	{ "telemetry", command_telemetry, "print the daemon's running totals, for Prometheus" },
	{ "top", command_top, "watch each surface's frame rate and misses, and the GPUs, live" },
	{ "gpu", command_gpu, "show the GPUs and what uses them, now" },
	{ "doctor", command_doctor, "list what works on this machine, and how to fix the rest" },
	{ "report", command_report, "turn a trace or a log into frame metrics" },
	{ "convert", command_convert, "convert or merge Perfetto and Chrome JSON traces" },
	{ "compare", command_compare, "show what changed between runs, or fail on it" },
	{ "bench", command_bench, "time drawing on the CPU and on the GPU, apart" },
};

static void
print_help(FILE *out)
{
	fputs("Usage: judder COMMAND [OPTION...]\n"
	      "\n"
	      "Record what apps, the GPU and the display do, as traces that Perfetto opens.\n"
	      "\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].purpose);
	fputs("\n"
	      "'judder help COMMAND' describes a command; 'judder --version' prints the version.\n"
	      "The daemon is found in $" RUNTIME_DIR_VARIABLE ", or else " RUNTIME_DIR_DEFAULT
	      ".\n",
	      out);
}

static const struct command *
find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	usage_error("unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

static bool
asks_for_help(const char *word)
{
	return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int
run_command(int argc, char **argv)
{
	const struct command *command = find_command(argv[0]);

	options_set_command(command->name);
	return command->run(argc, argv);
}

static int
dispatch(int argc, char **argv)
{
	static char help_option[] = "--help";

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0)
		options_print_version();
	if (!asks_for_help(argv[1]))
		return run_command(argc - 1, argv + 1);
	if (argc > 2 && !asks_for_help(argv[2]))
		return run_command(2, (char *[]){ argv[2], help_option, NULL });
	print_help(stdout);
	return EXIT_SUCCESS;
}

/* If stderr is closed, the trace must not get its number. Using these fails as it did before. */
static void
occupy_closed_stdio(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int
main(int argc, char **argv)
{
	occupy_closed_stdio();
	survive_signal(SIGXFSZ);
	return finish_stdout(dispatch(argc, argv));
}
