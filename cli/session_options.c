#include "cli/session_options.h"

#include "daemon/sources/source.h"
#include "ipc/session_rules.h"

static uint64_t
parse_buffer(const char *value)
{
	const char *problem = "give a size, " SIZE_EXAMPLES;
	uint64_t bytes = 0;

	if (parse_size(value, &bytes) == 0)
		problem = session_buffer_problem(bytes);
	if (problem)
		usage_error("--buffer '%s': %s", value, problem);
	return bytes;
}

static uint64_t
parse_sample_period(const char *value)
{
	const char *problem = "give a duration, " DURATION_EXAMPLES;
	uint64_t ns = 0;

	if (parse_duration(value, &ns) == 0)
		problem = sample_period_problem(ns);
	if (problem)
		usage_error("--sample-period '%.100s': %s", value, problem);
	return ns;
}

void
session_option_apply(Control__Start *start, int option, char *value)
{
	const char *problem;
	char error[256];
	uint32_t set;

	if (option == OPTION_BUFFER) {
		start->buffer_bytes = parse_buffer(value);
		start->has_buffer_bytes = true;
	} else if (option == OPTION_SAMPLE_PERIOD) {
		start->sample_period_ns = parse_sample_period(value);
		start->has_sample_period_ns = true;
	} else if (option == OPTION_CATEGORIES) {
		problem = category_list_problem(value);
		if (problem)
			usage_error("--categories '%.100s': %s", value, problem);
		start->categories = value;
	} else {
		if (source_set_parse(value, &set, error, sizeof(error)) < 0)
			usage_error("--sources: %s", error);
		start->sources = value;
	}
}

char *
session_name_operand(int argc, char **argv, bool required)
{
	char *name = options_operand(argc, argv, required ? "the session's name" : NULL);
	const char *problem = name ? session_name_problem(name) : NULL;

	if (problem)
		usage_error("'%.100s': %s", name, problem);
	options_end(argc, argv);
	return name;
}
