#include "cli/client.h"
#include "cli/commands.h"
#include "cli/session_options.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder start NAME [OPTION...]\n"
	"\n"
	"Start a session: a ring in the daemon that keeps the most recent events, until\n"
	"'judder stop'. Running apps are being recorded by the time this returns.\n"
	"\n"
	"  --buffer SIZE      the size of the ring (default 8M)\n" SESSION_OPTIONS_HELP;

int
command_start(int argc, char **argv)
{
	static const struct option options[] = { SESSION_OPTIONS, { 0 } };
	autoclient struct client client = CLIENT_INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	Control__Start start = CONTROL__START__INIT;
	int option;

	while ((option = options_next(argc, argv, "", options, help)) != -1)
		session_option_apply(&start, option, optarg);
	start.name = session_name_operand(argc, argv, true);

	request.command_case = CONTROL__REQUEST__COMMAND_START;
	request.start = &start;
	if (client_connect(&client, runtime_dir()) < 0 || client_call(&client, &request, NULL) < 0)
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
