#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "trace/json_writer.h"
#include "trace/perfetto_reader.h"

#define SUPPORTED "convert turns one Perfetto trace (.pftrace) into Chrome JSON (.json)"

static const char help[] =
	"Usage: judder convert FILE -o OUT.json\n"
	"\n"
	"Convert a Perfetto trace to Chrome's JSON trace format. FILE may be -, for\n"
	"standard input.\n"
	"\n"
	"  -o, --output FILE  write the JSON here; - is standard output\n";

struct conversion {
	const char *input_path, *output_path;
	const char *input_name; /* for messages */
	int input_fd;
	char head[16]; /* the input's first bytes, terminated */
	size_t head_size;
	struct output *output;
	bool has_logged_error;
};

static void
parse_arguments(struct conversion *conversion, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	const char *extension;

	while (options_next(argc, argv, "o:", options, help) != -1)
		conversion->output_path = optarg;
	conversion->input_path = options_operand(argc, argv, "FILE");
	if (options_operand(argc, argv, NULL))
		usage_error("several inputs cannot be merged: " SUPPORTED);
	if (!conversion->output_path)
		usage_error("the output is missing: add -o OUT.json, or -o - for standard output");
	extension = strrchr(basename(conversion->output_path), '.');
	if (extension && strcasecmp(extension, ".json") != 0)
		usage_error("cannot write a %s file: " SUPPORTED, extension);
}

static int
input_failed(struct conversion *conversion, int error)
{
	log_error("cannot read %s: %s", conversion->input_name, strerror(-error));
	conversion->has_logged_error = true;
	return error;
}

static int
open_input(struct conversion *conversion)
{
	bool is_stdin = strcmp(conversion->input_path, "-") == 0;

	conversion->input_name = is_stdin ? "standard input" : conversion->input_path;
	conversion->input_fd =
		is_stdin ? dup(STDIN_FILENO)
			 : open(conversion->input_path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return conversion->input_fd < 0 ? input_failed(conversion, -errno) : 0;
}

static bool
output_is_input(const struct conversion *conversion)
{
	const char *path = conversion->output_path;
	struct stat input, output;

	return fstat(conversion->input_fd, &input) == 0 && S_ISREG(input.st_mode) &&
	       (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &output) : stat(path, &output)) ==
		       0 &&
	       input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

static ssize_t
read_input(void *context, void *data, size_t size)
{
	struct conversion *conversion = context;
	ssize_t got = TEMP_FAILURE_RETRY(read(conversion->input_fd, data, size));
	size_t keep;

	if (got < 0)
		return input_failed(conversion, -errno);
	keep = MIN((size_t)got, sizeof(conversion->head) - 1 - conversion->head_size);
	memcpy(conversion->head + conversion->head_size, data, keep);
	conversion->head_size += keep;
	return got;
}

static int
write_output(void *context, const void *data, size_t size)
{
	struct conversion *conversion = context;
	int r = output_write(conversion->output, data, size);

	conversion->has_logged_error |= r < 0;
	return r;
}

static void
show_note(void *context, const char *text)
{
	log_warning("%s: %s", ((struct conversion *)context)->input_name, text);
}

static const char *
describe_other_format(const char *head)
{
	char first = head[strspn(head, "\xef\xbb\xbf \t\r\n")];

	if (strncmp(head, "\x1f\x8b", 2) == 0)
		return "is compressed: unpack it with gunzip first";
	if (first == '{' || first == '[')
		return "is JSON already: " SUPPORTED;
	return "is not a Perfetto trace, or ends within its first packet: " SUPPORTED;
}

static void
log_failure(const struct conversion *conversion, int error)
{
	const char *name = conversion->input_name;

	if (error == -ENODATA)
		log_error("%s is empty: " SUPPORTED, name);
	else if (error == -EBADMSG)
		log_error("%s %s", name, describe_other_format(conversion->head));
	else if (error == -E2BIG)
		log_error("%s has over %d MiB of tracks and names, which is the limit", name,
			  PERFETTO_READER_LIMIT_MIB);
	else
		log_error("cannot convert %s: %s", name, strerror(-error));
}

static int
convert(struct conversion *conversion)
{
	struct trace_notes notes = { show_note, conversion };
	struct trace_sink *sink;
	int r = json_writer_new((struct trace_output){ write_output, conversion }, notes, &sink);

	if (r == 0) {
		r = perfetto_read((struct trace_input){ read_input, conversion }, sink, notes);
		if (r == 0)
			r = sink->finish(sink);
		sink->free(sink);
	}
	if (r < 0 && !conversion->has_logged_error)
		log_failure(conversion, r);
	return r < 0 ? r : output_commit(conversion->output);
}

static void
conversion_deinit(struct conversion *conversion)
{
	closep(&conversion->input_fd);
	output_free(conversion->output);
}

int
command_convert(int argc, char **argv)
{
	CLEANUP(conversion_deinit) struct conversion conversion = { .input_fd = -1 };

	parse_arguments(&conversion, argc, argv);
	if (open_input(&conversion) < 0)
		return EXIT_FAILURE;
	/* JSON holds less than the trace does, so it must not take the trace's place. */
	if (output_is_input(&conversion)) {
		log_error("%s is both the input and the output: choose another name with -o",
			  conversion.input_name);
		return EXIT_FAILURE;
	}
	if (output_open(conversion.output_path, false, &conversion.output) < 0)
		return EXIT_FAILURE;
	return convert(&conversion) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
