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

static uint64_t
now_ns(void)
{
	return round_ns;
}

static void
print_sample(void *context, const struct fdinfo_key *client, const struct source_sample *sample)
{
	static const char *const kinds[] = {
		[SOURCE_LEVEL] = "level",
		[SOURCE_INTERVAL] = "interval",
		[SOURCE_GAP] = "gap",
	};

	printf("%s\t%s\t%" PRIu64 "\t%s\t%d\t%s\t%s\t%s\t%.17g\t%" PRIu64 "\t%" PRIu64 "\n",
	       client->driver, client->pdev, client->client_id, kinds[sample->kind], sample->pid,
	       sample->process, sample->name, sample->unit, sample->value,
	       sample->since_ns / NS_PER_S, sample->at_ns / NS_PER_S);
}

int
main(int argc, char **argv)
{
	struct fdinfo_reader reader = { .now_ns = now_ns, .tracker.output.sample = print_sample };
	int r = 0;

	for (int i = 1; i + 1 < argc && r == 0; i += 2) {
		round_ns += NS_PER_S;
		reader.root = argv[i + 1];
		if (strcmp(argv[i], "search") == 0)
			r = fdinfo_reader_search(&reader);
		else
			fdinfo_reader_reread(&reader);
	}
	fdinfo_tracker_clear(&reader.tracker);
	return r != 0;
}
