#include "cli/locate.h"

#include <libgen.h>
#include <string.h>

#include "base/cleanup.h"

static char *
own_directory(void)
{
	autofree char *program = realpath("/proc/self/exe", NULL);

	return program ? strdup(dirname(program)) : NULL;
}

static char *
find_in(const char *directory, const char *file)
{
	autofree char *resolved = directory ? realpath(directory, NULL) : NULL;
	char *path;

	if (!resolved || asprintf(&path, "%s/%s", resolved, file) < 0)
		return NULL;
	if (access(path, R_OK) < 0)
		free(STEAL(path));
	return path;
}

static char *
find_below(const char *directory, const char *below, const char *file)
{
	autofree char *path = NULL;

	if (!directory || asprintf(&path, "%s/%s", directory, below) < 0)
		return NULL;
	return find_in(path, file);
}

/* Moves *path on to its next component, and returns the length of that. */
static size_t
next_component(const char **path)
{
	*path += strspn(*path, "/");
	return strcspn(*path, "/");
}

/* Takes the way that leads from BINDIR to `to`, but from `directory`. */
static char *
find_in_moved(const char *directory, const char *to, const char *file)
{
	autofree char *copy = directory ? strdup(directory) : NULL;
	const char *from = BINDIR;
	char *common = copy;
	size_t length;

	if (!copy)
		return NULL;
	while ((length = next_component(&from)) > 0 && length == next_component(&to) &&
	       strncmp(from, to, length) == 0) {
		from += length;
		to += length;
	}
	for (; (length = next_component(&from)) > 0; from += length)
		common = dirname(common);
	return find_below(common, to, file);
}

char *
locate_daemon(void)
{
	autofree char *directory = own_directory();
	char *path = find_in(directory, DAEMON_FILE);

	return path ? path : find_in(BINDIR, DAEMON_FILE);
}

char *
locate_library(const char *file)
{
	autofree char *directory = own_directory();
	char *path = find_below(directory, LT_OBJDIR, file);

	if (!path)
		path = find_in_moved(directory, PKGLIBDIR, file);
	return path ? path : find_in(PKGLIBDIR, file);
}

char *
locate_data_directory(const char *file)
{
	autofree char *directory = own_directory();
	char *path = find_below(directory, "share", file);

	if (!path)
		path = find_in_moved(directory, DATADIR, file);
	if (!path)
		path = find_in(DATADIR, file);
	if (path)
		path[strlen(path) - strlen(file) - 1] = '\0';
	return path;
}
