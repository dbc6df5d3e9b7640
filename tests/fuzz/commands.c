#include "tests/fuzz/commands.h"

#include <getopt.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "cli/commands.h"

#define MAX_WORDS 12

struct use {
	int (*command)(int argc, char **argv);
	const char *line; /* IN is the input, and OTHER a small trace */
	enum {
		IS_JSON = 1 << 0,
		IS_PRINTABLE = 1 << 1,
		IS_READABLE = 1 << 2, /* by judder report */
		HAS_RULES = 1 << 3,   /* which fail with no error if their metric is absent */
	} output;
};

static const struct use uses[] = {
	{ command_report, "report IN --json", IS_JSON | IS_READABLE },
	{ command_report, "report IN --spans", IS_PRINTABLE },
	{ command_report, "report IN --format=csv --continuous", 0 },
	{ command_report, "report IN --format=fuchsiaperf --from=20ms --to=90ms", IS_JSON },
	{ command_report, "report IN --frame=9 --surface=map", IS_PRINTABLE },
	{ command_report, "report IN --frame=9 --json", IS_JSON },
#ifdef WITH_HTML
	{ command_report, "report IN --format=html --spans", 0 },
#endif
	{ command_compare, "compare IN IN --json", IS_JSON },
	{ command_compare, "compare OTHER IN", IS_PRINTABLE },
	{ command_compare,
	  "compare IN IN --fail-on frame_time>+0% --fail-on fps<-5% --fail-on frames_dropped>+0",
	  IS_PRINTABLE | HAS_RULES },
#define N_CONVERSIONS 4
	{ command_convert, "convert IN -o - --format=json", IS_JSON | IS_READABLE },
	{ command_convert, "convert IN -o - --format=perfetto", IS_READABLE },
	{ command_convert, "convert IN IN -o - --counters-before", IS_JSON | IS_READABLE },
	{ command_convert, "convert OTHER IN -o - --format=perfetto", IS_READABLE },
};

static const struct use capture_uses[] = {
	{ command_gpu, "gpu --replay IN", IS_PRINTABLE },
	{ command_gpu, "gpu --replay IN --json", IS_JSON },
};

static const char other_trace[] =
	"{\"traceEvents\":["
	"{\"ph\":\"X\",\"ts\":1000,\"dur\":4000,\"cat\":\"gfx\",\"name\":\"RenderFrame\"},"
	"{\"ph\":\"X\",\"ts\":17000,\"dur\":6000,\"cat\":\"gfx\",\"name\":\"RenderFrame\"}],"
	"\"judder_clocks\":[{\"boottime_ns\":900,\"monotonic_ns\":400,\"realtime_ns\":7000}]}";

static int input_fd = -1, other_fd = -1;

static bool
has_printed(const char *text)
{
	size_t size;
	autofree char *output = captured_stdout(&size);

	return strstr(output, text);
}

/* Whether it gave its output. A failure must say why, and a success report no error. */
static bool
run(const struct use *use, char *input)
{
	struct fuzz_path other = fuzz_file_path(other_fd);
	bool has_errors;
	char line[128], *rest = line, *words[MAX_WORDS + 1] = { NULL };
	int count = 0, status;

	text_copy(line, sizeof(line), use->line);
	for (char *word; count < MAX_WORDS && (word = strsep(&rest, " ")); count++)
		words[count] = strcmp(word, "IN") == 0      ? input
			       : strcmp(word, "OTHER") == 0 ? other.text
							    : word;
	optind = 0;
	capture_stdout();
	fuzz_take_errors();
	status = use->command(count, words);
	REQUIRE(status == EXIT_SUCCESS || status == EXIT_FAILURE);
	has_errors = fuzz_take_errors() > 0;
	/* A run is never worse than itself. */
	if (use->output & HAS_RULES && !has_errors)
		REQUIRE(has_printed(status == EXIT_SUCCESS ? "PASS" : "could not be checked"));
	else
		REQUIRE((status == EXIT_FAILURE) == has_errors);
	return !has_errors;
}

static bool
is_json(const char *text, size_t size)
{
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
	bool is_valid = yajl_parse(parser, (const uint8_t *)text, size) == yajl_status_ok &&
			yajl_complete_parse(parser) == yajl_status_ok;

	yajl_free(parser);
	return is_valid;
}

static bool
is_printable(const char *text, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		length = utf8_sequence_length(text + at, size - at);
		if (length == 0 || ((uint8_t)text[at] < ' ' && text[at] != '\n'))
			return false;
	}
	return true;
}

static void
try_use(const struct use *use, char *input)
{
	autofree char *output = NULL;
	size_t size;

	if (!run(use, input))
		return;
	output = captured_stdout(&size);
	REQUIRE(!(use->output & IS_JSON) || is_json(output, size));
	REQUIRE(!(use->output & IS_PRINTABLE) || is_printable(output, size));
	if (use->output & IS_READABLE) {
		fuzz_file_set(&input_fd, output, size);
		REQUIRE(run(&(struct use){ command_report, "report IN", 0 }, input));
	}
}

static void
try_uses(size_t count, const uint8_t *data, size_t size)
{
	struct fuzz_path input;

	if (other_fd < 0)
		fuzz_file_set(&other_fd, other_trace, strlen(other_trace));
	for (size_t i = 0; i < count; i++) {
		if (!is_turn_of(i, count, size))
			continue;
		fuzz_file_set(&input_fd, data, size);
		input = fuzz_file_path(input_fd);
		try_use(&uses[i], input.text);
	}
}

void
fuzz_reports(const uint8_t *data, size_t size)
{
	try_uses(ARRAY_SIZE(uses) - N_CONVERSIONS, data, size);
}

void
fuzz_reports_and_conversions(const uint8_t *data, size_t size)
{
	try_uses(ARRAY_SIZE(uses), data, size);
}

void
fuzz_gpu_replay(char *directory, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(capture_uses); i++)
		if (is_turn_of(i, ARRAY_SIZE(capture_uses), size))
			try_use(&capture_uses[i], directory);
}
