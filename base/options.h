/* The command line. Bad usage is reported here, and ends the program with status 2. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "base/macros.h"

/* Name the program, if it is not `judder`, and the command whose help a usage error points to. */
void options_set_program(const char *name);
void options_set_command(const char *name);

_Noreturn void options_print_version(void);
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * getopt_long() that returns only the options given, or -1. It adds -h and --help, which print
 * `help` and end the program. `letters` may start with '+'.
 */
int options_next(int argc, char **argv, const char *letters, const struct option *options,
		 const char *help);

/* The next word after the options, or NULL; if `required` names it, it must be there. */
char *options_operand(int argc, char **argv, const char *required);

/* Refuses any further word. */
void options_end(int argc, char **argv);

/* The value of an option that takes a duration above zero. */
uint64_t options_duration(const char *option, const char *value);
