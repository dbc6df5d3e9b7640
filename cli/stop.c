#include "base/log.h"
#include "cli/commands.h"
#include "cli/session_options.h"
#include "cli/summary.h"
#include "cli/transfer.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder stop NAME [-o FILE]\n"
	"\n"
	"End a session. What it holds is discarded, unless -o saves it first.\n"
	"\n"
	"  -o, --output FILE  save the trace; - is standard output. If that fails, the\n"
	"                     session goes on\n";

static int
save(struct client *client, char *name, struct output *output)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	Control__Snapshot snapshot = CONTROL__SNAPSHOT__INIT;
	int r;

	snapshot.name = name;
	r = transfer_snapshot(client, &snapshot, output, &reply);
	if (r == 0)
		summary_print(reply->summary, output_name(output), SUMMARY_OF_RING);
	else if (r != -EREMOTEIO && r != -ECONNRESET)
		log_info("session '%s' was not stopped", name);
	return r;
}

int
command_stop(int argc, char **argv)
{
	static const struct option options[] = { { "output", required_argument, NULL, 'o' },
						 { 0 } };
	CLEANUP(output_freep) struct output *output = NULL;
	autoclient struct client client = CLIENT_INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	Control__Stop stop = CONTROL__STOP__INIT;
	const char *path = NULL;

	while (options_next(argc, argv, "o:", options, help) != -1)
		path = optarg;
	stop.name = session_name_operand(argc, argv, true);

	if (path && output_open(path, true, &output) < 0)
		return EXIT_FAILURE;
	if (client_connect(&client, runtime_dir()) < 0)
		return EXIT_FAILURE;
	if (output && save(&client, stop.name, output) < 0)
		return EXIT_FAILURE;
	request.command_case = CONTROL__REQUEST__COMMAND_STOP;
	request.stop = &stop;
	return client_call(&client, &request, NULL) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
