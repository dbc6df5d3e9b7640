#include "cli/child_environment.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/locate.h"
#include "ipc/sockets.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"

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

#ifdef WITH_GL
/*
 * The loader splits its list at spaces and colons and expands '$', with no way to escape them. Such
 * a directory is reached through a descriptor, which stays open for as long as this process lives.
 */
static int
make_preloadable(char **path)
{
	char *alias;
	int fd;

	if (!strpbrk(*path, " :$"))
		return 0;
	fd = open(dirname(*path), O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (asprintf(&alias, "/proc/%d/fd/%d/" GL_SHIM_FILE, getpid(), fd) < 0)
		return -ENOMEM;
	free(*path);
	*path = alias;
	return 0;
}

static int
preload_gl_shim(void)
{
	autofree char *shim = locate_library(GL_SHIM_FILE);
	const char *others = getenv(PRELOAD_VARIABLE);
	autofree char *list = NULL;
	int r;

	if (!shim) {
		log_warning(GL_SHIM_FILE " is not in " PKGLIBDIR ", so GL frames are not recorded: "
					 "install judder again");
		return 0;
	}
	r = make_preloadable(&shim);
	if (r < 0)
		return r;
	/* Last, because a sanitizer's runtime insists on being first. */
	if (others && others[0] && asprintf(&list, "%s:%s", others, shim) < 0)
		return -ENOMEM;
	return setenv(PRELOAD_VARIABLE, list ? list : shim, 1) < 0 ? -errno : 0;
}
#else
static int
preload_gl_shim(void)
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
	if (r < 0)
		log_error("cannot set the command's environment: %s", strerror(-r));
	return r;
}
