#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/telemetry_json.h"
#include "ipc/sockets.h"
#include "ipc/telemetry_text.h"

/* The first line with --start-at-zero. The time is on CLOCK_BOOTTIME. */
#define MARK "# judder read this at "

static const char help[] =
	"Usage: judder telemetry [-o FILE [--start-at-zero]] [--openmetrics | --json]\n"
	"\n"
	"Print the daemon's running totals of frames, GPUs and incidents, in Prometheus's text\n"
	"format.\n"
	"\n"
	"  -o, --output FILE  replace FILE in one step, as node_exporter needs\n"
	"  --start-at-zero    write a series that is new since FILE was written as 0, and\n"
	"                     its count the next time, so that Prometheus sees the increase\n"
	"  --openmetrics      print OpenMetrics, whose exemplars name the saved incidents\n"
	"  --json             print them as JSON\n";

struct wishes {
	const char *path;
	bool starts_at_zero, is_openmetrics, is_json;
};

static struct wishes
parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "openmetrics", no_argument, NULL, OPTION_OPENMETRICS },
		{ "output", required_argument, NULL, 'o' },
		{ "start-at-zero", no_argument, NULL, OPTION_START_AT_ZERO },
		{ 0 }
	};
	struct wishes wishes = { .path = "-" };
	int option;

	while ((option = options_next(argc, argv, "o:", options, help)) != -1) {
		wishes.path = option == 'o' ? optarg : wishes.path;
		wishes.is_json |= option == OPTION_JSON;
		wishes.is_openmetrics |= option == OPTION_OPENMETRICS;
		wishes.starts_at_zero |= option == OPTION_START_AT_ZERO;
	}
	options_end(argc, argv);
	if (wishes.is_json + wishes.is_openmetrics + wishes.starts_at_zero > 1)
		usage_error("give only one of --start-at-zero, --openmetrics and --json");
	if (wishes.starts_at_zero && strcmp(wishes.path, "-") == 0)
		usage_error("--start-at-zero needs -o FILE");
	return wishes;
}

/* Without a mark, Prometheus may have seen any series, and a 0 would make it count twice. */
static void
zero_what_the_file_lacks(const char *path, Control__Telemetry *telemetry)
{
	struct stat status;
	uint64_t read_ns;
	char line[64];

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    read_text_file(path, line, sizeof(line)) < 0 || strncmp(line, MARK, strlen(MARK)) != 0)
		return;
	read_ns = strtoull(line + strlen(MARK), NULL, 10);
	/* A time that has yet to come was in an earlier boot. */
	telemetry_zero_new_series(telemetry, read_ns <= telemetry->taken_ns ? read_ns : 0);
}

static int
write_telemetry(const struct wishes *wishes, const Control__Telemetry *telemetry)
{
	CLEANUP(output_freep) struct output *output = NULL;
	FILE *stream;
	int r;

	/* node_exporter runs as a user of its own. A file that exists keeps its mode. */
	umask(022);
	r = output_open(wishes->path, false, &output);
	if (r < 0)
		return r;
	stream = output_begin_text(output);
	if (!stream)
		return -ENOMEM;
	if (wishes->starts_at_zero)
		fprintf(stream, MARK "%" PRIu64 " ns after the boot.\n", telemetry->taken_ns);
	if (wishes->is_json)
		r = telemetry_write_json(stream, telemetry);
	else
		r = telemetry_write_text(stream, telemetry,
					 wishes->is_openmetrics ? TELEMETRY_OPENMETRICS
								: TELEMETRY_PROMETHEUS_TEXT);
	return output_end_text(output, stream, r);
}

int
command_telemetry(int argc, char **argv)
{
	const struct wishes wishes = parse_options(argc, argv);
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	autoclient struct client client = CLIENT_INIT;
	Control__GetTelemetry get = CONTROL__GET_TELEMETRY__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;

	request.command_case = CONTROL__REQUEST__COMMAND_TELEMETRY;
	request.telemetry = &get;
	if (client_connect(&client, runtime_dir()) < 0 ||
	    client_call(&client, &request, &reply) < 0)
		return EXIT_FAILURE;
	if (!reply->telemetry) {
		client_bad_reply(&client);
		return EXIT_FAILURE;
	}
	if (wishes.starts_at_zero)
		zero_what_the_file_lacks(wishes.path, reply->telemetry);
	return write_telemetry(&wishes, reply->telemetry) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
