#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/config_loader.h"
#include "ipc/sockets.h"

static const struct storage_config storage_defaults = { .disk_budget_bytes = 200 * MIB,
							.min_free_bytes = 100 * MIB,
							.daily_write_bytes = 100 * MIB };

/* Warnings only, as one file may set a filter and a later one take the condition back. */
static void
check_filters(struct trigger_config *trigger, const struct config_place *place)
{
	if (trigger->surfaces[0] && !condition_is_about_frames(&trigger->when))
		log_warning("%s:%u: trigger '%s' is not about frames, so its surface has no effect",
			    place->path, place->line, trigger->name);
	if (trigger->cause_set && !condition_can_have_causes(&trigger->when)) {
		log_warning("%s:%u: trigger '%s' is not about missed frames, so its causes have no "
			    "effect",
			    place->path, place->line, trigger->name);
		trigger->cause_set = 0;
	}
	if (trigger->apps[0] && strcmp(trigger->when.pattern, CONDITION_THROTTLED_COUNTER) == 0)
		log_warning("%s:%u: trigger '%s' never sees throttling, which is no app's; remove "
			    "its app",
			    place->path, place->line, trigger->name);
}

/* A trigger that names no session has "default", or else the first. */
static void
bind_trigger(struct loader *loader, struct trigger_config *trigger,
	     const struct config_place *place)
{
	struct config *config = loader->config;
	const struct session_config *session =
		trigger->session[0]
			? config_find_session(config, trigger->session)
			: config_find_session(config, SESSION_DEFAULT_NAME) ?: config->sessions;

	if (strcasecmp(trigger->name, TRIGGER_SIGNAL_NAME) == 0)
		return;
	if (!session) {
		log_error("%s:%u: there is no session '%s': add [session %s] or name another",
			  place->path, place->line, trigger->session, trigger->session);
		loader->reader.file.n_errors++;
		return;
	}
	memcpy(trigger->session, session->name, sizeof(trigger->session));
	if (condition_is_about_frames(&trigger->when) &&
	    !category_list_matches(session->categories, CATEGORY_FRAME))
		log_warning("%s:%u: trigger '%s' is about frames, which session '%s' leaves out",
			    place->path, place->line, trigger->name, session->name);
}

/* Not realpath(): the drop-ins lie beside a link, and not beside its target. */
static char *
absolute_path(const char *path)
{
	autofree char *current = path[0] == '/' ? NULL : get_current_dir_name();
	char *absolute;

	if (!current)
		return strdup(path);
	return asprintf(&absolute, "%s/%s", current, path) < 0 ? NULL : absolute;
}

int
config_load(const char *path, struct config **out)
{
	CLEANUP(config_freep) struct config *config = calloc(1, sizeof(*config));
	autofree struct config_place *places = calloc(TRIGGERS_MAX, sizeof(*places));
	struct loader loader = {
		.reader = { .sections = config_sections,
			    .example_header = "[session default]",
			    .loader = &loader },
		.config = config,
		.trigger_places = places,
	};

	if (config) {
		config->sessions = calloc(SESSIONS_MAX, sizeof(*config->sessions));
		config->triggers = calloc(TRIGGERS_MAX, sizeof(*config->triggers));
		config->storage = storage_defaults;
		config->telemetry = TELEMETRY_CONFIG_DEFAULT;
	}
	if (!config || !config->sessions || !config->triggers || !places) {
		log_error("cannot read %s: out of memory", path ?: CONFIG_DEFAULT_PATH);
		return -ENOMEM;
	}

	config_read(&loader.reader, path, CONFIG_DEFAULT_PATH);
	if (config->n_sessions == 0)
		config_open_session(&loader, SESSION_DEFAULT_NAME);
	for (size_t i = 0; i < config->n_triggers; i++) {
		bind_trigger(&loader, &config->triggers[i], &places[i]);
		check_filters(&config->triggers[i], &places[i]);
	}

	if (loader.reader.file.n_errors > 0)
		return -EINVAL;
	config->path = path ? absolute_path(path) : NULL;
	*out = STEAL(config);
	return 0;
}

void
config_free(struct config *config)
{
	if (config) {
		for (size_t i = 0; i < config->n_sessions; i++)
			free(config->session_places[i]);
		free(config->sessions);
		free(config->triggers);
		free(config->path);
	}
	free(config);
}
