/* The condition that a counter is held past a limit. Times are CLOCK_MONOTONIC, without suspend. */
#include <event2/event.h>
#include <math.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/real.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/live/live_private.h"
#include "daemon/producers.h"
#include "daemon/sources/source.h"

/* For the sources together, and as many for the apps. The oldest gives way. */
#define EPISODES_MAX 128
#define EPISODES_PER_APP 32
/* Intervals that are closer than this adjoin. */
#define ROUNDING_NS NS_PER_MS

/* A time in which one counter has been past the limit without a break. */
struct episode {
	struct watch *watch;
	struct counter_origin origin;
	int32_t pid;
	char name[SHM_NAME_MAX + 1], app[PRODUCER_NAME_BYTES], unit[16];
	uint64_t since_ns, until_ns;
	double worst;
	bool is_level, is_reported;
	struct episode *next;
};

static void
end_episode(struct episode *episode)
{
	LL_DELETE(episode->watch->episodes, episode);
	free(episode);
}

static void
report_if_due(struct episode *episode)
{
	struct watch *watch = episode->watch;
	uint64_t held_ns = episode->until_ns - episode->since_ns;
	uint64_t at_ns = timebase_from_monotonic(&watch->daemon->timebase, episode->until_ns);
	bool has_unit = episode->unit[0] && strcmp(episode->unit, "bool") != 0;

	if (episode->is_reported || held_ns < watch->config.when.period_ns)
		return;
	episode->is_reported = true;
	watch_report(watch,
		     (struct sighting){ .since_ns = at_ns - MIN(held_ns, at_ns),
					.at_ns = at_ns,
					.severity = watch_severity(watch, episode->worst),
					.producer = episode->origin.producer,
					.pid = episode->pid,
					.app = episode->app },
		     "%s at %.10g%s%s%s%s", episode->name, real_round(episode->worst * 100) / 100,
		     has_unit ? " " : "", has_unit ? episode->unit : "", held_ns ? " for " : "",
		     held_ns ? format_duration(held_ns).text : "");
}

static bool
is_same_origin(struct counter_origin a, struct counter_origin b)
{
	return a.producer == b.producer && a.source == b.source;
}

/* A level holds with no further sample. */
static void
set_deadline(struct watch *watch)
{
	uint64_t due_ns = watch->knows_levels ? UINT64_MAX : 0;
	struct timeval wait;

	for (const struct episode *episode = watch->episodes; episode; episode = episode->next)
		if (episode->is_level && !episode->is_reported)
			due_ns = MIN(due_ns, episode->since_ns + watch->config.when.period_ns +
						     ROUNDING_NS);
	if (due_ns == UINT64_MAX)
		return;
	wait = timeval_from_ns(due_ns - MIN(due_ns, monotonic_ns()));
	event_add(watch->deadline, &wait);
}

static void
on_deadline(evutil_socket_t fd, short what, void *data)
{
	struct watch *watch = data;
	uint64_t now_ns = monotonic_ns();

	producers_collect(watch->daemon);
	if (!watch->knows_levels)
		app_counters_repeat_levels(watch, now_ns);
	watch->knows_levels = true;
	for (struct episode *episode = watch->episodes; episode; episode = episode->next) {
		if (!episode->is_level)
			continue;
		episode->until_ns = MAX(episode->until_ns, now_ns);
		report_if_due(episode);
	}
	/* libevent counts a wait from the start of the callback that set it, so this may be early.
	 */
	set_deadline(watch);
}

