/* The config's sections and keys. judder.conf(5) describes each. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config_loader.h"
#include "daemon/idle.h"
#include "daemon/sources/beat.h"
#include "daemon/sources/source.h"
#include "metrics/cause.h"

#define SNAPSHOT_EVERY_MIN_NS NS_PER_S
#define DURATION_MAX_NS (365 * NS_PER_DAY)
#define PER_DAY_MAX 100000

struct trigger_config
trigger_config_default(const char *name)
{
	struct trigger_config trigger = { .before_ns = 10 * NS_PER_S,
					  .after_ns = 2 * NS_PER_S,
					  .cooldown_ns = 300 * NS_PER_S,
					  .max_per_day = 24 };

	text_copy(trigger.name, sizeof(trigger.name), name);
	/* Only an administrator can send it, and would not hear that it was suppressed. */
	if (strcasecmp(name, TRIGGER_SIGNAL_NAME) == 0)
		trigger.cooldown_ns = 0;
	return trigger;
}

static const char *
set_continuous(struct loader *loader, const char *value)
{
	struct config *config = loader->config;

	text_copy(config->continuous, sizeof(config->continuous), value);
	if (strlen(value) >= sizeof(config->continuous))
		return "the list is at most 1023 bytes";
	/* Each would be taken for a name, and match nothing without a word. */
	if (strchr(value, '"') || strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0)
		return "expected surfaces' names between commas, without quotes, or * for all";
	return NULL;
}

static void
note_session_place(struct loader *loader)
{
	char **place = &loader->config->session_places[loader->session - loader->config->sessions];

	free(*place);
	if (asprintf(place, "%s:%u", loader->reader.file.path, loader->reader.file.line) < 0)
		*place = NULL;
}

static const char *
set_buffer(struct loader *loader, const char *value)
{
	uint64_t *bytes = &loader->session->buffer_bytes;

	note_session_place(loader);
	return config_size_problem(value, bytes) ?: session_buffer_problem(*bytes);
}

static const char *
set_categories(struct loader *loader, const char *value)
{
	text_copy(loader->session->categories, sizeof(loader->session->categories), value);
	return category_list_problem(value);
}

static const char *
set_sources(struct loader *loader, const char *value)
{
	int r = source_set_parse(value, &loader->session->sources, loader->problem,
				 sizeof(loader->problem));

	return r < 0 ? loader->problem : NULL;
}

static const char *
set_sample_period(struct loader *loader, const char *value)
{
	uint64_t *ns = &loader->session->sample_period_ns;

	/* Whoever names a rate expects it, unless told otherwise. */
	if (!loader->session->has_own_idle_period)
		loader->session->idle_period_ns = 0;
	return config_duration_problem(value, ns) ?: sample_period_problem(*ns);
}

static const char *
set_idle_period(struct loader *loader, const char *value)
{
	uint64_t *ns = &loader->session->idle_period_ns;
	const char *problem = config_duration_problem(value, ns);

	loader->session->has_own_idle_period = true;
	if (!problem && !beat_is_valid(*ns))
		return "an idle period is 1s to 1h, or 0 to sample at the same rate when idle";
	return problem;
}

struct session_config *
config_find_session(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->n_sessions; i++)
		if (strcasecmp(config->sessions[i].name, name) == 0)
			return &config->sessions[i];
	return NULL;
}

static const char *
open_daemon(struct loader *loader, const char *name)
{
	return *name ? "[daemon] takes no name" : NULL;
}

const char *
config_open_session(struct loader *loader, const char *name)
{
	const char *problem = session_name_problem(name);
	struct config *config = loader->config;

	if (problem)
		return *name ? problem : "it needs a name, as in [session default]";
	loader->session = config_find_session(config, name);
	if (loader->session)
		return NULL;
	if (config->n_sessions == SESSIONS_MAX) {
		snprintf(loader->problem, sizeof(loader->problem),
			 "there can be at most %d sessions", SESSIONS_MAX);
		return loader->problem;
	}
	loader->session = &config->sessions[config->n_sessions++];
	text_copy(loader->session->name, sizeof(loader->session->name), name);
	loader->session->buffer_bytes = SESSION_BUFFER_DEFAULT;
	loader->session->sample_period_ns = SAMPLE_PERIOD_DEFAULT_NS;
	loader->session->idle_period_ns = IDLE_PERIOD_DEFAULT_NS;
	return set_categories(loader, "*") ?: set_sources(loader, "all");
}

