#include <locale.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/top/screen.h"
#include "cli/top/stream.h"
#include "ipc/sockets.h"

/* The daemon takes in frames no more often. */
#define INTERVAL_MIN_NS (100 * NS_PER_MS)
#define INTERVAL_MAX_NS NS_PER_HOUR

static const char help[] =
	"Usage: judder top [OPTION...]\n"
	"\n"
	"Watch each surface's frame rate, p99 frame time and missed frames, and why the\n"
	"last was missed; then the outputs, the GPUs and their clients. In a pipe or on a\n"
	"dumb terminal, it prints a page of text for each interval.\n"
	"\n"
	"  --interval TIME  between updates, from 100ms to 1h; the default is 1s\n"
	"  -n, --count N    end after that many\n"
	"  --json           print a line of JSON for each\n"
	"\n"
	"Keys: s saves a snapshot, Up and Down select a surface, Esc selects none, q quits.\n";

struct arguments {
	uint64_t interval_ns, count;
	bool json;
};

static uint64_t
parse_count(const char *text)
{
	uint64_t count;

	if (parse_whole_number(text, 1, UINT64_MAX, &count) < 0)
		usage_error("--count '%s': give a whole number above zero", text);
	return count;
}

static struct arguments
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'n' },
		{ "interval", required_argument, NULL, OPTION_INTERVAL },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ 0 },
	};
	struct arguments arguments = { .interval_ns = NS_PER_S, .count = UINT64_MAX };
	int option;

	while ((option = options_next(argc, argv, "n:", options, help)) != -1) {
		if (option == 'n')
			arguments.count = parse_count(optarg);
		else if (option == OPTION_JSON)
			arguments.json = true;
		else
			arguments.interval_ns = options_duration("--interval", optarg);
		if (arguments.interval_ns < INTERVAL_MIN_NS ||
		    arguments.interval_ns > INTERVAL_MAX_NS)
			usage_error("--interval '%s': give 100ms to 1h", optarg);
	}
	options_end(argc, argv);
	return arguments;
}

int
command_top(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	CLEANUP(top_link_close) struct top_link link = { .client = CLIENT_INIT };
	int status;

	/* Numbers keep their point. */
	setlocale(LC_CTYPE, "");
	if (top_link_open(&link, runtime_dir(), arguments.interval_ns) < 0)
		return EXIT_FAILURE;
	status = !arguments.json && top_screen_is_possible()
			 ? top_screen_run(&link, arguments.count)
			 : top_stream(&link, arguments.count, arguments.json);
	if (link.n_intervals < arguments.count || !link.model.problem[0])
		return status;
	log_error("%s", link.model.problem);
	return EXIT_FAILURE;
}
