#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/output_format.h"
#include "metrics/annotator/annotator.h"
#include "trace/counters_before.h"
#include "trace/json_writer.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_reader.h"
#include "trace/perfetto_writer.h"
#include "trace/replay.h"

static const char help[] =
	"Usage: judder convert FILE... -o OUT.json|OUT.pftrace [OPTION...]\n"
	"\n"
	"Convert between Perfetto traces and Chrome's JSON trace format. Several files are\n"
	"merged onto one timeline. A FILE may be gzipped, or - for standard input.\n"
	"\n"
	"  -o, --output FILE  write the result here; - is standard output\n"
	"  --format FORMAT    json, or perfetto (also pftrace); the default is what the name\n"
	"                     after -o ends with, or else json\n"
	"  --counters-before  draw the counters of other writers over the interval before\n"
	"                     each sample, not the one after\n";

struct conversion {
	char **input_paths;
	size_t n_inputs;
	const char *output_path;
	enum output_format format;
	bool draws_counters_before;

	struct output *output;
	struct trace_sink *writer;
	bool has_output_failed; /* which is logged */
	struct merge merge;
};

static enum output_format
choose_format(const char *name, const char *path)
{
	static const enum output_format formats[] = { FORMAT_JSON, FORMAT_PERFETTO, FORMAT_NONE };
	const char *extension = strrchr(basename(path), '.');
	enum output_format implied = format_of_path(path, formats), chosen;

	if (extension && strcasecmp(extension, ".gz") == 0)
		usage_error("convert does not compress: write to -o -, and pipe that into gzip");
	if (extension && !name && !implied)
		usage_error("cannot tell the format of a %s file: name it OUT.json or OUT.pftrace, "
			    "or add --format",
			    extension);
	chosen = format_choose(name, path, formats);
	if (implied && chosen != implied)
		usage_error("--format contradicts the name %s: change one of them", path);
	return chosen;
}