static const char *
open_session(struct loader *loader, const char *name)
{
	size_t count = loader->config->n_sessions;
	const char *problem = config_open_session(loader, name);

	if (loader->config->n_sessions > count)
		note_session_place(loader);
	return problem;
}

static const char *
set_disk_budget(struct loader *loader, const char *value)
{
	return config_size_problem(value, &loader->config->storage.disk_budget_bytes);
}

static const char *
set_min_free_space(struct loader *loader, const char *value)
{
	return config_size_problem(value, &loader->config->storage.min_free_bytes);
}

static const char *
set_daily_write_budget(struct loader *loader, const char *value)
{
	return config_size_problem(value, &loader->config->storage.daily_write_bytes);
}

/* A config may give any duration: one that is out of range counts as the nearest within it. */
static const char *
set_duration_within(struct loader *loader, const char *value, uint64_t least_ns, uint64_t *ns)
{
	const char *problem = config_duration_problem(value, ns);

	if (problem || *ns == 0 || (*ns >= least_ns && *ns <= DURATION_MAX_NS))
		return problem;
	*ns = *ns < least_ns ? least_ns : DURATION_MAX_NS;
	log_warning("%s:%u: %s is out of range, and counts as %s", loader->reader.file.path,
		    loader->reader.file.line, value, format_duration(*ns).text);
	return NULL;
}

static const char *
set_snapshot_every(struct loader *loader, const char *value)
{
	return set_duration_within(loader, value, SNAPSHOT_EVERY_MIN_NS,
				   &loader->session->snapshot_every_ns);
}

static void
note_trigger_place(struct loader *loader)
{
	struct config_place *place =
		&loader->trigger_places[loader->trigger - loader->config->triggers];

	text_copy(place->path, sizeof(place->path), loader->reader.file.path);
	place->line = loader->reader.file.line;
}

static const char *
set_trigger_session(struct loader *loader, const char *value)
{
	const char *problem = session_name_problem(value);

	if (problem)
		return problem;
	if (strcasecmp(loader->trigger->name, TRIGGER_SIGNAL_NAME) == 0)
		return "this trigger saves every session";
	text_copy(loader->trigger->session, sizeof(loader->trigger->session), value);
	note_trigger_place(loader);
	return NULL;
}

/* "never" lets a drop-in take back the condition of an earlier file. */
static const char *
set_when(struct loader *loader, const char *value)
{
	struct condition *when = &loader->trigger->when;

	if (strcasecmp(value, "never") == 0) {
		memset(when, 0, sizeof(*when));
		return NULL;
	}
	if (strcasecmp(loader->trigger->name, TRIGGER_SIGNAL_NAME) == 0 ||
	    strcmp(loader->trigger->name, TRIGGER_OTHERS_NAME) == 0)
		return "this trigger takes no condition; give the condition a trigger of its own";
	if (condition_parse(value, when, loader->problem, sizeof(loader->problem)) < 0)
		return loader->problem;
	return NULL;
}

static const char *
set_filter(char *filter, const char *value)
{
	if (strlen(value) > TRIGGER_FILTER_MAX)
		return "the list is at most 255 bytes";
	if (strchr(value, '"'))
		return "expected names or patterns between commas, without quotes";
	strncpy(filter, value, TRIGGER_FILTER_MAX);
	return NULL;
}

static const char *
set_app(struct loader *loader, const char *value)
{
	return set_filter(loader->trigger->apps, value);
}

static const char *
set_surface(struct loader *loader, const char *value)
{
	return set_filter(loader->trigger->surfaces, value);
}

static const char *
explain_causes(struct loader *loader, const char *pattern)
{
	char names[256] = "";

	for (enum cause cause = 0; cause < N_CAUSES; cause++)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			 cause ? ", " : "", cause_name(cause));
	snprintf(loader->problem, sizeof(loader->problem), "'%.64s' matches no cause; they are %s",
		 pattern, names);
	return loader->problem;
}

