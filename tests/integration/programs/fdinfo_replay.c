/*
 * fdinfo_replay STEP_MS {search|reread} ROOT...
 *
 * Makes one round over each tree, a step apart on a clock of its own, and prints every sample as a
 * line of tab-separated fields, with times in steps. Unlike judder gpu --replay, it shows gaps, the
 * bounds of intervals and the rounds between searches.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/sources/fdinfo_reader.h"

static uint64_t step_ns, round_ns;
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

	printf("%s\t%s\t%" PRIu64 "\t%s\t%d\t%s\t%s\t%s\t%.17g\t%.9g\t%.9g\n", client->driver,
	       client->pdev, client->id, kinds[sample->kind], sample->pid, sample->process,
	       sample->name, sample->unit, sample->value,
	       (double)sample->since_ns / (double)step_ns, (double)sample->at_ns / (double)step_ns);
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
	struct gpu_files files = { .root = "/nowhere", .now_ns = now_ns };
	struct fdinfo_reader reader;
	int r = 0;

	if (argc < 2)
		return 2;
	step_ns = strtoull(argv[1], NULL, 10) * NS_PER_MS;
	fdinfo_reader_init(&reader, &files, (struct gpu_output){ .sample = name_sample });
	for (int i = 2; i + 1 < argc && r == 0; i += 2) {
		round_ns += step_ns;
		files.root = argv[i + 1];
		if (strcmp(argv[i], "search") == 0)
			r = fdinfo_reader_search(&reader);
		else
			fdinfo_reader_reread(&reader);
	}
	fdinfo_reader_clear(&reader);
	return r != 0;
}
