/* Which triggers there are, and the ways in which they fire. */
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "base/text.h"
#include "daemon/producer.h"
#include "daemon/producers.h"
#include "daemon/triggers/periodic.h"

/* These exist even if the config does not name them. */
static const char *const built_in_names[] = { TRIGGER_OTHERS_NAME, TRIGGER_SIGNAL_NAME };

struct trigger *
trigger_find(const struct triggers *triggers, const char *name)
{
	struct trigger *trigger;

	DL_FOREACH (triggers->list, trigger)
		if (strcasecmp(trigger->config.name, name) == 0)
			break;
	return trigger;
}

/* An incident has the config's spelling of its trigger, or else the caller's own name. */
static int
fire_by_name(struct trigger *trigger, const char *name, struct sighting sighting,
	     struct problem *why)
{
	sighting.since_ns = sighting.at_ns;
	sighting.severity = 1;
	sighting.detail = "asked for by name";
	sighting.surface = "";
	if (strcmp(trigger->config.name, TRIGGER_OTHERS_NAME) != 0)
		name = trigger->config.name;
	return burst_fire(trigger, *name ? name : "(unnamed)", &sighting, why);
}

int
triggers_fire(struct daemon *daemon, const char *name, const char *app, int32_t pid,
	      enum firing_result *result, struct problem *why)
{
	struct triggers *triggers = daemon->triggers;
	int r;

	if (!triggers)
		return problem_set(why, -ENOENT,
				   "this judderd has no state directory, and so no triggers");
	if (*name == '\0')
		return problem_set(why, -EINVAL, "a trigger needs a name");
	/* What the apps wrote until now is part of the evidence. */
	producers_collect(daemon);
	r = fire_by_name(
		trigger_find(triggers, name) ?: trigger_find(triggers, TRIGGER_OTHERS_NAME), name,
		(struct sighting){ .at_ns = boottime_ns(), .pid = pid, .app = app ?: "" }, why);
	if (r >= 0)
		*result = (enum firing_result)r;
	return MIN(r, 0);
}

void
triggers_note_record(struct producer *producer, const struct record *record)
{
	struct triggers *triggers = producer->daemon->triggers;
	const char *app = producer->identity.name;
	struct trigger *trigger;

	if (record->type != RECORD_INSTANT || !triggers ||
	    strcmp(record->category, CATEGORY_TRIGGER) != 0)
		return;
	/* The library does not announce a call that closely follows this one. */
	producers_expect_more(producer->daemon);
	trigger = trigger_find(triggers, record->name);
	/* Anybody may produce, but not everybody may send the daemon a signal. */
	if (!trigger || strcasecmp(record->name, TRIGGER_SIGNAL_NAME) == 0)
		trigger = trigger_find(triggers, TRIGGER_OTHERS_NAME);
	if (!*trigger->config.apps || text_list_matches(trigger->config.apps, app))
		fire_by_name(trigger, record->name,
			     (struct sighting){ .at_ns = record->ts_ns,
						.pid = producer->identity.pid,
						.app = app,
						.producer = producer },
			     NULL);
}

static void
on_user_signal(evutil_socket_t number, short what, void *data)
{
	struct triggers *triggers = data;
	enum firing_result result = FIRING_SUPPRESSED;
	struct problem why;

	triggers_fire(triggers->daemon, TRIGGER_SIGNAL_NAME, "", 0, &result, &why);
	/* Its sender gets no other answer. */
	if (result == FIRING_SUPPRESSED && log_limit_allows(&triggers->log_limit))
		log_warning("no snapshot for " TRIGGER_SIGNAL_NAME ": %s", why.text);
}

static void
on_sighting(void *trigger, const struct sighting *sighting)
{
	burst_fire(trigger, NULL, sighting, NULL);
}

static void
stop_watching(struct trigger *trigger)
{
	if (trigger->watch)
		watch_free(STEAL(trigger->watch));
}

static void
trigger_free(struct trigger *trigger)
{
	stop_watching(trigger);
	burst_forget_trigger(trigger);
	DL_DELETE(trigger->triggers->list, trigger);
	free(trigger);
}

