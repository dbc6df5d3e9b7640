/* A series of fdinfo files, and the samples that they become. */
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/sources/fdinfo_tracker.h"
#include "tests/fuzz/rig.h"

static uint64_t now_ns;

static void
check_sample(struct source_host *host, const struct source_sample *sample)
{
	REQUIRE(sample->name[0] && sample->at_ns <= now_ns && sample->value >= 0);
	if (sample->kind == SOURCE_INTERVAL)
		REQUIRE(sample->since_ns < sample->at_ns && sample->value <= 100);
}

static void
take_file(struct fdinfo_tracker *tracker, struct bytes file)
{
	autofree char *text = malloc(file.size ? file.size : 1);
	struct fdinfo_client *client;
	struct fdinfo info;
	int r;

	REQUIRE(text);
	r = fdinfo_parse(memcpy(text, file.data, file.size), file.size, &info);
	REQUIRE(r == 0 || r == -ENODATA || r == -EBADMSG);
	client = r == 0 ? fdinfo_tracker_get(tracker, &info.key) : NULL;
	if (!client)
		return;
	REQUIRE(info.n_engines <= FDINFO_MAX_ENGINES && info.n_regions <= FDINFO_MAX_REGIONS);
	client->reading = info;
	client->reading_ns = now_ns;
	client->in_round = FDINFO_READ;
	fdinfo_tracker_credit(tracker, client, 100, info.client_name, now_ns);
}

static void
follow(struct bytes rest, uint64_t step_ns)
{
	struct source_host host = { .sample = check_sample };
	struct fdinfo_tracker tracker = { .output = gpu_output_to_host(&host) };
	struct bytes file;

	for (now_ns = NS_PER_S; take_next_file(&rest, &file); now_ns += step_ns) {
		take_file(&tracker, file);
		FDINFO_FOR_EACH_CLIENT (client, &tracker) {
			fdinfo_tracker_report(&tracker, client, now_ns);
			client->in_round = FDINFO_UNREAD;
		}
	}
	fdinfo_tracker_clear(&tracker);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t steps_ns[] = { NS_PER_MS, 40 * NS_PER_MS, NS_PER_S };

	for (size_t i = 0; i < ARRAY_SIZE(steps_ns); i++)
		if (is_turn_of(i, ARRAY_SIZE(steps_ns), size))
			follow((struct bytes){ data, size }, steps_ns[i]);
	return 0;
}
