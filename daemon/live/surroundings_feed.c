/* Keeps what the engines consult for a cause: the GPUs' latest counters, and judder's own work. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"
#include "daemon/sources/open_levels.h"

/* A long frame, the calm before it, and the wait until it has settled. */
#define KEEP_NS (15 * (int64_t)NS_PER_S)

struct surroundings_feed {
	struct source_host host; /* for the ends of the levels */
	struct daemon *daemon;
	struct open_levels levels;
};

/* False if causes have no use for it. */
static bool
add_sample(struct daemon *daemon, const struct source_sample *sample)
{
	struct surroundings *surroundings = daemon->live->surroundings;
	int64_t at_ns = (int64_t)timebase_from_monotonic(&daemon->timebase, sample->at_ns);
	char name[LIVE_NAME_BYTES], process[LIVE_NAME_BYTES];
	struct gpu_series *series;

	text_copy_utf8(name, sizeof(name), sample->name);
	text_copy_utf8(process, sizeof(process), sample->process);
	series = surroundings_series(surroundings, sample->pid, process, name);
	if (sample->kind == SOURCE_INTERVAL)
		surroundings_add_value(
			surroundings, series,
			(int64_t)timebase_from_monotonic(&daemon->timebase, sample->since_ns),
			sample->value);
	surroundings_add_value(surroundings, series, at_ns,
			       sample->kind == SOURCE_LEVEL ? sample->value : NAN);
	return series != NULL;
}

void
surroundings_feed_take(struct surroundings_feed *feed, const struct source_sample *sample)
{
	if (add_sample(feed->daemon, sample))
		open_levels_follow(&feed->levels, sample);
}

static void
on_level_end(struct source_host *host, const struct source_sample *gap)
{
	add_sample(CONTAINER_OF(host, struct surroundings_feed, host)->daemon, gap);
}

void
surroundings_feed_end_levels(struct surroundings_feed *feed)
{
	open_levels_end(&feed->levels, &feed->host, monotonic_ns());
}

void
live_note_work(struct daemon *daemon, const struct own_work *work)
{
	surroundings_add_work(daemon->live->surroundings, work->name, (int64_t)work->begin_ns,
			      (int64_t)work->end_ns ?: INT64_MAX);
}

int
surroundings_feed_start(struct daemon *daemon)
{
	struct live *live = daemon->live;

	live->surroundings = surroundings_new(KEEP_NS);
	live->feed = malloc(sizeof(*live->feed));
	if (live->feed)
		*live->feed =
			(struct surroundings_feed){ .host.sample = on_level_end, .daemon = daemon };
	return live->surroundings && live->feed ? 0 : -ENOMEM;
}

void
surroundings_feed_stop(struct live *live)
{
	if (live->feed)
		open_levels_clear(&live->feed->levels);
	free(live->feed);
	surroundings_free(live->surroundings);
}
