/*
 * fdinfo_replay {search|reread} ROOT...
 *
 * Makes one round over each tree, at 1 s, 2 s, ... on a clock of its own, and prints every sample
 * as a line of tab-separated fields.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/sources/fdinfo_reader.h"

static uint64_t round_ns;
static const struct gpu_client *client;

static uint64_t
now_ns(void)
{
	return round_ns;
}

static void
print_sample(struct source_host *host, const struct source_sample *sample)
{
	static const char *const kinds[] = {
		[SOURCE_LEVEL] = "level",
		[SOURCE_INTERVAL] = "interval",
		[SOURCE_GAP] = "gap",
	};

	printf("%s\t%s\t%" PRIu64 "\t%s\t%d\t%s\t%s\t%s\t%.17g\t%" PRIu64 "\t%" PRIu64 "\n",
	       client->driver, client->pdev, client->id, kinds[sample->kind], sample->pid,
	       sample->process, sample->name, sample->unit, sample->value,
	       sample->since_ns / NS_PER_S, sample->at_ns / NS_PER_S);
}

static void
name_sample(void *context, const struct gpu_sample *sample)
{
	struct source_host host = { .sample = print_sample };
	struct gpu_output output = gpu_output_to_host(&host);

	client = sample->client;
	output.sample(output.context, sample);
}

int
main(int argc, char **argv)
{
	struct gpu_files files = { .now_ns = now_ns };
	struct fdinfo_reader reader = { .files = &files, .tracker.output.sample = name_sample };
	int r = 0;

	for (int i = 1; i + 1 < argc && r == 0; i += 2) {
		round_ns += NS_PER_S;
		files.root = argv[i + 1];
		if (strcmp(argv[i], "search") == 0)
			r = fdinfo_reader_search(&reader);
		else
			fdinfo_reader_reread(&reader);
	}
	fdinfo_tracker_clear(&reader.tracker);
	return r != 0;
}
