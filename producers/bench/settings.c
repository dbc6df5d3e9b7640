#include "producers/bench/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "producers/bench/method.h"

#define MAX_SAMPLES 10000
#define MAX_SIDE 32768
#define MAX_MSAA 64
#define MAX_TARGET_MS 60000

/* cli/bench.c has the real one, which must work where this program is not installed. */
static const char help[] =
	"This is started by 'judder bench', and 'judder help bench' describes it.\n";

enum {
	BENCH_DEVICE = 0x200,
	BENCH_FRAME_LAG,
	BENCH_GPU_MS,
	BENCH_JSON,
	BENCH_LIST,
	BENCH_LOOPS,
	BENCH_MATCH,
	BENCH_MAX_LOOPS,
	BENCH_MSAA,
	BENCH_NO_FORK,
	BENCH_NO_TIMING_THREAD,
	BENCH_PLATFORM,
	BENCH_SAMPLES,
	BENCH_SIZE,
	BENCH_TIMEOUT,
	BENCH_WRITE_PNG,
};

const char *
platform_name(enum platform platform)
{
	static const char *const names[] = { "any", "device", "surfaceless", "gbm" };

	return names[platform];
}

static enum platform
parse_platform(const char *text)
{
	for (enum platform platform = PLATFORM_DEVICE; platform <= PLATFORM_GBM; platform++)
		if (strcasecmp(text, platform_name(platform)) == 0)
			return platform;
	usage_error("--platform '%s': give device, surfaceless or gbm", text);
}

static uint64_t
parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t number;

	if (parse_whole_number(text, min, max, &number) < 0)
		usage_error("%s '%s': give a whole number from %" PRIu64 " to %" PRIu64, option,
			    text, min, max);
	return number;
}

static void
parse_dimensions(struct run_settings *run, const char *text)
{
	const char *at = text;
	uint64_t width, height;

	if (take_whole_number(&at, 1, MAX_SIDE, &width) < 0 || tolower((unsigned char)*at) != 'x' ||
	    parse_whole_number(at + 1, 1, MAX_SIDE, &height) < 0)
		usage_error("--size '%s': give a width and a height up to %d, such as 1920x1080",
			    text, MAX_SIDE);
	run->width = (int)width;
	run->height = (int)height;
}

static uint64_t
parse_target(const char *text)
{
	char *end;
	double ms = strtod(text, &end);

	if (*end || !(ms >= 0.001 && ms <= MAX_TARGET_MS))
		usage_error("--gpu-ms '%s': give milliseconds from 0.001 to %d, such as 5", text,
			    MAX_TARGET_MS);
	return (uint64_t)(ms * (double)NS_PER_MS);
}

static const char *
not_empty(const char *option, const char *text)
{
	if (!text[0])
		usage_error("%s needs a value", option);
	return text;
}

static void
apply_run_option(struct run_settings *run, int option, const char *value)
{
	if (option == BENCH_DEVICE)
		text_copy(run->device, sizeof(run->device), not_empty("--device", value));
	else if (option == BENCH_PLATFORM)
		run->platform = parse_platform(value);
	else if (option == BENCH_SIZE)
		parse_dimensions(run, value);
	else if (option == BENCH_MSAA)
		run->msaa = (int)parse_number("--msaa", value, 0, MAX_MSAA);
	else if (option == BENCH_GPU_MS)
		run->target_ns = parse_target(value);
	else if (option == BENCH_MAX_LOOPS)
		run->max_loops = parse_number("--max-loops", value, 1, METHOD_LAST_TRY);
	else if (option == BENCH_FRAME_LAG)
		run->lag = (unsigned)parse_number("--frame-lag", value, 1, MAX_LAG);
	else if (option == BENCH_NO_TIMING_THREAD)
		run->has_timing_thread = false;
}

static void
apply_option(struct settings *settings, int option, const char *value)
{
	settings->lists |= option == BENCH_LIST;
	settings->prints_json |= option == BENCH_JSON;
	settings->forks &= option != BENCH_NO_FORK;
	if (option == BENCH_LOOPS) {
		settings->runs_forever = strcasecmp(value, "forever") == 0;
		settings->loops = settings->runs_forever
					  ? 0
					  : parse_number("--loops", value, 1, METHOD_LAST_TRY);
	} else if (option == BENCH_SAMPLES) {
		settings->n_samples = (unsigned)parse_number("--samples", value, 1, MAX_SAMPLES);
	} else if (option == BENCH_TIMEOUT) {
		settings->timeout_ns = options_duration("--timeout", value);
	} else if (option == BENCH_WRITE_PNG) {
		settings->picture_directory = not_empty("--write-png", value);
	} else if (option != BENCH_MATCH) {
		apply_run_option(&settings->run, option, value);
	} else if (ARRAY_APPEND(&settings->matches, not_empty("--match", value)) < 0) {
		usage_error("--match is given too often");
	}
}

void
settings_parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, BENCH_DEVICE },
		{ "frame-lag", required_argument, NULL, BENCH_FRAME_LAG },
		{ "gpu-ms", required_argument, NULL, BENCH_GPU_MS },
		{ "json", no_argument, NULL, BENCH_JSON },
		{ "list", no_argument, NULL, BENCH_LIST },
		{ "loops", required_argument, NULL, BENCH_LOOPS },
		{ "match", required_argument, NULL, BENCH_MATCH },
		{ "max-loops", required_argument, NULL, BENCH_MAX_LOOPS },
		{ "msaa", required_argument, NULL, BENCH_MSAA },
		{ "no-fork", no_argument, NULL, BENCH_NO_FORK },
		{ "no-timing-thread", no_argument, NULL, BENCH_NO_TIMING_THREAD },
		{ "platform", required_argument, NULL, BENCH_PLATFORM },
		{ "samples", required_argument, NULL, BENCH_SAMPLES },
		{ "size", required_argument, NULL, BENCH_SIZE },
		{ "timeout", required_argument, NULL, BENCH_TIMEOUT },
		{ "write-png", required_argument, NULL, BENCH_WRITE_PNG },
		{ 0 },
	};
	int option;

	*settings = (struct settings){ .run = { .width = 1280,
						.height = 720,
						.lag = 5,
						.target_ns = 5 * NS_PER_MS,
						.max_loops = METHOD_MAX_LOOPS,
						.has_timing_thread = true },
				       .n_samples = 10,
				       .forks = true };
	options_set_command("bench");
	while ((option = options_next(argc, argv, "", options, help)) != -1)
		apply_option(settings, option, optarg ?: "");
	settings->operands = argv + optind;
	/* Calibration tries frames of up to twice the target. */
	if (!settings->timeout_ns)
		settings->timeout_ns = MAX(10 * NS_PER_S, 5 * settings->run.target_ns);
	if (settings->runs_forever && (settings->prints_json || settings->picture_directory))
		usage_error("--loops forever has no results: leave out --json and --write-png");
	if (settings->run.platform == PLATFORM_SURFACELESS && settings->run.device[0])
		usage_error("--platform surfaceless cannot choose a device: give device or gbm");
	if (settings->loops > settings->run.max_loops) {
		settings->loops = settings->run.max_loops;
		log_warning("--loops is cut to %" PRIu64 ", which is --max-loops", settings->loops);
	}
}
