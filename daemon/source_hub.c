#include "daemon/source_hub.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/helper/helped_source.h"
#include "daemon/idle.h"
#include "daemon/live/live.h"
#include "daemon/own_work.h"
#include "daemon/resampler.h"

/* Well within the second for which a GPU counts as in use after it has worked. */
#define BUSY_NEWS_PERIOD_NS (250 * NS_PER_MS)
/* A GPU at rest reads a percent or two now and then. */
#define BUSY_PERCENT 5

/* One session's use of one source. */
struct subscription {
	struct resampler resampler; /* has the session's period */
	struct hosted_source *source;
	struct feed *feed;
	uint64_t joined_ns; /* 0 if the source was started for it */
};

struct hosted_source {
	struct source_host host;
	struct daemon *daemon;
	const struct source_type *type;
	void *state;
	bool is_running, has_said_unavailable;
	struct source_status status;
	uint32_t sessions;
	struct subscription subscriptions[SESSIONS_MAX];
};

struct source_hub {
	uint64_t busy_news_due_ns;
	size_t count;
	struct hosted_source sources[];
};

struct clean_text {
	char text[SHM_NAME_MAX + 1];
};

static struct clean_text
clean(const char *text)
{
	struct clean_text copy;

	text_copy_utf8(copy.text, sizeof(copy.text), text);
	return copy;
}

static bool
shows_gpu_work(const struct record *record)
{
	/* A display's scanout keeps the memory busy. */
	return record->type == RECORD_LANE_SPAN ||
	       (record->value >= BUSY_PERCENT && record->unit && strcmp(record->unit, "%") == 0 &&
		!strstr(record->name, "memory busy"));
}

static void
write_to_session(struct subscription *subscription, const struct record *record)
{
	struct hosted_source *source = subscription->source;
	struct session *session = source->daemon->sessions[subscription - source->subscriptions];

	session->n_gpu_work_records += shows_gpu_work(record);
	feed_write(subscription->feed, NULL, record, 0);
	feed_commit(subscription->feed);
	sessions_written(source->daemon, UINT32_C(1) << (subscription - source->subscriptions));
}

static void
write_to_sessions(struct hosted_source *source, const struct record *record)
{
	FOR_EACH_SLOT (slot, source->sessions)
		write_to_session(&source->subscriptions[slot], record);
}

static void
on_vsync(struct source_host *host, const struct source_vsync *vsync)
{
	struct hosted_source *source = CONTAINER_OF(host, struct hosted_source, host);
	struct clean_text output = clean(vsync->output);
	const struct trace_arg args[] = { TRACE_STRING("output", output.text),
					  TRACE_UINT("sequence", vsync->sequence),
					  TRACE_UINT("refresh_ns", vsync->refresh_ns),
					  TRACE_BOOL("variable_refresh", vsync->is_variable) };

	idle_note_activity(source->daemon, vsync->at_ns);
	live_take_vsync(source->daemon, vsync);
	write_to_sessions(source,
			  &(struct record){ .type = RECORD_LANE_INSTANT,
					    .ts_ns = timebase_from_monotonic(
						    &source->daemon->timebase, vsync->at_ns),
					    .category = CATEGORY_VBLANK,
					    .name = "vsync",
					    .lane = output.text,
					    .args = args,
					    .n_args = ARRAY_SIZE(args) });
}

static void
write_sample(struct resampler *resampler, const struct source_sample *sample)
{
	struct subscription *subscription = CONTAINER_OF(resampler, struct subscription, resampler);
	const struct timebase *timebase = &subscription->source->daemon->timebase;
	struct clean_text name = clean(sample->name), process = clean(sample->process);
	struct record record = { .type = RECORD_LEVEL,
				 .ts_ns = timebase_from_monotonic(timebase, sample->at_ns),
				 .value = sample->kind == SOURCE_GAP ? NAN : sample->value,
				 .category = "gpu",
				 .name = name.text,
				 .unit = sample->unit,
				 .subject_pid = sample->pid,
				 .subject_name = process.text };

	if (sample->kind == SOURCE_INTERVAL) {
		record.type = RECORD_INTERVAL;
		record.duration_ns =
			record.ts_ns - timebase_from_monotonic(timebase, sample->since_ns);
		record.ts_ns -= record.duration_ns;
	}
	write_to_session(subscription, &record);
}

/* A source that sees a GPU work gives a sample, so this needs no timer. */
static void
share_busy_news(struct source_hub *hub, uint64_t at_ns)
{
	if (at_ns < hub->busy_news_due_ns)
		return;
	hub->busy_news_due_ns = at_ns + BUSY_NEWS_PERIOD_NS;
	for (struct hosted_source *source = hub->sources; source < hub->sources + hub->count;
	     source++) {
		if (source->is_running && source->type->share_busy_news)
			source->type->share_busy_news(source->state);
	}
}