static bool
watch_the_same(const struct trigger_config *a, const struct trigger_config *b)
{
	return strcmp(a->when.text, b->when.text) == 0 && strcmp(a->session, b->session) == 0 &&
	       strcmp(a->apps, b->apps) == 0 && strcmp(a->surfaces, b->surfaces) == 0 &&
	       a->cause_set == b->cause_set;
}

static int
adopt(struct triggers *triggers, const struct trigger_config *config)
{
	struct trigger *trigger = trigger_find(triggers, config->name);

	if (trigger)
		DL_DELETE(triggers->list, trigger);
	else if (!(trigger = calloc(1, sizeof(*trigger))))
		return -ENOMEM;
	DL_APPEND(triggers->list, trigger);
	if (!watch_the_same(&trigger->config, config))
		stop_watching(trigger);
	trigger->triggers = triggers;
	trigger->config = *config;
	if (trigger->watch || config->when.kind == CONDITION_NONE)
		return 0;
	return watch_new(triggers->daemon, config, on_sighting, trigger, &trigger->watch);
}

static bool
is_configured(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->n_triggers; i++)
		if (strcasecmp(config->triggers[i].name, name) == 0)
			return true;
	return false;
}

static bool
is_built_in(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(built_in_names); i++)
		if (strcasecmp(built_in_names[i], name) == 0)
			return true;
	return false;
}

int
triggers_configure(struct daemon *daemon)
{
	const struct config *config = daemon->config;
	struct triggers *triggers = daemon->triggers;
	struct trigger *trigger, *next;
	int r = 0;

	if (!triggers || triggers->is_stopping)
		return 0;
	DL_FOREACH_SAFE (triggers->list, trigger, next)
		if (!is_configured(config, trigger->config.name) &&
		    !is_built_in(trigger->config.name))
			trigger_free(trigger);
	for (size_t i = 0; r == 0 && i < config->n_triggers; i++)
		r = adopt(triggers, &config->triggers[i]);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(built_in_names); i++) {
		struct trigger_config built_in = trigger_config_default(built_in_names[i]);

		if (!is_configured(config, built_in.name))
			r = adopt(triggers, &built_in);
	}
	return r < 0 ? r : periodics_configure(triggers, config);
}

int
triggers_start(struct daemon *daemon)
{
	struct triggers *triggers;
	int r;

	if (!daemon->state_dir)
		return 0;
	triggers = daemon->triggers = calloc(1, sizeof(*triggers));
	if (!triggers)
		return -ENOMEM;
	triggers->daemon = daemon;
	triggers->queue = snapshot_queue_new(daemon);
	triggers->misses = miss_log_new(daemon);
	triggers->user_signal = evsignal_new(daemon->events, SIGUSR1, on_user_signal, triggers);
	r = triggers->queue && triggers->misses && triggers->user_signal &&
			    event_add(triggers->user_signal, NULL) == 0
		    ? triggers_configure(daemon)
		    : -ENOMEM;
	if (r == 0)
		saved_state_load(triggers);
	else
		triggers->is_stopping = true;
	return r;
}

void
triggers_session_ends(struct session *session)
{
	struct triggers *triggers = session->daemon->triggers;

	if (triggers)
		snapshot_queue_flush(triggers->queue, session);
}

void
triggers_stop(struct daemon *daemon)
{
	struct triggers *triggers = daemon->triggers;
	struct trigger *trigger, *next;

	if (!triggers)
		return;
	if (!triggers->is_stopping)
		producers_collect(daemon);
	triggers->is_stopping = true;
	periodics_configure(triggers, NULL);
	snapshot_queue_free(triggers->queue);
	saved_state_update(triggers);
	DL_FOREACH_SAFE (triggers->list, trigger, next)
		trigger_free(trigger);
	miss_log_free(triggers->misses);
	if (triggers->user_signal)
		event_free(triggers->user_signal);
	free(STEAL(daemon->triggers));
}