static struct episode *
begin_episode(struct watch *watch, struct counter_origin origin, const struct source_sample *sample)
{
	struct episode *episode, *oldest = NULL, *oldest_own = NULL;
	size_t count = 0, n_own = 0;

	LL_FOREACH (watch->episodes, episode) {
		if (!episode->origin.producer == !origin.producer) {
			oldest = episode;
			count++;
		}
		if (origin.producer && episode->origin.producer == origin.producer) {
			oldest_own = episode;
			n_own++;
		}
	}
	if (n_own >= EPISODES_PER_APP)
		end_episode(oldest_own);
	else if (count >= EPISODES_MAX)
		end_episode(oldest);
	episode = calloc(1, sizeof(*episode));
	if (!episode)
		return NULL;
	episode->watch = watch;
	episode->origin = origin;
	episode->is_level = sample->kind == SOURCE_LEVEL;
	episode->pid = sample->pid;
	episode->worst = sample->value;
	episode->since_ns = sample->kind == SOURCE_INTERVAL ? sample->since_ns : sample->at_ns;
	text_copy_utf8(episode->name, sizeof(episode->name), sample->name);
	text_copy_utf8(episode->app, sizeof(episode->app), sample->process);
	text_copy(episode->unit, sizeof(episode->unit), sample->unit ?: "");
	LL_PREPEND(watch->episodes, episode);
	if (episode->is_level && watch->config.when.period_ns)
		set_deadline(watch);
	return episode;
}

static void
take_sample(struct watch *watch, struct counter_origin origin, const struct source_sample *sample)
{
	const struct condition *when = &watch->config.when;
	bool is_met = sample->kind != SOURCE_GAP && isfinite(sample->value) &&
		      condition_is_met(when, sample->value);
	struct episode *episode = watch->episodes;

	while (episode && (!is_same_origin(episode->origin, origin) ||
			   episode->pid != sample->pid || strcmp(episode->name, sample->name) != 0))
		episode = episode->next;
	/* A level held until this sample, whatever its value. */
	if (episode && sample->kind != SOURCE_INTERVAL) {
		episode->until_ns = MAX(episode->until_ns, sample->at_ns);
		report_if_due(episode);
	}
	if (episode && (!is_met || (sample->kind == SOURCE_INTERVAL &&
				    sample->since_ns > episode->until_ns + ROUNDING_NS)))
		end_episode(STEAL(episode));
	if (!is_met || (!episode && !(episode = begin_episode(watch, origin, sample))))
		return;
	episode->until_ns = MAX(MAX(episode->until_ns, episode->since_ns), sample->at_ns);
	episode->worst = when->is_below ? MIN(episode->worst, sample->value)
					: MAX(episode->worst, sample->value);
	report_if_due(episode);
}

/* With or without its " (DEVICE)". */
static bool
names_counter(const char *pattern, const char *name)
{
	const char *device = strstr(name, " (");
	char bare[SHM_NAME_MAX + 1];

	if (text_matches(pattern, name))
		return true;
	if (!device)
		return false;
	text_copy(bare, MIN(sizeof(bare), (size_t)(device - name) + 1), name);
	return text_matches(pattern, bare);
}

void
counter_watch_take(struct watch *watch, struct counter_origin origin,
		   const struct source_sample *sample)
{
	if (watch->config.when.kind == CONDITION_COUNTER &&
	    names_counter(watch->config.when.pattern, sample->name) &&
	    watch_covers_app(watch, sample->process))
		take_sample(watch, origin, sample);
}

void
counter_watches_take(struct live *live, struct counter_origin origin,
		     const struct source_sample *sample)
{
	if (!live_watches(live, CONDITION_COUNTER))
		return;
	for (struct watch *watch = live->watches; watch; watch = watch->next)
		counter_watch_take(watch, origin, sample);
}

void
counter_watches_forget(struct live *live, struct counter_origin origin)
{
	struct episode *episode, *next;

	for (struct watch *watch = live->watches; watch; watch = watch->next)
		LL_FOREACH_SAFE (watch->episodes, episode, next)
			if (is_same_origin(episode->origin, origin))
				end_episode(episode);
}

int
counter_watch_init(struct watch *watch)
{
	watch->deadline = evtimer_new(watch->daemon->events, on_deadline, watch);
	if (!watch->deadline)
		return -ENOMEM;
	set_deadline(watch);
	return 0;
}

void
counter_watch_deinit(struct watch *watch)
{
	while (watch->episodes)
		end_episode(watch->episodes);
	if (watch->deadline)
		event_free(watch->deadline);
}