static void
on_sample(struct source_host *host, const struct source_sample *sample)
{
	struct hosted_source *source = CONTAINER_OF(host, struct hosted_source, host);

	if (!source->type->share_busy_news)
		share_busy_news(source->daemon->sources, sample->at_ns);
	/* A client's work counts even if its GPU is unknown. */
	if (sample->pid && sample->kind == SOURCE_INTERVAL && sample->value > 0)
		idle_note_activity(source->daemon, sample->at_ns);
	idle_look_at_gpus(source->daemon);
	live_take_sample(source->daemon, host, sample);
	FOR_EACH_SLOT (slot, source->sessions) {
		struct resampler *resampler = &source->subscriptions[slot].resampler;
		struct source_sample own = *sample;

		/* Another session's long period would stretch this one's trace back that far. */
		own.since_ns = MAX(own.since_ns, source->subscriptions[slot].joined_ns);
		if (own.kind == SOURCE_INTERVAL && own.at_ns <= own.since_ns)
			continue;
		if (resampler->period_ns > host->period_ns)
			resampler_add(resampler, &own);
		else
			write_sample(resampler, &own);
	}
}

static void
on_span(struct source_host *host, const struct source_span *span)
{
	struct hosted_source *source = CONTAINER_OF(host, struct hosted_source, host);
	const struct timebase *timebase = &source->daemon->timebase;
	struct clean_text name = clean(span->name), lane = clean(span->lane);
	struct clean_text process = clean(span->process), strings[SOURCE_SPAN_ARGS_MAX];
	uint64_t start_ns = timebase_from_monotonic(timebase, span->start_ns);
	uint64_t end_ns = span->is_instant ? 0 : timebase_from_monotonic(timebase, span->end_ns);
	struct trace_arg args[SOURCE_SPAN_ARGS_MAX];

	if (strcmp(span->category, CATEGORY_JUDDER_WORK) == 0) {
		snprintf(name.text, sizeof(name.text), "reading %s", source->type->name);
		own_work_note(source->daemon, name.text, start_ns, end_ns);
		return;
	}
	if (!span->is_instant)
		idle_note_activity(source->daemon, span->end_ns);
	for (size_t i = 0; i < span->n_args; i++) {
		args[i] = span->args[i];
		if (args[i].type == TRACE_ARG_STRING) {
			strings[i] = clean(args[i].string_value);
			args[i].string_value = strings[i].text;
		}
	}
	write_to_sessions(source, &(struct record){ .type = span->is_instant ? RECORD_LANE_INSTANT
									     : RECORD_LANE_SPAN,
						    .ts_ns = start_ns,
						    .duration_ns = MAX(end_ns, start_ns) - start_ns,
						    .category = span->category,
						    .name = name.text,
						    .lane = lane.text,
						    .subject_pid = span->pid,
						    .subject_name = process.text,
						    .args = args,
						    .n_args = span->n_args });
}

int
source_hub_start(struct daemon *daemon)
{
	struct source_hub *hub;
	size_t count = 0;

	while (source_types[count])
		count++;
	hub = daemon->sources = calloc(1, sizeof(*hub) + count * sizeof(hub->sources[0]));
	if (!hub)
		return -ENOMEM;
	for (; hub->count < count; hub->count++)
		hub->sources[hub->count] = (struct hosted_source){
			.host = { .events = daemon->events,
				  .vsync = on_vsync,
				  .sample = on_sample,
				  .span = on_span },
			.daemon = daemon,
			.type = helped_source_for(source_types[hub->count]),
			.status.detail = "no session has used it",
		};
	return 0;
}

void
source_hub_stop(struct daemon *daemon)
{
	free(STEAL(daemon->sources));
}

static void
start_source(struct hosted_source *source)
{
	int r = source->type->start(&source->host, &source->state);

	source->is_running = r == 0;
	if (source->is_running) {
		source->type->status(source->state, &source->status);
	} else {
		source->status.available = false;
		snprintf(source->status.detail, sizeof(source->status.detail),
			 "it cannot start: %s", strerror(-r));
	}
	if (!source->status.available && !source->status.is_logged &&
	    !source->has_said_unavailable) {
		log_info("recording without %s for now: %s", source->type->name,
			 source->status.detail);
		source->has_said_unavailable = true;
	}
}

