/* From a file to its report, for the commands that measure. */
#pragma once

#include "cli/input.h"
#include "cli/options.h"
#include "metrics/report.h"

#define ANALYSIS_OPTIONS                                                      \
	{ "surface", required_argument, NULL, OPTION_SURFACE },               \
		{ "from", required_argument, NULL, OPTION_FROM },             \
		{ "to", required_argument, NULL, OPTION_TO },                 \
		{ "continuous", optional_argument, NULL, OPTION_CONTINUOUS }, \
	{                                                                     \
		"spans", no_argument, NULL, OPTION_SPANS                      \
	}

#define ANALYSIS_OPTIONS_HELP                                                                  \
	"  --surface NAME     only this surface, Scenic client or PresentMon swap chain\n"     \
	"  --from TIME        only from this long after the start, such as 2s\n"               \
	"  --to TIME          only until this long after the start\n"                          \
	"  --continuous[=LIST]  these surfaces, or all, never rest: a pause is a slow frame\n" \
	"  --spans            list the spans of any trace, not only of judder's own\n"

/* Takes one of the options above. A bad value is a usage error. */
void analysis_option_apply(struct report_options *options, int option, const char *value);

/* Reads a trace, a log or a saved report; "-" is standard input. Logs its errors, of which only
 * -EBADMSG means that it is none of these. */
int analyse_file(const char *path, const struct report_options *options, struct report **out);

/* The same in two steps. The caller frees both results, the input first, even on failure. */
int analysis_open(const char *path, struct input **input, struct report **report);
int analyse_input(struct input *input, const struct report_options *options, struct report *report);
