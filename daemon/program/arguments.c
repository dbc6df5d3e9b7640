#include "daemon/program/arguments.h"

#include "base/options.h"

struct arguments
arguments_parse(const struct program *program, int argc, char **argv)
{
	const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "state-dir", required_argument, NULL, 's' },
		{ "check-config", no_argument, NULL, 'k' },
		{ "version", no_argument, NULL, 'V' },
		{ program->can_be_private ? "private" : NULL, no_argument, NULL, 'p' },
		{ 0 },
	};
	struct arguments arguments = { .state_dir = program->state_dir };
	int option;

	options_set_program(program->name);
	while ((option = options_next(argc, argv, "", options, program->help)) != -1) {
		if (option == 'c')
			arguments.config_path = optarg;
		else if (option == 's')
			arguments.state_dir = optarg;
		else if (option == 'k')
			arguments.only_checks_config = true;
		else if (option == 'p')
			arguments.is_private = true;
		else
			options_print_version();
	}
	options_end(argc, argv);
	if (arguments.state_dir[0] == '\0')
		usage_error("--state-dir needs a directory");
	return arguments;
}
