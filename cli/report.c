#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/html/html.h"
#include "cli/output.h"
#include "cli/output_format.h"
#include "cli/report_formats.h"
#include "cli/report_frame.h"

static const char help[] =
	"Usage: judder report FILE [OPTION...]\n"
	"\n"
	"Turn a trace into frame metrics. FILE is a Perfetto trace (judder's own or another\n"
	"writer's), a Chrome JSON trace (Chromium, Scenic), or a PresentMon or MangoHud log.\n"
	"It may be gzipped, or - for standard input.\n"
	"\n"
	"  --format FORMAT    text, json, csv (a row per frame), html (a page with plots) or\n"
	"                     fuchsiaperf; the default is text, or what -o's name ends with\n"
	"  --json             the same as --format json\n"
	"  --frame N          explain this one frame, as text or json\n"
	"  -o, --output FILE  write the report here, not to standard "
	"output\n" ANALYSIS_OPTIONS_HELP;

static const enum output_format formats[] = {
	FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML, FORMAT_FUCHSIAPERF, FORMAT_NONE,
};

struct arguments {
	const char *input_path, *output_path;
	enum output_format format;
	bool has_frame;
	uint64_t frame;
	struct report_options options;
};

static uint64_t
frame_number(const char *text)
{
	uint64_t number;

	if (parse_whole_number(text, 0, UINT64_MAX, &number) < 0)
		usage_error("--frame '%s': give a frame's number, as the report lists it", text);
	return number;
}

static struct arguments
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "frame", required_argument, NULL, OPTION_FRAME },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "output", required_argument, NULL, 'o' },
		ANALYSIS_OPTIONS,
		{ 0 },
	};
	struct arguments arguments = { .output_path = "-", .options = REPORT_OPTIONS_INIT };
	const char *format = NULL, *frame = NULL;
	int option;

	while ((option = options_next(argc, argv, "o:", options, help)) != -1) {
		if (option == 'o' && optarg)
			arguments.output_path = optarg;
		else if (option == OPTION_FORMAT || option == OPTION_JSON)
			format = option == OPTION_JSON ? "json" : optarg;
		else if (option == OPTION_FRAME)
			frame = optarg;
		else
			analysis_option_apply(&arguments.options, option, optarg);
	}
	arguments.format = format_choose(format, arguments.output_path, formats);
	arguments.has_frame = frame != NULL;
	arguments.frame = frame ? frame_number(frame) : 0;
	if (frame && arguments.format != FORMAT_TEXT && arguments.format != FORMAT_JSON)
		usage_error("--frame has only the formats text and json");
	if (arguments.format == FORMAT_HTML) {
		html_require();
		arguments.options.keeps_samples = true;
	}
	arguments.input_path = options_operand(argc, argv, "FILE");
	if (optind < argc && arguments.options.continuous)
		usage_error("unexpected argument '%s'; a list is given as --continuous=LIST",
			    argv[optind]);
	options_end(argc, argv);
	return arguments;
}

static int
write_report(const struct report *report, const struct arguments *arguments, FILE *out)
{
	enum output_format format = arguments->format;

	/* These two have no place for notes. */
	if (format == FORMAT_CSV || format == FORMAT_FUCHSIAPERF)
		ARRAY_FOR_EACH (note, &report->notes)
			log_info("%s", *note);
	switch (format) {
	case FORMAT_FUCHSIAPERF:
		return report_write_fuchsiaperf(report, "judder", out);
	case FORMAT_JSON:
		return report_write_json(report, out);
	case FORMAT_CSV:
		return report_write_csv(report, out);
	case FORMAT_HTML:
		return report_write_html(report, &arguments->options, arguments->input_path, out);
	default:
		return report_write_text(report, out);
	}
}

static int
write_result(const struct report *report, const struct arguments *arguments, FILE *out)
{
	if (!arguments->has_frame)
		return write_report(report, arguments, out);
	return arguments->format == FORMAT_JSON
		       ? report_write_frame_json(report, arguments->frame, out)
		       : report_write_frame_text(report, arguments->frame, out);
}

/* Not if it is the output too, since no input is ever replaced. */
static bool
has_empty_file(const struct arguments *arguments)
{
	struct stat input, output;

	return strcmp(arguments->input_path, "-") != 0 &&
	       stat(arguments->input_path, &input) == 0 && S_ISREG(input.st_mode) &&
	       input.st_size == 0 &&
	       !(stat(arguments->output_path, &output) == 0 && input.st_dev == output.st_dev &&
		 input.st_ino == output.st_ino);
}

/* The other forms refuse it. Whoever is sent a page sees no error message, so this one says it. */
static int
write_page_of_empty_file(const struct arguments *arguments)
{
	CLEANUP(report_freep) struct report *report = report_new();
	CLEANUP(output_freep) struct output *output = NULL;
	FILE *out;

	log_warning("%s is empty", arguments->input_path);
	if (output_open(arguments->output_path, false, &output) < 0 ||
	    !(out = output_begin_text(output)))
		return -EIO;
	return output_end_text(output, out,
			       report ? write_report(report, arguments, out) : -ENOMEM);
}

int
command_report(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	CLEANUP(report_freep) struct report *report = NULL;
	CLEANUP(input_freep) struct input *input = NULL;
	CLEANUP(output_freep) struct output *output = NULL;
	FILE *out;

	if (arguments.format == FORMAT_HTML && has_empty_file(&arguments))
		return write_page_of_empty_file(&arguments) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (analysis_open(arguments.input_path, &input, &report) < 0)
		return EXIT_FAILURE;
	if (input_is_at(input, arguments.output_path)) {
		log_error("%s is both the input and the output: choose another name with -o",
			  input_name(input));
		return EXIT_FAILURE;
	}
	if (output_open(arguments.output_path, false, &output) < 0 ||
	    analyse_input(input, &arguments.options, report) < 0 ||
	    (arguments.has_frame && !report_has_frame(report, arguments.frame)) ||
	    !(out = output_begin_text(output)))
		return EXIT_FAILURE;
	return output_end_text(output, out, write_result(report, &arguments, out)) < 0
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}
