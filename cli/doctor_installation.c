#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <yajl/yajl_tree.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/doctor_checks.h"
#include "cli/locate.h"
#include "cli/workers.h"
#include "ipc/sockets.h"

#define REINSTALL "install judder again"
#define ERROR_PREFIX DAEMON_FILE ": error: "
#define MAX_CONFIG_ERRORS 10

/* Writes a byte that is 0 if the command succeeded, and then all that it printed. */
static void
run_command(const void *argv, FILE *out)
{
	char *const *words = argv;
	posix_spawn_file_actions_t actions;
	int ends[2], status = 1, r;
	char text[4096];
	size_t length = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0 || posix_spawn_file_actions_init(&actions) != 0)
		_exit(EXIT_FAILURE);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	r = posix_spawn(&pid, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (r != 0) {
		fprintf(out, "\1%s", strerror(r));
		return;
	}
	for (char byte; read(ends[0], &byte, 1) == 1;) {
		if (length < sizeof(text))
			text[length++] = byte;
	}
	waitpid(pid, &status, 0);
	fputc(status != 0, out);
	fwrite(text, 1, length, out);
}

/* True if it succeeded. `said` gets what it printed, or why it did not run. */
static bool
ask_daemon(const char *const *argv, char *said, size_t size)
{
	struct worker worker = { .run = run_command, .job = argv };
	autofree char *output = NULL;

	workers_run(&worker, 1);
	output = worker.output;
	if (!output) {
		text_copy(said, size, worker_explain(worker.error));
		return false;
	}
	output[worker.size - (output[worker.size - 1] == '\n')] = '\0';
	text_copy(said, size, output + 1);
	return output[0] == 0;
}

/* True if it can be run. */
static bool
check_daemon_program(struct doctor_report *report, const char *path)
{
	char said[256];
	bool runs =
		path && ask_daemon((const char *[]){ path, "--version", NULL }, said, sizeof(said));

	if (runs && strcmp(said, DAEMON_FILE " " PACKAGE_VERSION) == 0) {
		doctor_find(report, STATE_OK, DAEMON_FILE, "%s", path);
		return true;
	}
	if (!path)
		doctor_find(report, STATE_BROKEN, DAEMON_FILE,
			    "it is neither beside judder nor in " BINDIR
			    ", so 'judder record' cannot start its own");
	else if (!runs)
		doctor_find(report, STATE_BROKEN, DAEMON_FILE, "%s does not run: %s", path, said);
	else
		doctor_find(report, STATE_BROKEN, DAEMON_FILE,
			    "%s is %s, and this is " PACKAGE_STRING, path, said);
	doctor_advise(report, REINSTALL);
	return runs;
}

static void
report_config_errors(struct doctor_report *report, char *errors)
{
	const char *line;

	for (unsigned n = 0; n < MAX_CONFIG_ERRORS && (line = strsep(&errors, "\n")); n++) {
		if (strncmp(line, ERROR_PREFIX, strlen(ERROR_PREFIX)) == 0)
			line += strlen(ERROR_PREFIX);
		doctor_find(report, STATE_BROKEN, "config", "%s", line);
	}
	doctor_advise(report, "correct that%s, or judderd will not start again",
		      errors ? " and the rest" : "");
}

/* By judderd itself, whose rules are the ones that count. */
static void
check_config(struct doctor_report *report, const char *daemon, const char *given)
{
	const char *argv[] = { daemon, "--check-config", given[0] ? "--config" : NULL, given,
			       NULL };
	const char *path = given[0] ? given : CONFIG_DEFAULT_PATH;
	int error = access(path, R_OK) < 0 ? errno : 0;
	char said[4096];

	if (!daemon)
		doctor_find(report, STATE_ABSENT, "config", "it takes judderd to check %s", path);
	else if (error == EACCES)
		doctor_find(report, STATE_ABSENT, "config", "you may not read %s to check it",
			    path);
	else if (!ask_daemon(argv, said, sizeof(said)))
		report_config_errors(report, said);
	else
		doctor_find(report, STATE_OK, "config", "%s %s", path,
			    error ? "does not exist, so the defaults apply" : "is valid");
}

#ifdef WITH_GL
static void
check_gl_shim(struct doctor_report *report)
{
	autofree char *path = locate_library(GL_SHIM_FILE);

	if (path) {
		doctor_find(report, STATE_OK, "gl", "%s", path);
		return;
	}
	doctor_find(report, STATE_FIXABLE, "gl",
		    GL_SHIM_FILE " is not in " PKGLIBDIR ", so GL frames are not recorded");
	doctor_advise(report, "install the package judder-gl, or " REINSTALL);
}
#else
static void
check_gl_shim(struct doctor_report *report)
{
	doctor_find(report, STATE_ABSENT, "gl",
		    "the shim is not in this build; configure with --enable-gl to have it");
}
#endif

#ifdef WITH_VULKAN
DEFINE_CLEANUP(yajl_val, yajl_tree_free)

/* The library that the manifest names, to free; NULL if that cannot be read. */
static char *
find_layer(const char *manifest)
{
	static const char *keys[] = { "layer", "library_path", NULL };
	CLEANUP(yajl_tree_freep) yajl_val tree = NULL;
	char text[4096], directory[PATH_MAX], path[2 * PATH_MAX];
	yajl_val library;

	if (read_text_file(manifest, text, sizeof(text)) > 0)
		tree = yajl_tree_parse(text, NULL, 0);
	library = tree ? yajl_tree_get(tree, keys, yajl_t_string) : NULL;
	if (!library)
		return NULL;
	/* Debian's manifest leaves the architecture to dlopen(). Ours is the one to look for. */
	if (strstr(library->u.string, "$LIB"))
		return locate_library(basename(library->u.string));
	text_copy(directory, sizeof(directory), manifest);
	snprintf(path, sizeof(path), "%s/%s", library->u.string[0] == '/' ? "" : dirname(directory),
		 library->u.string);
	return access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
}

static void
check_vulkan_layer(struct doctor_report *report)
{
	autofree char *directory = locate_data_directory(VULKAN_MANIFEST_FILE);
	autofree char *layer = NULL;
	char manifest[PATH_MAX];

	snprintf(manifest, sizeof(manifest), "%s/" VULKAN_MANIFEST_FILE, directory ?: DATADIR);
	layer = find_layer(manifest);
	if (!layer) {
		/* Its package is optional, but half of it is a fault. */
		doctor_find(report, directory ? STATE_BROKEN : STATE_FIXABLE, "vulkan",
			    "%s is missing%s, so Vulkan frames are not recorded", manifest,
			    directory ? " its library" : "");
		doctor_advise(report, "install the package judder-vulkan, or " REINSTALL);
	} else if (getenv("JUDDER_VULKAN_DISABLE")) {
		doctor_find(report, STATE_FIXABLE, "vulkan", "the environment turns the layer off");
		doctor_advise(report, "unset JUDDER_VULKAN_DISABLE");
	} else {
		doctor_find(report, STATE_OK, "vulkan", "%s", layer);
	}
}
#else
static void
check_vulkan_layer(struct doctor_report *report)
{
	doctor_find(report, STATE_ABSENT, "vulkan",
		    "the layer is not in this build; configure with --enable-vulkan to have it");
}
#endif

void
doctor_check_installation(struct doctor_report *report, const char *config_path)
{
	autofree char *daemon = locate_daemon();
	bool runs;

	report->section = SECTION_INSTALLATION;
	runs = check_daemon_program(report, daemon);
	check_gl_shim(report);
	check_vulkan_layer(report);
	check_config(report, runs ? daemon : NULL, config_path);
}
