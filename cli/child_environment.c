#include "cli/child_environment.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/locate.h"
#include "ipc/sockets.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define DATA_DIRS_VARIABLE "XDG_DATA_DIRS"
#define DEFAULT_DATA_DIRS "/usr/local/share:/usr/share"

static bool has_alias;

/* The child may change its directory. */
static int
set_runtime_dir(const char *directory)
{
	autofree char *current = directory[0] == '/' ? NULL : get_current_dir_name();
	autofree char *absolute = NULL;

	if (current && asprintf(&absolute, "%s/%s", current, directory) < 0)
		return -ENOMEM;
	return setenv(RUNTIME_DIR_VARIABLE, absolute ? absolute : directory, 1) < 0 ? -errno : 0;
}

/*
 * Loaders split their lists at spaces or colons and expand '$', with no way to escape them. Such a
 * directory is reached through a descriptor, which stays open for as long as this process lives.
 */
static __attribute__((unused)) int
replace_with_alias(char **path, const char *directory, const char *suffix)
{
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char *alias;

	if (fd < 0)
		return -errno;
	if (asprintf(&alias, "/proc/%d/fd/%d%s", getpid(), fd, suffix) < 0)
		return -ENOMEM;
	free(*path);
	*path = alias;
	has_alias = true;
	return 0;
}

/* Without the shim of an outer judder, which may be another copy. NULL if memory is short. */
static char *
other_preloads(void)
{
	const char *next = getenv(PRELOAD_VARIABLE) ?: "";
	char *kept = calloc(1, strlen(next) + 1);

	while (kept && *next) {
		size_t gap = strspn(next, " :"), length = gap + strcspn(next + gap, " :");
		char *end = kept + strlen(kept), *slash;

		memcpy(end, next, length);
		end[length] = '\0';
		slash = strrchr(end, '/');
		if (strcmp(slash ? slash + 1 : end + gap, GL_SHIM_FILE) == 0)
			*end = '\0';
		next += length;
	}
	return kept;
}

int
child_environment_drop_shim(void)
{
	autofree char *others = other_preloads();

	if (!others)
		return -ENOMEM;
	return (others[0] ? setenv(PRELOAD_VARIABLE, others, 1) : unsetenv(PRELOAD_VARIABLE)) < 0
		       ? -errno
		       : 0;
}

#ifdef WITH_GL
static int
make_preloadable(char **path)
{
	if (!strpbrk(*path, " :$"))
		return 0;
	return replace_with_alias(path, dirname(*path), "/" GL_SHIM_FILE);
}

/* A sanitizer's runtime insists on being first. */
static int
length_of_sanitizer(const char *list)
{
	size_t gap = strspn(list, " :"), length = gap + strcspn(list + gap, " :");
	const char *slash = memrchr(list, '/', length), *file = slash ? slash + 1 : list + gap;

	return fnmatch("lib[atl]san*", file, 0) == 0 || fnmatch("libclang_rt.*", file, 0) == 0
		       ? (int)length
		       : 0;
}

static int
preload_gl_shim(void)
{
	autofree char *shim = locate_library(GL_SHIM_FILE);
	autofree char *others = other_preloads();
	autofree char *list = NULL;
	const char *rest;
	int first, r;

	if (!shim) {
		log_warning(GL_SHIM_FILE " is not in " PKGLIBDIR ", so GL frames are not recorded: "
					 "install the package judder-gl, or judder again");
		return 0;
	}
	r = make_preloadable(&shim);
	if (r < 0)
		return r;
	if (!others)
		return -ENOMEM;
	/* Before the others, because some, such as MangoHud, pass calls straight to the driver. */
	first = length_of_sanitizer(others);
	rest = others + first + strspn(others + first, " :");
	if (asprintf(&list, "%.*s%s%s%s%s", first, others, first ? ":" : "", shim,
		     rest[0] ? ":" : "", rest) < 0)
		return -ENOMEM;
	return setenv(PRELOAD_VARIABLE, list, 1) < 0 ? -errno : 0;
}
#else
static int
preload_gl_shim(void)
{
	return 0;
}
#endif

#ifdef WITH_VULKAN
static bool
is_listed(const char *list, const char *directory)
{
	autofree char *copy = strdup(list);
	char *rest = copy;

	for (const char *item; (item = strsep(&rest, ":"));) {
		autofree char *resolved = item[0] == '/' ? realpath(item, NULL) : NULL;

		if (resolved && strcmp(resolved, directory) == 0)
			return true;
	}
	return false;
}

/* Vulkan's loader is told of implicit layers only this way, unless it is a recent one. */
static int
add_data_directory(char **directory)
{
	const char *others = getenv(DATA_DIRS_VARIABLE);
	autofree char *list = NULL;
	int r;

	if (!others || !others[0])
		others = DEFAULT_DATA_DIRS;
	if (is_listed(others, *directory))
		return 0;
	r = strpbrk(*directory, ":$") ? replace_with_alias(directory, *directory, "") : 0;
	if (r < 0)
		return r;
	/* Last, so that it hides none of the user's icons or settings. */
	if (asprintf(&list, "%s:%s", others, *directory) < 0)
		return -ENOMEM;
	return setenv(DATA_DIRS_VARIABLE, list, 1) < 0 ? -errno : 0;
}

static int
enable_vulkan_layer(void)
{
	autofree char *directory = locate_data_directory(VULKAN_MANIFEST_FILE);

	if (!directory) {
		log_warning(VULKAN_MANIFEST_FILE " is not in " DATADIR ", so Vulkan frames are not "
						 "recorded: install the package judder-vulkan, "
						 "or judder again");
		return 0;
	}
	if (setenv("JUDDER_VULKAN", "1", 1) < 0)
		return -errno;
	return add_data_directory(&directory);
}
#else
static int
enable_vulkan_layer(void)
{
	return 0;
}
#endif

int
child_environment_set(const char *directory)
{
	int r = set_runtime_dir(directory);

	if (r == 0)
		r = preload_gl_shim();
	if (r == 0)
		r = enable_vulkan_layer();
	if (r < 0)
		log_error("cannot set the command's environment: %s", strerror(-r));
	return r;
}

static void
print_for_systemd(const char *assignment)
{
	fputs("Environment=\"", stdout);
	for (const unsigned char *at = (const unsigned char *)assignment; *at; at++) {
		if (*at == '%')
			fputs("%%", stdout);
		else if (*at < ' ' || *at == '"' || *at == '\\')
			printf("\\x%02x", *at);
		else
			putchar(*at);
	}
	puts("\"");
}

int
child_environment_print(const char *directory)
{
	int r;

	/* A unit inherits nothing from this shell. Strings from getenv() stay valid. */
	clearenv();
	r = child_environment_set(directory);
	if (r == 0 && has_alias) {
		log_error("a unit cannot load judder from a path that has a space, ':' or '$': "
			  "install it elsewhere");
		return -EINVAL;
	}
	for (char **entry = environ; r == 0 && *entry; entry++)
		print_for_systemd(*entry);
	return r;
}
