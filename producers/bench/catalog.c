#include "producers/bench/catalog.h"

#include <dirent.h>
#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "producers/bench/built_in.h"

#define WORKLOAD_FILES "*.frag,*.fs,*.fsh,*.glsl,*.so"
#define MAX_DEPTH 8

static bool
has_name(const workload_list *list, const char *name)
{
	ARRAY_FOR_EACH (id, list)
		if (strcmp(id->name, name) == 0)
			return true;
	return false;
}

static int
add(workload_list *list, enum workload_kind kind, const char *source)
{
	struct workload_id id = { .kind = kind };
	const char *file = strrchr(source, '/');
	char *dot;
	size_t length;

	text_copy(id.source, sizeof(id.source), source);
	text_copy(id.name, NAME_MAX, file ? file + 1 : source);
	dot = strrchr(id.name, '.');
	if (dot && dot > id.name)
		*dot = '\0';
	text_make_printable(id.name);
	length = strlen(id.name);
	for (unsigned number = 2; has_name(list, id.name); number++)
		snprintf(id.name + length, sizeof(id.name) - length, "-%u", number);
	if (ARRAY_APPEND(list, id) == 0)
		return 0;
	log_error("cannot list %s: %s", source, strerror(ENOMEM));
	return -ENOMEM;
}

static int
add_file(workload_list *list, const char *path)
{
	char magic[SELFMAG];
	bool is_library =
		text_matches("*.so", path) || (read_file(path, magic, sizeof(magic)) == SELFMAG &&
					       memcmp(magic, ELFMAG, SELFMAG) == 0);

	return add(list, is_library ? WORKLOAD_LIBRARY : WORKLOAD_SHADER, path);
}

static int
is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int
add_folder(workload_list *list, const char *folder, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	autofree struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort), r = 0;

	if (count < 0) {
		log_error("cannot read %s: %s", folder, strerror(errno));
		return -errno;
	}
	for (int i = 0; i < count; i++) {
		autofree struct dirent *entry = entries[i];
		char path[PATH_MAX];
		struct stat file = { 0 };

		if (r < 0)
			continue;
		snprintf(path, sizeof(path), "%s%s%s", folder,
			 folder[strlen(folder) - 1] == '/' ? "" : "/", entry->d_name);
		if (lstat(path, &file) == 0 && S_ISDIR(file.st_mode) && depth < MAX_DEPTH)
			r = add_folder(list, path, depth + 1);
		else if (text_list_matches(WORKLOAD_FILES, entry->d_name) &&
			 (stat(path, &file) < 0 || S_ISREG(file.st_mode)))
			r = add_file(list, path);
		else
			log_info("skipped %s: a workload is a file named " WORKLOAD_FILES, path);
	}
	return r;
}

static int
add_operand(workload_list *list, const char *operand)
{
	size_t n_before = list->count;
	struct stat file;

	if (built_in_find(operand))
		return add(list, WORKLOAD_BUILT_IN, operand);
	if (stat(operand, &file) < 0) {
		log_error("%s is no built-in workload (--list names them), and no file: %s",
			  operand, strerror(errno));
		return -ENOENT;
	}
	if (S_ISREG(file.st_mode))
		return add_file(list, operand);
	if (!S_ISDIR(file.st_mode)) {
		log_error("%s is not a regular file, and each sample must read it again", operand);
		return -EINVAL;
	}
	if (add_folder(list, operand, 0) < 0)
		return -EIO;
	if (list->count > n_before)
		return 0;
	log_error("the folder %s holds no workload: those are named " WORKLOAD_FILES, operand);
	return -ENOENT;
}

/* Without its '~'. */
static bool
pattern_matches(const char *pattern, size_t length, const char *name)
{
	bool at_start = length > 0 && pattern[0] == '^';
	bool at_end = length > at_start && pattern[length - 1] == '$';
	size_t name_length = strlen(name);

	pattern += at_start;
	length -= (size_t)at_start + at_end;
	if (length > name_length || (at_start && at_end && length != name_length))
		return false;
	if (at_start || at_end)
		return memcmp(at_start ? name : name + name_length - length, pattern, length) == 0;
	return memmem(name, name_length, pattern, length) != NULL;
}

static bool
is_chosen(const struct settings *settings, const char *name)
{
	bool has_inclusions = false, is_included = false;

	ARRAY_FOR_EACH (list, &settings->matches) {
		const char *cursor = *list, *pattern;
		size_t length;

		while ((pattern = text_list_next(&cursor, &length))) {
			if (pattern[0] == '~' && pattern_matches(pattern + 1, length - 1, name))
				return false;
			has_inclusions |= pattern[0] != '~';
			is_included |= pattern[0] != '~' && pattern_matches(pattern, length, name);
		}
	}
	return is_included || !has_inclusions;
}

/* One that excludes nothing may be meant for another folder, and is let pass. */
static bool
every_pattern_matches(const char *patterns, const workload_list *list)
{
	const char *pattern;
	size_t length;

	while ((pattern = text_list_next(&patterns, &length))) {
		bool is_excluding = pattern[0] == '~', has_match = false;

		ARRAY_FOR_EACH (id, list)
			has_match |= pattern_matches(pattern + is_excluding, length - is_excluding,
						     id->name);
		if (!has_match)
			log_message(is_excluding ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
				    "--match '%.*s' matches no workload; --list names them",
				    (int)length, pattern);
		if (!has_match && !is_excluding)
			return false;
	}
	return true;
}

int
catalog_choose(const struct settings *settings, workload_list *list)
{
	size_t n_kept = 0;

	for (size_t i = 0; !settings->operands[0] && built_ins[i].name; i++)
		if (add(list, WORKLOAD_BUILT_IN, built_ins[i].name) < 0)
			return EXIT_FAILURE;
	for (char **operand = settings->operands; *operand; operand++)
		if (add_operand(list, *operand) < 0)
			return EXIT_FAILURE;
	ARRAY_FOR_EACH (patterns, &settings->matches)
		if (!every_pattern_matches(*patterns, list))
			return EXIT_USAGE;
	ARRAY_FOR_EACH (id, list)
		if (is_chosen(settings, id->name))
			list->items[n_kept++] = *id;
	list->count = n_kept;
	if (n_kept > 0)
		return EXIT_SUCCESS;
	log_error("--match excludes every workload; --list names them");
	return EXIT_USAGE;
}
