#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/state_json.h"
#include "cli/trigger_status.h"
#include "ipc/shm.h"
#include "ipc/sockets.h"

static const char help[] =
	"Usage: judder trigger NAME [--json]\n"
	"\n"
	"Fire a trigger, so that the daemon saves the time around this moment. A name that the\n"
	"config lacks follows the rules of [trigger *]. Prints whether it started an incident,\n"
	"joined one, or was suppressed, and why; none of those is a failure.\n"
	"\n"
	"  --json  print it as JSON\n";

int
command_trigger(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { 0 } };
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	autoclient struct client client = CLIENT_INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	Control__Fire fire = CONTROL__FIRE__INIT;
	bool json = false;

	while (options_next(argc, argv, "", options, help) != -1)
		json = true;
	fire.name = options_operand(argc, argv, "a trigger's name");
	options_end(argc, argv);
	if (fire.name[0] == '\0' || strlen(fire.name) > SHM_NAME_MAX)
		usage_error("a trigger's name is 1 to %d bytes", SHM_NAME_MAX);

	request.command_case = CONTROL__REQUEST__COMMAND_TRIGGER;
	request.trigger = &fire;
	if (client_connect(&client, runtime_dir()) < 0 ||
	    client_call(&client, &request, &reply) < 0)
		return EXIT_FAILURE;
	if (!reply->firing) {
		client_bad_reply(&client);
		return EXIT_FAILURE;
	}
	if (json)
		return firing_print_json(fire.name, reply->firing) < 0 ? EXIT_FAILURE
								       : EXIT_SUCCESS;
	text_make_printable(reply->firing->why);
	printf("%s: %s\n", firing_result_name(reply->firing), reply->firing->why);
	if (!reply->firing->configured)
		log_info("the config has no [trigger %s], so [trigger *] applies", fire.name);
	return EXIT_SUCCESS;
}
