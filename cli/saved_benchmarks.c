/* Members may come in any order, and unknown ones are skipped. See docs/reference/bench.md. */
#include "cli/saved_benchmarks.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/json_walk.h"

#define TEXT_BYTES 512

enum place {
	IN_DOCUMENT,
	IN_UNKNOWN,
	IN_RESULTS,
	IN_BENCHMARKS,
	IN_BENCHMARK,
	IN_CPU,
	IN_CPU_VALUES,
	IN_GPU,
	IN_GPU_VALUES,
	IN_THROTTLED,
	IN_LATE,
	IN_FAILURES,
	IN_FAILURE,
};

static const struct json_path paths[] = {
	{ IN_DOCUMENT, JSON_OBJECT, NULL, IN_RESULTS },
	{ IN_RESULTS, JSON_ARRAY, "benchmarks", IN_BENCHMARKS },
	{ IN_BENCHMARKS, JSON_OBJECT, NULL, IN_BENCHMARK },
	{ IN_BENCHMARK, JSON_OBJECT, "cpu", IN_CPU },
	{ IN_CPU, JSON_ARRAY, "values", IN_CPU_VALUES },
	{ IN_BENCHMARK, JSON_OBJECT, "gpu", IN_GPU },
	{ IN_GPU, JSON_ARRAY, "values", IN_GPU_VALUES },
	{ IN_BENCHMARK, JSON_ARRAY, "throttled_samples", IN_THROTTLED },
	{ IN_BENCHMARK, JSON_ARRAY, "late_samples", IN_LATE },
	{ IN_RESULTS, JSON_ARRAY, "failed", IN_FAILURES },
	{ IN_FAILURES, JSON_OBJECT, NULL, IN_FAILURE },
};

typedef ARRAY_OF(double) samples;

struct parser {
	struct report *report;
	const char *width, *height, *version;
	uint64_t n_left_out;

	/* The benchmark or failure being read. */
	char name[TEXT_BYTES], error[TEXT_BYTES];
	samples cpu, gpu;
	size_t n_throttled, n_late;
	bool is_damaged;
};

static void
keep_if(struct parser *parser, const struct json_value *value, const char *key, const char **out)
{
	if (json_has_key(value, key) && value->text[0])
		*out = report_keep_text(parser->report, value->text);
}

static void
take_of_results(struct parser *parser, const struct json_value *value)
{
	struct bench_setup *setup = &parser->report->bench;

	keep_if(parser, value, "renderer", &setup->renderer);
	keep_if(parser, value, "msaa", &setup->msaa);
	keep_if(parser, value, "version", &parser->version);
	keep_if(parser, value, "width", &parser->width);
	keep_if(parser, value, "height", &parser->height);
	if (json_has_key(value, "timed_apart"))
		setup->timing = strcmp(value->text, "false") == 0 ? "together" : "apart";
}

static int
take_sample(struct parser *parser, samples *side, const struct json_value *value)
{
	double ms = json_number_of(value);

	parser->is_damaged |= !(ms >= 0);
	return ARRAY_APPEND(side, ms);
}

static int
visit(void *context, int place, const struct json_value *value)
{
	struct parser *parser = context;

	if (place == IN_CPU_VALUES || place == IN_GPU_VALUES)
		return take_sample(parser, place == IN_CPU_VALUES ? &parser->cpu : &parser->gpu,
				   value)
			       ?: IN_UNKNOWN;
	if (place == IN_RESULTS)
		take_of_results(parser, value);
	if ((place == IN_BENCHMARK || place == IN_FAILURE) && json_has_key(value, "name"))
		text_copy(parser->name, sizeof(parser->name), value->text);
	if (place == IN_FAILURE && json_has_key(value, "error"))
		text_copy(parser->error, sizeof(parser->error), value->text);
	if ((place == IN_CPU || place == IN_GPU) && json_has_key(value, "unit"))
		parser->is_damaged |= strcmp(value->text, metric_unit_name(METRIC_MS)) != 0;
	parser->n_throttled += place == IN_THROTTLED;
	parser->n_late += place == IN_LATE;
	return json_follow(paths, ARRAY_SIZE(paths), place, value) ?: IN_UNKNOWN;
}

/* False if the name is taken. */
static bool
add_side(struct parser *parser, const char *side, const samples *values)
{
	char name[TEXT_BYTES + sizeof("/cpu")];

	snprintf(name, sizeof(name), "%s/%s", parser->name, side);
	if (metric_find(&parser->report->set, name))
		return false;
	ARRAY_FOR_EACH (ms, values)
		metric_add(&parser->report->set, name, METRIC_MS, *ms);
	return true;
}

static void
end_benchmark(struct parser *parser)
{
	if (!parser->name[0] || parser->is_damaged || parser->cpu.count == 0 ||
	    !add_side(parser, "cpu", &parser->cpu) || !add_side(parser, "gpu", &parser->gpu)) {
		parser->n_left_out++;
		return;
	}
	if (parser->n_late > 0)
		report_note(parser->report,
			    "%s: %zu of %zu GPU sample%s may be far off: the timer woke late",
			    parser->name, parser->n_late, parser->cpu.count,
			    text_plural(parser->cpu.count));
	if (parser->n_throttled > 0)
		report_note(parser->report, "%s: the GPU was throttled in %zu of %zu sample%s",
			    parser->name, parser->n_throttled, parser->cpu.count,
			    text_plural(parser->cpu.count));
}

static int
leave(void *context, int place)
{
	struct parser *parser = context;

	if (place == IN_BENCHMARK)
		end_benchmark(parser);
	else if (place == IN_FAILURE)
		report_note(parser->report, "%s failed: %s", parser->name, parser->error);
	else
		return 0;
	parser->name[0] = parser->error[0] = '\0';
	parser->cpu.count = parser->gpu.count = parser->n_throttled = parser->n_late = 0;
	parser->is_damaged = false;
	return 0;
}

static void
describe_setup(const struct parser *parser)
{
	struct report *report = parser->report;
	struct bench_setup *setup = &report->bench;
	char size[TEXT_BYTES];

	if (parser->width && parser->height) {
		snprintf(size, sizeof(size), "%sx%s", parser->width, parser->height);
		setup->size = report_keep_text(report, size);
	}
	if (setup->renderer && parser->version && setup->size && setup->msaa)
		report_note(report, "drawn at %s with MSAA %s by %s, %s", setup->size, setup->msaa,
			    setup->renderer, parser->version);
	if (setup->timing && strcmp(setup->timing, "together") == 0)
		report_note(report, "with --no-timing-thread, NAME/cpu includes the GPU's time");
}

int
saved_benchmarks_read(struct input *input, const struct report_options *options,
		      struct report *report)
{
	struct parser parser = { .report = report };
	int r = json_walk(input_stream(input), (struct json_visitor){ visit, leave, &parser });

	free(parser.cpu.items);
	free(parser.gpu.items);
	if (r == -EILSEQ || r == -ELOOP)
		report_note(report, "the results are cut short or damaged; the rest is left out");
	else if (r < 0)
		return input_failed(input, r);
	report_note_count(report,
			  "benchmarks left out for a missing or repeated name, or samples that are "
			  "missing or no times in ms",
			  parser.n_left_out);
	describe_setup(&parser);
	report->source = REPORT_SOURCE_BENCH;
	report->has_chosen = true;
	if (options->surface || options->from_ns > 0 || options->to_ns < INT64_MAX ||
	    options->continuous || options->lists_spans)
		log_warning("%s has benchmark results, to which --surface, --from, --to, "
			    "--continuous and --spans do not apply",
			    input_name(input));
	return 0;
}
