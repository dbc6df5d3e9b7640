#include "cli/analysis.h"

#include "base/log.h"
#include "base/units.h"
#include "cli/saved_benchmarks.h"
#include "cli/saved_report.h"
#include "metrics/frame_log.h"
#include "metrics/measure.h"
#include "trace/frame_log_reader.h"

#define CHOICES_LISTED 12

static int64_t
parse_time(const char *option, const char *value)
{
	uint64_t ns;

	if (parse_duration(value, &ns) < 0)
		usage_error("%s '%s': give the time since the input's start, " DURATION_EXAMPLES,
			    option, value);
	return (int64_t)ns;
}

void
analysis_option_apply(struct report_options *options, int option, const char *value)
{
	if (option == OPTION_SURFACE)
		options->surface = value;
	else if (option == OPTION_FROM)
		options->from_ns = parse_time("--from", value);
	else if (option == OPTION_TO)
		options->to_ns = parse_time("--to", value);
	else if (option == OPTION_CONTINUOUS)
		options->continuous = value ? value : "*";
	else if (option == OPTION_SPANS)
		options->lists_spans = true;
	if (options->from_ns >= options->to_ns)
		usage_error("--to must be later than %s", options->from_ns ? "--from" : "0");
}

static int
analyse_trace(struct input *input, const struct report_options *options, struct report *report)
{
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;
	autofree const char **arg_names = measure_arg_names();
	int r = arg_names ? input_read_timeline(input, arg_names, &timeline)
			  : input_failed(input, -ENOMEM);

	if (r < 0)
		return r;
	r = measure_timeline(timeline, options, report);
	return r < 0 ? input_failed(input, r) : 0;
}

static int
analyse_log(struct input *input, const struct report_options *options, struct report *report)
{
	CLEANUP(frame_log_freep) struct frame_log *log = NULL;
	struct frame_log_problem problem;
	int r = frame_log_read(input_stream(input), report_notes(report), &log, &problem);

	if (r == 0) {
		frame_log_measure(log, options, report);
		return 0;
	}
	if (problem.kind == FRAME_LOG_NOT_A_LOG)
		return input_refuse(input, problem.text);
	if (problem.kind != FRAME_LOG_BAD_LINE)
		return input_failed(input, r);
	log_error("%s, %s", input_name(input), problem.text);
	return -EILSEQ;
}

static int
refuse_surface(const struct input *input, const char *wanted, const struct report *report)
{
	size_t count = report->choices.count, length = 0;
	char list[1024] = "none";

	for (size_t i = 0; i < MIN(count, CHOICES_LISTED); i++)
		length += (size_t)snprintf(list + length, sizeof(list) - length, "%s'%.72s'",
					   i ? ", " : "", report->choices.items[i]);
	if (count > CHOICES_LISTED)
		snprintf(list + length, sizeof(list) - length, " and %zu more",
			 count - CHOICES_LISTED);
	log_error("%s has no surface, client or swap chain '%s'; it has %s", input_name(input),
		  wanted, list);
	return -ENOENT;
}

int
analyse_input(struct input *input, const struct report_options *options, struct report *report)
{
	int r;

	switch (input_format(input)) {
	case INPUT_PERFETTO:
	case INPUT_JSON:
		r = analyse_trace(input, options, report);
		break;
	case INPUT_TEXT:
		r = analyse_log(input, options, report);
		break;
	case INPUT_BENCHMARKS:
		r = saved_benchmarks_read(input, options, report);
		break;
	default:
		r = saved_report_read(input, options, report);
	}
	if (r < 0)
		return r;
	if (options->surface && !report->has_chosen)
		return refuse_surface(input, options->surface, report);
	if (options->from_ns > 0 && report->duration_ns == 0 && !is_bench_source(report->source))
		report_note(report, "the input ends before --from, which counts from its start");
	r = report_status(report);
	return r < 0 ? input_failed(input, r) : 0;
}

int
analysis_open(const char *path, struct input **input, struct report **report)
{
	*report = report_new();
	if (*report)
		return input_open(path, report_notes(*report), input);
	log_error("cannot read %s: %s", path, strerror(ENOMEM));
	return -ENOMEM;
}

int
analyse_file(const char *path, const struct report_options *options, struct report **out)
{
	CLEANUP(report_freep) struct report *report = NULL;
	CLEANUP(input_freep) struct input *input = NULL;
	int r = analysis_open(path, &input, &report);

	if (r == 0)
		r = analyse_input(input, options, report);
	if (r == 0)
		*out = STEAL(report);
	return r;
}