static const char *
set_causes(struct loader *loader, const char *value)
{
	struct trigger_config *trigger = loader->trigger;
	const char *problem = set_filter(trigger->causes, value), *item;
	char pattern[TRIGGER_FILTER_MAX + 1];
	size_t length;

	trigger->cause_set = 0;
	while (!problem && (item = text_list_next(&value, &length))) {
		uint32_t matched = 0;

		for (size_t i = 0; i < length; i++)
			pattern[i] = (char)tolower((unsigned char)item[i]);
		pattern[length] = '\0';
		for (enum cause cause = 0; cause < N_CAUSES; cause++)
			matched |= (uint32_t)text_matches(pattern, cause_name(cause)) << cause;
		trigger->cause_set |= matched;
		if (!matched)
			problem = explain_causes(loader, pattern);
	}
	return problem;
}

static const char *
set_before(struct loader *loader, const char *value)
{
	return set_duration_within(loader, value, 0, &loader->trigger->before_ns);
}

static const char *
set_after(struct loader *loader, const char *value)
{
	return set_duration_within(loader, value, 0, &loader->trigger->after_ns);
}

static const char *
set_cooldown(struct loader *loader, const char *value)
{
	return set_duration_within(loader, value, 0, &loader->trigger->cooldown_ns);
}

static const char *
set_max_per_day(struct loader *loader, const char *value)
{
	uint64_t count;

	if (parse_whole_number(value, 0, PER_DAY_MAX, &count) < 0)
		return "expected a whole number from 0 to 100000";
	loader->trigger->max_per_day = (uint32_t)count;
	return NULL;
}

static const char *
open_trigger(struct loader *loader, const char *name)
{
	struct config *config = loader->config;

	if (*name == '\0' || strlen(name) > TRIGGER_NAME_MAX)
		return "it needs a name of 1 to 63 bytes, as in [trigger stutter]";
	for (size_t i = 0; i < config->n_triggers; i++) {
		loader->trigger = &config->triggers[i];
		if (strcasecmp(loader->trigger->name, name) == 0)
			return NULL;
	}
	if (config->n_triggers == TRIGGERS_MAX)
		return "there can be at most 64 triggers";
	loader->trigger = &config->triggers[config->n_triggers++];
	*loader->trigger = trigger_config_default(name);
	note_trigger_place(loader);
	return NULL;
}

static const struct key daemon_keys[] = {
	{ .name = "continuous", .set = set_continuous },
	{ .name = "disk_budget", .set = set_disk_budget },
	{ .name = "min_free_space", .set = set_min_free_space },
	{ .name = "daily_write_budget", .set = set_daily_write_budget },
	{ 0 },
};

static const struct key session_keys[] = {
	{ .name = "buffer", .set = set_buffer },
	{ .name = "categories", .set = set_categories },
	{ .name = "sources", .set = set_sources },
	{ .name = "sample_period", .set = set_sample_period },
	{ .name = "idle_period", .set = set_idle_period },
	{ .name = "snapshot_every", .set = set_snapshot_every },
	{ 0 },
};

static const struct key trigger_keys[] = {
	{ .name = "session", .set = set_trigger_session },
	{ .name = "when", .set = set_when },
	{ .name = "app", .set = set_app },
	{ .name = "surface", .set = set_surface },
	{ .name = "causes", .set = set_causes },
	{ .name = "before", .set = set_before },
	{ .name = "after", .set = set_after },
	{ .name = "cooldown", .set = set_cooldown },
	{ .name = "max_per_day", .set = set_max_per_day },
	{ 0 },
};

const struct section config_sections[] = {
	{ .kind = "daemon", .open = open_daemon, .keys = daemon_keys },
	{ .kind = "session", .open = open_session, .keys = session_keys },
	{ .kind = "trigger", .open = open_trigger, .keys = trigger_keys },
	{ .kind = "telemetry", .open = telemetry_config_open, .keys = telemetry_config_keys },
	{ 0 },
};
