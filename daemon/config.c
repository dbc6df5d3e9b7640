#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/config_loader.h"

static const struct storage_config storage_defaults = { .disk_budget_bytes = 200 * MIB,
							.min_free_bytes = 100 * MIB,
							.daily_write_bytes = 100 * MIB };

static void
append_choice(char *list, size_t size, const char *choice)
{
	size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length ? ", " : "", choice);
}

static const struct section *
find_section(struct config_file *file, const char *kind)
{
	char choices[256] = "";

	for (const struct section *section = config_sections; section->kind; section++) {
		if (strcasecmp(section->kind, kind) == 0)
			return section;
		append_choice(choices, sizeof(choices), section->kind);
	}
	config_file_error(file, "unknown section '%.80s': the sections are %s", kind, choices);
	return NULL;
}

static const struct key *
find_key(struct config_file *file, const struct section *section, const char *name)
{
	char choices[256] = "";

	for (const struct key *key = section->keys; key->name; key++) {
		if (strcasecmp(key->name, name) == 0)
			return key;
		append_choice(choices, sizeof(choices), key->name);
	}
	config_file_error(file, "unknown key '%.80s': [%s] takes %s", name, section->kind, choices);
	return NULL;
}

static void
on_section(struct config_file *file, const char *kind, const char *name)
{
	struct loader *loader = CONTAINER_OF(file, struct loader, file);
	const struct section *section = find_section(file, kind);
	const char *problem = section ? section->open(loader, name) : NULL;

	loader->seen_header = true;
	loader->section = problem ? NULL : section;
	if (problem)
		config_file_error(file, "bad section [%s%s%.80s]: %s", section->kind,
				  *name ? " " : "", name, problem);
}

static void
on_key(struct config_file *file, const char *name, const char *value)
{
	struct loader *loader = CONTAINER_OF(file, struct loader, file);
	const struct key *key = loader->section ? find_key(file, loader->section, name) : NULL;
	const char *problem;

	if (!loader->seen_header)
		config_file_error(
			file, "'%.80s' needs a section above it, such as [session default]", name);
	if (!key)
		return;
	problem = key->set(loader, value);
	if (problem)
		config_file_error(file, "bad %s '%.80s': %s", key->name, value, problem);
}

static void
read_file(struct loader *loader, const char *path)
{
	loader->seen_header = false;
	loader->section = NULL;
	config_file_read(&loader->file, path);
}

static int
is_drop_in(const struct dirent *entry)
{
	return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

/* Not alphasort: the order must not depend on the locale. */
static int
compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static void
read_drop_ins(struct loader *loader, const char *main_path)
{
	char directory[PATH_MAX], path[PATH_MAX + NAME_MAX + 1];
	autofree struct dirent **entries = NULL;
	int count;

	snprintf(directory, sizeof(directory), "%s.d", main_path);
	count = scandir(directory, &entries, is_drop_in, compare_names);
	if (count < 0 && errno != ENOENT) {
		log_error("cannot read %s: %m", directory);
		loader->file.n_errors++;
	}
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		read_file(loader, path);
		free(entries[i]);
	}
}

/* Warnings only, as one file may set a filter and a later one take the condition back. */
static void
check_filters(const struct trigger_config *trigger, const struct config_place *place)
{
	if (trigger->surfaces[0] && !condition_is_about_frames(&trigger->when))
		log_warning("%s:%u: trigger '%s' is not about frames, so its surface has no effect",
			    place->path, place->line, trigger->name);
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
		loader->file.n_errors++;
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
		.file = { .on_section = on_section, .on_key = on_key },
		.config = config,
		.trigger_places = places,
	};
	const char *main_path = path ?: CONFIG_DEFAULT_PATH;

	if (config) {
		config->sessions = calloc(SESSIONS_MAX, sizeof(*config->sessions));
		config->triggers = calloc(TRIGGERS_MAX, sizeof(*config->triggers));
		config->storage = storage_defaults;
	}
	if (!config || !config->sessions || !config->triggers || !places) {
		log_error("cannot read %s: out of memory", main_path);
		return -ENOMEM;
	}

	if (path || access(main_path, F_OK) == 0 || errno != ENOENT)
		read_file(&loader, main_path);
	read_drop_ins(&loader, main_path);
	if (config->n_sessions == 0)
		config_open_session(&loader, SESSION_DEFAULT_NAME);
	for (size_t i = 0; i < config->n_triggers; i++) {
		bind_trigger(&loader, &config->triggers[i], &places[i]);
		check_filters(&config->triggers[i], &places[i]);
	}

	if (loader.file.n_errors > 0)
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
