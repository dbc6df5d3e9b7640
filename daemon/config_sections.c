#include "daemon/config_sections.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

static void
append_choice(char *list, size_t size, const char *choice)
{
	size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length ? ", " : "", choice);
}

static const struct section *
find_section(struct config_reader *reader, const char *kind)
{
	char choices[256] = "";

	for (const struct section *section = reader->sections; section->kind; section++) {
		if (strcasecmp(section->kind, kind) == 0)
			return section;
		append_choice(choices, sizeof(choices), section->kind);
	}
	config_file_error(&reader->file, "unknown section '%.80s': the sections are %s", kind,
			  choices);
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
	struct config_reader *reader = CONTAINER_OF(file, struct config_reader, file);
	const struct section *section = find_section(reader, kind);
	const char *problem = section ? section->open(reader->loader, name) : NULL;

	reader->seen_header = true;
	reader->section = problem ? NULL : section;
	if (problem)
		config_file_error(file, "bad section [%s%s%.80s]: %s", section->kind,
				  *name ? " " : "", name, problem);
}

static void
on_key(struct config_file *file, const char *name, const char *value)
{
	struct config_reader *reader = CONTAINER_OF(file, struct config_reader, file);
	const struct key *key = reader->section ? find_key(file, reader->section, name) : NULL;
	const char *problem;

	if (!reader->seen_header)
		config_file_error(file, "'%.80s' needs a section above it, such as %s", name,
				  reader->example_header);
	if (!key)
		return;
	problem = key->set(reader->loader, value);
	if (problem && key->may_hold_secret)
		config_file_error(file, "bad %s: %s", key->name, problem);
	else if (problem)
		config_file_error(file, "bad %s '%.80s': %s", key->name, value, problem);
}

static void
read_one_file(struct config_reader *reader, const char *path)
{
	reader->seen_header = false;
	reader->section = NULL;
	config_file_read(&reader->file, path);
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
read_drop_ins(struct config_reader *reader, const char *main_path)
{
	char directory[PATH_MAX], path[PATH_MAX + NAME_MAX + 1];
	autofree struct dirent **entries = NULL;
	int count;

	snprintf(directory, sizeof(directory), "%s.d", main_path);
	count = scandir(directory, &entries, is_drop_in, compare_names);
	if (count < 0 && errno != ENOENT) {
		log_error("cannot read %s: %m", directory);
		reader->file.n_errors++;
	}
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		read_one_file(reader, path);
		free(entries[i]);
	}
}

void
config_read(struct config_reader *reader, const char *path, const char *default_path)
{
	reader->file.on_section = on_section;
	reader->file.on_key = on_key;
	if (path || access(default_path, F_OK) == 0 || errno != ENOENT)
		read_one_file(reader, path ?: default_path);
	read_drop_ins(reader, path ?: default_path);
}

const char *
config_size_problem(const char *value, uint64_t *bytes)
{
	return parse_size(value, bytes) < 0 ? "expected a size, " SIZE_EXAMPLES : NULL;
}

const char *
config_duration_problem(const char *value, uint64_t *ns)
{
	return parse_duration(value, ns) < 0 ? "expected a duration, " DURATION_EXAMPLES : NULL;
}

void
config_print_duration(const char *key, uint64_t ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "h", NS_PER_HOUR },
		      { "m", 60 * NS_PER_S },
		      { "s", NS_PER_S },
		      { "ms", NS_PER_MS },
		      { "ns", 1 } };
	size_t i = 0;

	while (ns % units[i].ns != 0)
		i++;
	printf("%s = %" PRIu64 "%s\n", key, ns / units[i].ns, ns ? units[i].name : "");
}

void
config_print_unless_empty(const char *key, const char *value)
{
	/* After a space, these would begin a comment. */
	if (*value)
		printf("%s =%s%s\n", key, strchr(CONFIG_COMMENT_MARKS, *value) ? "" : " ", value);
}
