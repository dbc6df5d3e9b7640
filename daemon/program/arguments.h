/* The command line that judderd and judder-uplink share. */
#pragma once

#include <stdbool.h>

struct arguments {
	const char *config_path; /* NULL: the default, which may be missing */
	const char *state_dir;
	bool only_checks_config;
	bool is_private;
};

struct program {
	const char *name, *help;
	const char *state_dir; /* the default */
	bool can_be_private;
};

/* Ends the program after --help, --version or bad usage. */
struct arguments arguments_parse(const struct program *program, int argc, char **argv);
