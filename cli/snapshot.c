#include <string.h>

#include "cli/commands.h"
#include "cli/session_options.h"
#include "cli/state_json.h"
#include "cli/summary.h"
#include "cli/transfer.h"
#include "ipc/session_rules.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder snapshot [NAME] [OPTION...]\n"
	"\n"
	"Save what a session holds, while it goes on recording. NAME defaults to the only\n"
	"session, or else to 'default'. Without -o, the daemon saves the trace in its state\n"
	"directory, and the path is printed.\n"
	"\n"
	"  -o, --output FILE  write the trace here; - is standard output\n"
	"  --last TIME        only the most recent stretch, such as 10s\n"
	"  --note TEXT        label it, for 'judder incidents' and the report\n"
	"  --json             print the summary as JSON\n";

struct arguments {
	Control__Snapshot snapshot;
	const char *path;
	bool json;
};

static struct arguments
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "note", required_argument, NULL, OPTION_NOTE },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	struct arguments arguments = { .snapshot = CONTROL__SNAPSHOT__INIT };
	int option;

	while ((option = options_next(argc, argv, "o:", options, help)) != -1) {
		if (option == 'o') {
			arguments.path = optarg;
		} else if (option == OPTION_JSON) {
			arguments.json = true;
		} else if (option == OPTION_NOTE) {
			if (strlen(optarg) > SNAPSHOT_NOTE_MAX)
				usage_error("--note has %zu bytes: shorten it to %d",
					    strlen(optarg), SNAPSHOT_NOTE_MAX);
			arguments.snapshot.note = optarg;
		} else {
			arguments.snapshot.last_ns = options_duration("--last", optarg);
			arguments.snapshot.has_last_ns = true;
		}
	}
	arguments.snapshot.name = session_name_operand(argc, argv, false);
	if (arguments.json && arguments.path && strcmp(arguments.path, "-") == 0)
		usage_error("--json and -o - both need standard output: use -o FILE");
	return arguments;
}

static int
save_in_daemon(struct client *client, Control__Snapshot *snapshot, Control__Reply **reply)
{
	Control__Request request = CONTROL__REQUEST__INIT;
	int r;

	request.command_case = CONTROL__REQUEST__COMMAND_SNAPSHOT;
	request.snapshot = snapshot;
	r = client_send(client, &request);
	if (r == 0)
		r = client_receive_summary(client, reply);
	return r == 0 && !(*reply)->summary->path ? client_bad_reply(client) : r;
}

int
command_snapshot(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	CLEANUP(output_freep) struct output *output = NULL;
	autoclient struct client client = CLIENT_INIT;
	const char *path;
	int r;

	if (arguments.path && output_open(arguments.path, true, &output) < 0)
		return EXIT_FAILURE;
	r = client_connect(&client, runtime_dir());
	if (r == 0)
		r = output ? transfer_snapshot(&client, &arguments.snapshot, output, &reply)
			   : save_in_daemon(&client, &arguments.snapshot, &reply);
	if (r != 0)
		return EXIT_FAILURE;

	path = output ? output_name(output) : reply->summary->path;
	if (arguments.json)
		return summary_print_json(reply->summary, path) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	summary_print(reply->summary, path, SUMMARY_OF_RING);
	if (!output)
		puts(path);
	return EXIT_SUCCESS;
}