static void
parse_arguments(struct conversion *conversion, int argc, char **argv)
{
	static const struct option options[] = {
		{ "counters-before", no_argument, NULL, OPTION_COUNTERS_BEFORE },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	const char *format = NULL;
	unsigned n_stdin = 0;
	int option;

	while ((option = options_next(argc, argv, "o:", options, help)) != -1) {
		if (option == 'o')
			conversion->output_path = optarg;
		else if (option == OPTION_FORMAT)
			format = optarg;
		else
			conversion->draws_counters_before = true;
	}
	conversion->format = choose_format(format, conversion->output_path ?: "-");
	conversion->input_paths = argv + optind;
	for (const char *path = options_operand(argc, argv, "FILE"); path;
	     path = options_operand(argc, argv, NULL)) {
		conversion->n_inputs++;
		n_stdin += strcmp(path, "-") == 0;
	}
	if (n_stdin > 1)
		usage_error("standard input can be read only once: give - once");
	if (!conversion->output_path)
		usage_error("the output is missing: add -o OUT.json or -o OUT.pftrace, or -o - for "
			    "standard output");
}

static const char *
name_of(const char *input_path)
{
	return strcmp(input_path, "-") == 0 ? "standard input" : input_path;
}

static void
show_note(void *path, const char *text)
{
	log_warning("%s: %s", name_of(path), text);
}

static void
show_writers_note(void *context, const char *text)
{
	const struct conversion *conversion = context;

	log_warning("%s: %s",
		    conversion->n_inputs == 1 ? name_of(conversion->input_paths[0])
					      : output_name(conversion->output),
		    text);
}

static int
write_output(void *context, const void *data, size_t size)
{
	struct conversion *conversion = context;
	int r = output_write(conversion->output, data, size);

	conversion->has_output_failed |= r < 0;
	return r;
}

static int
writing_failed(struct conversion *conversion, int error)
{
	if (error == -EMSGSIZE)
		log_error("an event takes over %d MiB, which is the limit for a Perfetto trace: "
			  "convert to JSON instead",
			  PERFETTO_MAX_PACKET_MIB);
	else if (!conversion->has_output_failed)
		log_error("cannot convert to %s: %s", output_name(conversion->output),
			  strerror(-error));
	return error;
}

static int
open_output(struct conversion *conversion)
{
	struct trace_output output = { write_output, conversion };
	struct trace_notes notes = { show_writers_note, conversion };
	bool is_binary = conversion->format == FORMAT_PERFETTO;
	int r = output_open(conversion->output_path, is_binary, &conversion->output);

	if (r < 0)
		return r;
	r = is_binary ? perfetto_writer_new(output, &conversion->writer)
		      : json_writer_new(output, notes, &conversion->writer);
	return r < 0 ? writing_failed(conversion, r) : 0;
}

static int
check_input(const struct conversion *conversion, const struct input *input)
{
	enum input_format format = input_format(input);

	if (input_is_at(input, conversion->output_path)) {
		log_error("%s is both the input and the output: choose another name with -o",
			  input_name(input));
		return -EINVAL;
	}
	if (format == INPUT_PERFETTO || format == INPUT_JSON)
		return 0;
	log_error("%s is %s; convert takes Perfetto and Chrome JSON traces", input_name(input),
		  format == INPUT_REPORT ? "a saved report, which holds no events"
		  : format == INPUT_BENCHMARKS
			  ? "the result of a benchmark, which holds no events"
			  : "text, but not a trace (judder report reads CSV logs)");
	return -EBADMSG;
}

/* JSON takes events as they come, so nothing needs the whole trace in memory. */
static bool
can_stream(const struct conversion *conversion, const struct input *input)
{
	return conversion->n_inputs == 1 && input_format(input) == INPUT_PERFETTO &&
	       conversion->format == FORMAT_JSON && !conversion->draws_counters_before;
}

static int
add_input(struct conversion *conversion, char *path)
{
	struct merge_source source = { .notes = { show_note, path } };
	CLEANUP(input_freep) struct input *input = NULL;
	int r = input_open(path, source.notes, &input);

	if (r == 0)
		r = check_input(conversion, input);
	if (r < 0)
		return r;
	if (can_stream(conversion, input)) {
		r = perfetto_read(input_stream(input), conversion->writer, source.notes);
		return r < 0 && !conversion->has_output_failed ? input_failed(input, r) : r;
	}
	r = input_read_timeline(input, NULL, &source.timeline);
	if (r == 0 && ARRAY_APPEND(&conversion->merge.sources, source) < 0) {
		timeline_free(source.timeline);
		return input_failed(input, -ENOMEM);
	}
	return r;
}

static int
draw_counters_before(struct merge *merge)
{
	bool has_redrawn = false;

	ARRAY_FOR_EACH (source, &merge->sources) {
		int count = timeline_is_judders(source->timeline)
				    ? 0
				    : counters_draw_before(source->timeline);

		if (count < 0)
			return count;
		if (count > 0)
			log_info("%s: counters redrawn over the interval before each sample: %d",
				 name_of(source->notes.context), count);
		has_redrawn |= count > 0;
	}
	if (!has_redrawn)
		log_warning(
			"--counters-before had nothing to do: judder's own counters, Perfetto's "
			"GPU "
			"counters and those redrawn earlier are in place, and there are no others");
	return 0;
}

static void
tell_shift(const char *name, int64_t ns, const char *reason)
{
	if (ns != 0)
		log_info("%s: times moved by %c%" PRIu64 ".%09" PRIu64 " s, %s", name,
			 ns < 0 ? '-' : '+', (uint64_t)llabs(ns) / NS_PER_S,
			 (uint64_t)llabs(ns) % NS_PER_S, reason);
}

static void
warn_if_apart(const struct merge *merge, const struct merge_source *source)
{
	int64_t least_ns = INT64_MAX;

	ARRAY_FOR_EACH (other, &merge->sources)
		if (other != source && other->timeline->events.count > 0)
			least_ns = MIN(least_ns, merge_distance_ns(source, other));
	if (source->timeline->events.count > 0 && least_ns > 0 && least_ns != INT64_MAX)
		log_warning("%s overlaps no other input in time: the nearest is %s away%s",
			    name_of(source->notes.context),
			    format_duration((uint64_t)least_ns).text,
			    source->timeline->clocks.count
				    ? ""
				    : ", and it has no clock snapshot to place it by");
}

static void
tell_about_merge(const struct merge *merge)
{
	ARRAY_FOR_EACH (source, &merge->sources)
		tell_shift(name_of(source->notes.context), source->shift_ns - merge->lift_ns,
			   source->placement == MERGE_BY_WALL_CLOCK
				   ? "by the wall clock, as it is of another boot or machine"
				   : "from the monotonic clock to the boot clock");
	tell_shift("all events", merge->lift_ns, "so that none is negative");
	ARRAY_FOR_EACH (source, &merge->sources)
		warn_if_apart(merge, source);
	if (merge->n_duplicates)
		log_info("events left out for being in another input too: %zu",
			 merge->n_duplicates);
}

/* Frame timelines are never read, so they are worked out afresh for what is written. */
static int
add_annotator(struct conversion *conversion)
{
	bool has_frames = false;

	ARRAY_FOR_EACH (source, &conversion->merge.sources)
		has_frames |= timeline_key(source->timeline, "surface_id") != 0;
	return has_frames && conversion->writer->frame
		       ? annotator_new(STEAL(conversion->writer), NULL, &conversion->writer)
		       : 0;
}

static int
write_merged(struct conversion *conversion)
{
	struct merge *merge = &conversion->merge;
	int r = conversion->draws_counters_before ? draw_counters_before(merge) : 0;

	if (r == 0)
		r = merge_run(merge);
	if (r == -ERANGE) {
		log_error("the events lie over 73 years apart, which no timeline holds: check the "
			  "clocks of the inputs");
		return r;
	}
	if (r == 0)
		r = add_annotator(conversion);
	if (r == 0) {
		tell_about_merge(merge);
		r = replay(merge, conversion->writer);
	}
	return r < 0 ? writing_failed(conversion, r) : 0;
}

static int
convert(struct conversion *conversion)
{
	int r = open_output(conversion);

	for (size_t i = 0; r == 0 && i < conversion->n_inputs; i++)
		r = add_input(conversion, conversion->input_paths[i]);
	if (r == 0 && conversion->merge.sources.count > 0)
		r = write_merged(conversion);
	if (r < 0)
		return r;
	r = conversion->writer->finish(conversion->writer);
	return r < 0 ? writing_failed(conversion, r) : output_commit(conversion->output);
}

static void
conversion_deinit(struct conversion *conversion)
{
	if (conversion->writer)
		conversion->writer->free(conversion->writer);
	merge_deinit(&conversion->merge);
	output_free(conversion->output);
}

int
command_convert(int argc, char **argv)
{
	CLEANUP(conversion_deinit) struct conversion conversion = { 0 };

	parse_arguments(&conversion, argc, argv);
	return convert(&conversion) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
