#include "base/options.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "base/write_error.h"

#define OPTIONS_MAX 32

static const char *program_name = "judder", *command_name;

void
options_set_program(const char *name)
{
	program_name = name;
}

void
options_set_command(const char *name)
{
	command_name = name;
}

void
usage_error(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_error("%s", message);
	fprintf(stderr, "Try '%s %s%s--help'.\n", program_name, command_name ? command_name : "",
		command_name ? " " : "");
	exit(EXIT_USAGE);
}

void
options_print_version(void)
{
	printf("%s " PACKAGE_VERSION "\n", program_name);
	exit(finish_stdout(EXIT_SUCCESS));
}

static _Noreturn void
refuse_option(const char *word, const struct option *options)
{
	if (optopt == 0)
		usage_error("unknown option '%s'", word);
	for (; options->name; options++)
		if (options->val == optopt)
			usage_error("--%s takes no value", options->name);
	usage_error("unknown option '-%c'", optopt);
}

int
options_next(int argc, char **argv, const char *letters, const struct option *options,
	     const char *help)
{
	struct option all[OPTIONS_MAX + 2] = { { "help", no_argument, NULL, 'h' } };
	bool in_order = letters[0] == '+';
	char all_letters[2 * OPTIONS_MAX];
	int option;

	for (size_t i = 0; options && options[i].name; i++) {
		assert(i < OPTIONS_MAX);
		all[i + 1] = options[i];
	}
	/* The colon keeps getopt quiet, and tells a missing value from an unknown option. */
	snprintf(all_letters, sizeof(all_letters), "%s:h%s", in_order ? "+" : "",
		 letters + in_order);

	option = getopt_long(argc, argv, all_letters, all, NULL);
	if (option == 'h') {
		fputs(help, stdout);
		exit(finish_stdout(EXIT_SUCCESS));
	}
	if (option == ':')
		usage_error("%s needs a value", argv[optind - 1]);
	if (option == '?')
		refuse_option(argv[optind - 1], all);
	/* As in `-o -- COMMAND`, where the value was forgotten. */
	if (option != -1 && optarg && optarg == argv[optind - 1] && strncmp(optarg, "--", 2) == 0)
		usage_error("%s needs a value", argv[optind - 2]);
	if (option == 'o' && optarg && optarg[0] == '\0')
		usage_error("the output's name is empty: give a file, or - for standard output");
	return option;
}

char *
options_operand(int argc, char **argv, const char *required)
{
	if (optind < argc)
		return argv[optind++];
	if (required)
		usage_error("%s is missing", required);
	return NULL;
}

void
options_end(int argc, char **argv)
{
	if (optind < argc)
		usage_error("unexpected argument '%s'", argv[optind]);
}

uint64_t
options_duration(const char *option, const char *value)
{
	uint64_t ns = 0;

	if (parse_duration(value, &ns) < 0 || ns == 0)
		usage_error("%s '%s': give a duration above zero, " DURATION_EXAMPLES, option,
			    value);
	return ns;
}
