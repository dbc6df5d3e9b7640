#include <string.h>

#include "base/log.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/comparison.h"
#include "cli/html/html.h"
#include "cli/output.h"
#include "cli/output_format.h"

static const char help[] =
	"Usage: judder compare OLD NEW [OPTION...]\n"
	"\n"
	"Show how the metrics changed, each with a 95% confidence interval. OLD and NEW are\n"
	"what 'judder report' reads, reports saved as JSON, or folders with a file for each\n"
	"run. On a noisy machine, give three or more runs a side.\n"
	"\n"
	"  --fail-on RULE     exit with status 1 if a change is clearly past a threshold:\n"
	"                     'frame_time.p99>+10%', 'fps<-5%', 'frames_dropped>+3',\n"
	"                     'span/draw.median>+0.5ms'; may be repeated\n"
	"  --format FORMAT    text, json or html; the default is text, or what the name\n"
	"                     after -o ends with\n"
	"  --json             the same as --format json\n"
	"  -o, --output FILE  write the result here, not to standard "
	"output\n" ANALYSIS_OPTIONS_HELP;

static const enum output_format formats[] = { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_NONE };

struct arguments {
	const char *output_path;
	enum output_format format;
	struct report_options options;
};

static int
parse_arguments(int argc, char **argv, struct arguments *arguments, struct comparison *comparison)
{
	static const struct option options[] = {
		{ "fail-on", required_argument, NULL, OPTION_FAIL_ON },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "output", required_argument, NULL, 'o' },
		ANALYSIS_OPTIONS,
		{ 0 },
	};
	const char *format = NULL;
	int option, r = 0;

	while (r == 0 && (option = options_next(argc, argv, "o:", options, help)) != -1) {
		if (option == 'o')
			arguments->output_path = optarg;
		else if (option == OPTION_FAIL_ON)
			r = comparison_add_rule(comparison, optarg);
		else if (option == OPTION_FORMAT || option == OPTION_JSON)
			format = option == OPTION_JSON ? "json" : optarg;
		else
			analysis_option_apply(&arguments->options, option, optarg);
	}
	if (r < 0)
		return r;
	arguments->format = format_choose(format, arguments->output_path, formats);
	if (arguments->format == FORMAT_HTML)
		html_require();
	comparison->before.path = options_operand(argc, argv, "OLD");
	comparison->after.path = options_operand(argc, argv, "NEW");
	options_end(argc, argv);
	if (strcmp(comparison->before.path, "-") == 0 && strcmp(comparison->after.path, "-") == 0)
		usage_error("only one of OLD and NEW can be standard input");
	return 0;
}

static int
write_result(const struct comparison *comparison, const struct arguments *arguments)
{
	CLEANUP(output_freep) struct output *output = NULL;
	int r = output_open(arguments->output_path, false, &output);
	FILE *out = r == 0 ? output_begin_text(output) : NULL;

	if (!out)
		return r < 0 ? r : -ENOMEM;
	if (arguments->format == FORMAT_HTML)
		r = comparison_write_html(comparison, out);
	else if (arguments->format == FORMAT_JSON)
		r = comparison_write_json(comparison, out);
	else
		r = comparison_write_text(comparison, out);
	return output_end_text(output, out, r);
}

/* For a CI log that the text does not reach. */
static void
log_rulings(const struct comparison *comparison)
{
	ARRAY_FOR_EACH (ruling, &comparison->rulings) {
		const char *text = ruling->rule.text;

		if (ruling->verdict == VERDICT_FAIL)
			log_error("rule '%s' failed", text);
		else if (ruling->verdict == VERDICT_MISSING)
			log_error("rule '%s' cannot be checked: its metric is absent in %s", text,
				  ruling->absent_in);
		else if (ruling->verdict == VERDICT_UNSURE)
			log_warning("rule '%s' went past its threshold. " UNSURE_ADVICE, text);
	}
}

static int
out_of_memory(void)
{
	log_error("out of memory");
	return EXIT_FAILURE;
}

int
command_compare(int argc, char **argv)
{
	struct arguments arguments = { .output_path = "-", .options = REPORT_OPTIONS_INIT };
	CLEANUP(comparison_deinit) struct comparison comparison = comparison_empty();

	if (parse_arguments(argc, argv, &arguments, &comparison) < 0)
		return out_of_memory();
	if (side_read(&comparison.before, &arguments.options, arguments.output_path) < 0 ||
	    side_read(&comparison.after, &arguments.options, arguments.output_path) < 0)
		return EXIT_FAILURE;
	if (comparison_finish(&comparison) < 0)
		return out_of_memory();
	ARRAY_FOR_EACH (warning, &comparison.warnings)
		log_warning("%s", *warning);
	if (write_result(&comparison, &arguments) < 0)
		return EXIT_FAILURE;
	if (arguments.format != FORMAT_TEXT || strcmp(arguments.output_path, "-") != 0)
		log_rulings(&comparison);
	return comparison.verdict >= VERDICT_MISSING ? EXIT_FAILURE : EXIT_SUCCESS;
}