/* After a change of its sessions. A new one gets its first readings without waiting a period. */
static void
adopt_shortest_period(struct hosted_source *source)
{
	source->host.period_ns = UINT64_MAX;
	FOR_EACH_SLOT (slot, source->sessions)
		source->host.period_ns = MIN(source->host.period_ns,
					     source->subscriptions[slot].resampler.period_ns);
	FOR_EACH_SLOT (slot, source->sessions) {
		if (source->subscriptions[slot].resampler.period_ns == source->host.period_ns)
			resampler_drain(&source->subscriptions[slot].resampler);
	}
	if (source->is_running && source->sessions)
		source->type->wake(source->state);
}

static void
collect(struct hosted_source *source)
{
	if (source->is_running)
		source->type->collect(source->state);
}

static void
subscribe(struct daemon *daemon, struct session *session, uint32_t sources)
{
	FOR_EACH_SLOT (index, sources) {
		struct hosted_source *source = &daemon->sources->sources[index];
		struct producer_identity identity = { .uid = geteuid() };

		text_copy(identity.name, sizeof(identity.name), source->type->name);
		collect(source);
		source->subscriptions[session->slot] = (struct subscription){
			.resampler = { .period_ns = session->config.sample_period_ns,
				       .put = write_sample },
			.source = source,
			.joined_ns = source->is_running ? monotonic_ns() : 0,
			.feed = session_add_feed(session, &identity),
		};
		if (!source->subscriptions[session->slot].feed)
			continue;
		source->sessions |= UINT32_C(1) << session->slot;
		adopt_shortest_period(source);
		if (!source->is_running)
			start_source(source);
	}
}

static void
unsubscribe(struct daemon *daemon, struct session *session, uint32_t sources)
{
	FOR_EACH_SLOT (index, sources) {
		struct hosted_source *source = &daemon->sources->sources[index];

		collect(source);
		resampler_drain(&source->subscriptions[session->slot].resampler);
		source->sessions &= ~(UINT32_C(1) << session->slot);
		adopt_shortest_period(source);
		if (source->sessions || !source->is_running)
			continue;
		source->type->status(source->state, &source->status);
		source->type->stop(source->state);
		source->is_running = false;
		live_forget_source(daemon, &source->host);
	}
}

void
source_hub_add_session(struct daemon *daemon, struct session *session)
{
	subscribe(daemon, session, session->config.sources);
}

void
source_hub_remove_session(struct daemon *daemon, struct session *session)
{
	unsubscribe(daemon, session, session->config.sources);
}

void
source_hub_change_session(struct daemon *daemon, struct session *session, uint32_t old_sources)
{
	unsubscribe(daemon, session, old_sources & ~session->config.sources);
	FOR_EACH_SLOT (index, old_sources) {
		struct hosted_source *source = &daemon->sources->sources[index];
		struct subscription *subscription = &source->subscriptions[session->slot];

		if (session->config.sources >> index & 1) {
			collect(source);
			resampler_drain(&subscription->resampler);
			subscription->resampler.period_ns = session->config.sample_period_ns;
			adopt_shortest_period(source);
		} else if (subscription->feed) {
			session_feed_departs(session, STEAL(subscription->feed));
		}
	}
	subscribe(daemon, session, session->config.sources & ~old_sources);
}

void
source_hub_prepare_snapshot(struct daemon *daemon, struct session *session)
{
	FOR_EACH_SLOT (index, session->config.sources) {
		struct hosted_source *source = &daemon->sources->sources[index];

		collect(source);
		resampler_flush(&source->subscriptions[session->slot].resampler);
	}
}

void
source_hub_follow_beat(struct daemon *daemon)
{
	for (size_t i = 0; i < daemon->sources->count; i++) {
		struct hosted_source *source = &daemon->sources->sources[i];

		source->host.beat_ns = daemon->beat_ns;
		if (source->is_running)
			source->type->wake(source->state);
	}
}

bool
source_hub_note_rendering(struct daemon *daemon, uint64_t at_ns)
{
	bool is_used = false;

	idle_note_activity(daemon, at_ns);
	for (size_t i = 0; i < daemon->sources->count; i++) {
		struct hosted_source *source = &daemon->sources->sources[i];
		struct source_status status;

		if (!source->type->follows_rendering || !source_hub_status(daemon, i, &status) ||
		    !status.available)
			continue;
		source->host.rendered_ns = at_ns;
		source->type->wake(source->state);
		is_used = true;
	}
	return is_used;
}

bool
source_hub_status(struct daemon *daemon, size_t index, struct source_status *out)
{
	struct hosted_source *source = &daemon->sources->sources[index];

	if (source->is_running)
		source->type->status(source->state, &source->status);
	*out = source->status;
	return source->is_running;
}
