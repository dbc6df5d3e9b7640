#include "daemon/store/state_file.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "base/units.h"

#define FIRST_LINE "judder state 1\n"
#define FILE_MAX_BYTES MIB

const char *
state_parse_numbers(const char *text, uint64_t *values, size_t count)
{
	for (size_t i = 0; text && i < count; i++) {
		char *end;

		if (!isdigit((unsigned char)*text))
			return NULL;
		values[i] = strtoull(text, &end, 10);
		text = end + (*end == ' ');
	}
	return text;
}

static struct state_section *
find(const struct state_file *file, const char *name)
{
	ARRAY_FOR_EACH (section, &file->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const char *
state_file_get(const struct state_file *file, const char *name)
{
	const struct state_section *section = find(file, name);

	return section ? section->text : NULL;
}

int
state_file_set(struct state_file *file, const char *name, const char *text)
{
	struct state_section *section = find(file, name);
	autofree char *new_name = NULL, *new_text = NULL;

	if (section && strcmp(section->text, text) == 0)
		return 0;
	if (!(new_text = strdup(text)))
		return -ENOMEM;
	if (!section) {
		if (!(new_name = strdup(name)) ||
		    ARRAY_RESERVE(&file->sections, file->sections.count + 1) < 0)
			return -ENOMEM;
		section = &file->sections.items[file->sections.count++];
		*section = (struct state_section){ .name = STEAL(new_name) };
	}
	free(section->text);
	section->text = STEAL(new_text);
	return 1;
}

static int
parse_sections(struct state_file *file, char *at)
{
	while (*at) {
		char *name = strsep(&at, " "), *text;
		uint64_t length;
		const char *line_end = state_parse_numbers(at, &length, 1);

		if (!line_end || *line_end != '\n')
			return -EBADMSG;
		text = at + (line_end - at) + 1;
		if (length >= strlen(text) || text[length] != '\n')
			return -EBADMSG;
		text[length] = '\0';
		if (state_file_set(file, name, text) < 0)
			return -ENOMEM;
		at = text + length + 1;
	}
	return 0;
}

int
state_file_read(struct state_file *file, const char *state_dir)
{
	autofree char *contents = malloc(FILE_MAX_BYTES + 1);
	char path[PATH_MAX];
	ssize_t size;

	if (!contents)
		return -ENOMEM;
	snprintf(path, sizeof(path), "%s/" STATE_FILE_NAME, state_dir);
	size = read_file(path, contents, FILE_MAX_BYTES);
	if (size < 0)
		return (int)size;
	contents[size] = '\0';
	if (strncmp(contents, FIRST_LINE, strlen(FIRST_LINE)) != 0)
		return -EBADMSG;
	return parse_sections(file, contents + strlen(FIRST_LINE));
}

char *
state_file_format(const struct state_file *file)
{
	autofree char *contents = NULL;
	size_t size;
	FILE *out = open_memstream(&contents, &size);
	bool has_failed;

	if (!out)
		return NULL;
	fputs(FIRST_LINE, out);
	ARRAY_FOR_EACH (section, &file->sections)
		fprintf(out, "%s %zu\n%s\n", section->name, strlen(section->text), section->text);
	has_failed = ferror(out);
	return fclose(out) != 0 || has_failed ? NULL : STEAL(contents);
}

int
state_file_write(const char *state_dir, const char *contents)
{
	CLEANUP(atomic_file_freep) struct atomic_file *file = NULL;
	char path[PATH_MAX];
	int r = make_directories(state_dir, 0755);

	snprintf(path, sizeof(path), "%s/" STATE_FILE_NAME, state_dir);
	if (r == 0)
		r = atomic_file_open(path, 0600, &file);
	if (r == 0)
		r = write_all(atomic_file_fd(file), contents, strlen(contents));
	return r < 0 ? r : atomic_file_commit(file);
}

void
state_file_deinit(struct state_file *file)
{
	ARRAY_FOR_EACH (section, &file->sections) {
		free(section->name);
		free(section->text);
	}
	free(file->sections.items);
}
