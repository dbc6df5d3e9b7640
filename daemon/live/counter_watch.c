/* The condition that a counter is held past a limit. Times are CLOCK_MONOTONIC: no suspend counts.
 */
#include <event2/event.h>
#include <fnmatch.h>
#include <math.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/live/live_private.h"
#include "daemon/producers.h"
#include "daemon/sources/source.h"

/* For the sources together, and as many for the apps. The oldest gives way. */
#define EPISODES_MAX 128
/* Intervals that are closer than this adjoin. */
#define ROUNDING_NS NS_PER_MS

/* A time in which one counter has been past the limit without a break. */
struct episode {
	struct watch *watch;
	const struct producer *producer; /* NULL for a source's counter */
	int32_t pid;
	char name[SHM_NAME_MAX + 1], app[PRODUCER_NAME_BYTES], unit[16];
	uint64_t since_ns, until_ns;
	double worst;
	bool is_reported;
	struct event *deadline; /* a level's, which holds with no further sample */
	struct episode *next;
};

static void
end_episode(struct episode *episode)
{
	LL_DELETE(episode->watch->episodes, episode);
	if (episode->deadline)
		event_free(episode->deadline);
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
					.pid = episode->pid,
					.app = episode->app },
		     "%s at %.10g%s%s%s%s", episode->name, round(episode->worst * 100) / 100,
		     has_unit ? " " : "", has_unit ? episode->unit : "", held_ns ? " for " : "",
		     held_ns ? format_duration(held_ns).text : "");
}

/* The episode may not outlive the collection, so the watch's are looked at afresh. */
static void
on_deadline(evutil_socket_t fd, short what, void *data)
{
	struct watch *watch = data;
	uint64_t now_ns = monotonic_ns();

	producers_collect(watch->daemon);
	for (struct episode *episode = watch->episodes; episode; episode = episode->next) {
		if (!episode->deadline)
			continue;
		episode->until_ns = MAX(episode->until_ns, now_ns);
		report_if_due(episode);
	}
}

static void
set_deadline(struct episode *episode)
{
	struct watch *watch = episode->watch;
	uint64_t due_ns = episode->since_ns + watch->config.when.period_ns + ROUNDING_NS;
	struct timeval wait = timeval_from_ns(due_ns - MIN(due_ns, monotonic_ns()));

	episode->deadline = evtimer_new(watch->daemon->events, on_deadline, watch);
	if (episode->deadline)
		event_add(episode->deadline, &wait);
}

static struct episode *
begin_episode(struct watch *watch, const struct producer *producer,
	      const struct source_sample *sample)
{
	struct episode *episode, *oldest = NULL;
	size_t count = 0;

	LL_FOREACH (watch->episodes, episode) {
		if (!episode->producer == !producer) {
			oldest = episode;
			count++;
		}
	}
	if (count >= EPISODES_MAX)
		end_episode(oldest);
	episode = calloc(1, sizeof(*episode));
	if (!episode)
		return NULL;
	episode->watch = watch;
	episode->producer = producer;
	episode->pid = sample->pid;
	episode->worst = sample->value;
	episode->since_ns = sample->kind == SOURCE_INTERVAL ? sample->since_ns : sample->at_ns;
	text_copy(episode->name, sizeof(episode->name), sample->name);
	text_copy(episode->app, sizeof(episode->app), sample->process);
	text_copy(episode->unit, sizeof(episode->unit), sample->unit ?: "");
	text_make_utf8(episode->name, strlen(episode->name));
	text_make_utf8(episode->app, strlen(episode->app));
	LL_PREPEND(watch->episodes, episode);
	if (sample->kind == SOURCE_LEVEL && watch->config.when.period_ns)
		set_deadline(episode);
	return episode;
}

static void
take_sample(struct watch *watch, const struct producer *producer,
	    const struct source_sample *sample)
{
	const struct condition *when = &watch->config.when;
	bool is_met = sample->kind != SOURCE_GAP && isfinite(sample->value) &&
		      condition_is_met(when, sample->value);
	struct episode *episode = watch->episodes;

	while (episode && (episode->producer != producer || episode->pid != sample->pid ||
			   strcmp(episode->name, sample->name) != 0))
		episode = episode->next;
	/* A level held until this sample, whatever its value. */
	if (episode && sample->kind != SOURCE_INTERVAL) {
		episode->until_ns = MAX(episode->until_ns, sample->at_ns);
		report_if_due(episode);
	}
	if (episode && (!is_met || (sample->kind == SOURCE_INTERVAL &&
				    sample->since_ns > episode->until_ns + ROUNDING_NS)))
		end_episode(STEAL(episode));
	if (!is_met || (!episode && !(episode = begin_episode(watch, producer, sample))))
		return;
	episode->until_ns = MAX(MAX(episode->until_ns, episode->since_ns), sample->at_ns);
	episode->worst = when->is_below ? MIN(episode->worst, sample->value)
					: MAX(episode->worst, sample->value);
	report_if_due(episode);
}

static bool
matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

/* With or without its " (DEVICE)". */
static bool
names_counter(const char *pattern, const char *name)
{
	const char *device = strstr(name, " (");
	char bare[SHM_NAME_MAX + 1];

	if (matches(pattern, name))
		return true;
	if (!device)
		return false;
	text_copy(bare, MIN(sizeof(bare), (size_t)(device - name) + 1), name);
	return matches(pattern, bare);
}

static void
offer_sample(struct daemon *daemon, const struct producer *producer,
	     const struct source_sample *sample)
{
	for (struct watch *watch = daemon->live->watches; watch; watch = watch->next)
		if (watch->config.when.kind == CONDITION_COUNTER &&
		    names_counter(watch->config.when.pattern, sample->name) &&
		    watch_covers_app(watch, sample->process))
			take_sample(watch, producer, sample);
}

void
live_take_sample(struct daemon *daemon, const struct source_sample *sample)
{
	if (live_watches(daemon->live, CONDITION_COUNTER))
		offer_sample(daemon, NULL, sample);
}

void
counter_watch_take_record(struct producer *producer, const struct record *record)
{
	uint64_t slept_ns = producer->daemon->timebase.last.slept_ns, now_ns = monotonic_ns();
	uint64_t since_ns = MIN(record->ts_ns - MIN(slept_ns, record->ts_ns), now_ns);

	offer_sample(producer->daemon, producer,
		     &(struct source_sample){
			     .kind = record->type == RECORD_LEVEL ? SOURCE_LEVEL : SOURCE_INTERVAL,
			     .pid = producer->identity.pid,
			     .process = producer->identity.name,
			     .name = record->name,
			     .value = record->value,
			     .since_ns = since_ns,
			     .at_ns = since_ns + MIN(record->duration_ns, now_ns - since_ns) });
}

void
counter_watch_forget(struct watch *watch, const struct producer *producer)
{
	struct episode *episode, *next;

	LL_FOREACH_SAFE (watch->episodes, episode, next)
		if (episode->producer == producer)
			end_episode(episode);
}

void
counter_watch_deinit(struct watch *watch)
{
	while (watch->episodes)
		end_episode(watch->episodes);
}

void
live_forget_levels(struct daemon *daemon)
{
	for (struct watch *watch = daemon->live->watches; watch; watch = watch->next)
		counter_watch_forget(watch, NULL);
}
