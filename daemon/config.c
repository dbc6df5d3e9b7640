#include "daemon/config.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <utlist.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/config_file.h"
#include "daemon/sources/source.h"

#define TRIGGER_NAME_MAX 63

/* Kept until every file is read, because a later one may define the session or name another. */
struct trigger {
	struct trigger *next;
	char name[TRIGGER_NAME_MAX + 1];
	char session[SESSION_NAME_MAX + 1];
	char session_path[PATH_MAX];
	unsigned session_line;
};

struct loader {
	struct config_file file;
	struct config *config;
	struct trigger *triggers;

	bool seen_header;
	const struct section *section; /* NULL under a header that was refused */
	struct session_config *session;
	struct trigger *trigger;
	char problem[256];
};

/* `set` and `open` return NULL, or the rule that their argument breaks. */
struct key {
	const char *name;
	const char *(*set)(struct loader *loader, const char *value);
	bool has_no_effect;
};

struct section {
	const char *kind;
	const char *(*open)(struct loader *loader, const char *name);
	const struct key *keys;
	bool has_no_effect;
};

static const char *
size_problem(const char *value, uint64_t *bytes)
{
	return parse_size(value, bytes) < 0 ? "expected a size, " SIZE_EXAMPLES : NULL;
}

static const char *
check_size(struct loader *loader, const char *value)
{
	uint64_t bytes;

	return size_problem(value, &bytes);
}

static const char *
duration_problem(const char *value, uint64_t *ns)
{
	return parse_duration(value, ns) < 0 ? "expected a duration, " DURATION_EXAMPLES : NULL;
}

static const char *
check_duration(struct loader *loader, const char *value)
{
	uint64_t ns;

	return duration_problem(value, &ns);
}

static const char *
check_condition(struct loader *loader, const char *value)
{
	return *value ? NULL : "expected a condition, such as 'frame_time > 50ms'";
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

static const char *
set_buffer(struct loader *loader, const char *value)
{
	uint64_t *bytes = &loader->session->buffer_bytes;

	return size_problem(value, bytes) ?: session_buffer_problem(*bytes);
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

	return duration_problem(value, ns) ?: sample_period_problem(*ns);
}

static const char *
set_trigger_session(struct loader *loader, const char *value)
{
	const char *problem = session_name_problem(value);
	struct trigger *trigger = loader->trigger;

	if (problem)
		return problem;
	text_copy(trigger->session, sizeof(trigger->session), value);
	text_copy(trigger->session_path, sizeof(trigger->session_path), loader->file.path);
	trigger->session_line = loader->file.line;
	return NULL;
}

static struct session_config *
find_session(struct config *config, const char *name)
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

static const char *
open_session(struct loader *loader, const char *name)
{
	const char *problem = session_name_problem(name);
	struct config *config = loader->config;

	if (problem)
		return *name ? problem : "it needs a name, as in [session default]";
	loader->session = find_session(config, name);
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
	return set_categories(loader, "*") ?: set_sources(loader, "all");
}

static const char *
open_trigger(struct loader *loader, const char *name)
{
	if (*name == '\0' || strlen(name) > TRIGGER_NAME_MAX)
		return "it needs a name of 1 to 63 bytes, as in [trigger stutter]";
	LL_FOREACH (loader->triggers, loader->trigger)
		if (strcasecmp(loader->trigger->name, name) == 0)
			return NULL;
	loader->trigger = calloc(1, sizeof(*loader->trigger));
	if (!loader->trigger)
		return "out of memory";
	text_copy(loader->trigger->name, sizeof(loader->trigger->name), name);
	LL_APPEND(loader->triggers, loader->trigger);
	return NULL;
}

static const struct key daemon_keys[] = {
	{ .name = "continuous", .set = set_continuous },
	{ .name = "disk_budget", .set = check_size, .has_no_effect = true },
	{ 0 },
};

static const struct key session_keys[] = {
	{ .name = "buffer", .set = set_buffer },
	{ .name = "categories", .set = set_categories },
	{ .name = "sources", .set = set_sources },
	{ .name = "sample_period", .set = set_sample_period },
	{ .name = "snapshot_every", .set = check_duration, .has_no_effect = true },
	{ 0 },
};

static const struct key trigger_keys[] = {
	{ .name = "session", .set = set_trigger_session },
	{ .name = "when", .set = check_condition },
	{ .name = "before", .set = check_duration },
	{ .name = "after", .set = check_duration },
	{ .name = "cooldown", .set = check_duration },
	{ 0 },
};

static const struct section sections[] = {
	{ .kind = "daemon", .open = open_daemon, .keys = daemon_keys },
	{ .kind = "session", .open = open_session, .keys = session_keys },
	{ .kind = "trigger", .open = open_trigger, .keys = trigger_keys, .has_no_effect = true },
	{ 0 },
};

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

	for (const struct section *section = sections; section->kind; section++) {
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
	else if (section && section->has_no_effect)
		log_warning("%s:%u: this version does not act on [%s %s]", file->path, file->line,
			    section->kind, name);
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
	else if (key->has_no_effect)
		log_warning("%s:%u: this version does not act on %s", file->path, file->line,
			    key->name);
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

static void
check_and_free_triggers(struct loader *loader)
{
	struct trigger *trigger, *next;

	LL_FOREACH_SAFE (loader->triggers, trigger, next) {
		if (trigger->session[0] && !find_session(loader->config, trigger->session)) {
			log_error(
				"%s:%u: there is no session '%s': add [session %s] or name another",
				trigger->session_path, trigger->session_line, trigger->session,
				trigger->session);
			loader->file.n_errors++;
		}
		free(trigger);
	}
	loader->triggers = NULL;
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
	struct loader loader = {
		.file = { .on_section = on_section, .on_key = on_key },
		.config = config,
	};
	const char *main_path = path ?: CONFIG_DEFAULT_PATH;

	if (config)
		config->sessions = calloc(SESSIONS_MAX, sizeof(*config->sessions));
	if (!config || !config->sessions) {
		log_error("cannot read %s: out of memory", main_path);
		return -ENOMEM;
	}

	if (path || access(main_path, F_OK) == 0 || errno != ENOENT)
		read_file(&loader, main_path);
	read_drop_ins(&loader, main_path);
	if (config->n_sessions == 0)
		open_session(&loader, SESSION_DEFAULT_NAME);
	check_and_free_triggers(&loader);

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
		free(config->sessions);
		free(config->path);
	}
	free(config);
}
