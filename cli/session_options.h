/* A session on the command line. Like options.h, these end the program on bad usage. */
#pragma once

#include <stdbool.h>

#include "cli/options.h"
#include "ipc/control.pb-c.h"

/* clang-format off */
#define SESSION_OPTIONS \
	{ "buffer", required_argument, NULL, OPTION_BUFFER }, \
	{ "categories", required_argument, NULL, OPTION_CATEGORIES }, \
	{ "sample-period", required_argument, NULL, OPTION_SAMPLE_PERIOD }, \
	{ "sources", required_argument, NULL, OPTION_SOURCES }
/* clang-format on */

#define SESSION_OPTIONS_HELP                                                                  \
	"  --categories LIST  what to record, such as 'gfx,gpu.*,-noisy' (default '*')\n"     \
	"  --sources LIST     what the daemon measures: names from 'judder status', 'none'\n" \
	"                     or 'all' (the default)\n"                                       \
	"  --sample-period TIME\n"                                                            \
	"                     how often to read GPU counters: 1ms to 1h (default 100ms)\n"

/* Takes one of SESSION_OPTIONS. */
void session_option_apply(Control__Start *start, int option, char *value);

/* The one word after the options; NULL if there is none and it is not `required`. */
char *session_name_operand(int argc, char **argv, bool required);
