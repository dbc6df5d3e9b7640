
#include "base/log.h"
#include "daemon/heap.h"
#include "daemon/program/arguments.h"
#include "daemon/server.h"
#include "daemon/service/journal.h"
#include "ipc/sockets.h"

#define STATE_DIR_DEFAULT "/var/lib/judder"

static const char usage[] =
	"Usage: judderd [--config FILE] [--state-dir DIR] [--check-config]\n"
	"\n"
	"Records apps' trace events, vblanks and GPU usage into a ring per session.\n"
	"\n"
	"  --config FILE     read this and FILE.d/*.conf (default " CONFIG_DEFAULT_PATH ")\n"
	"  --state-dir DIR   save snapshots under DIR (default " STATE_DIR_DEFAULT ")\n"
	"  --check-config    print the sessions, triggers and budgets in force, and exit\n"
	"  --help, --version\n"
	"\n"
	"The sockets are in $" RUNTIME_DIR_VARIABLE " (default " RUNTIME_DIR_DEFAULT ").\n";

static int
run_with_config(const char *path, const char *state_dir, bool only_check)
{
	CLEANUP(config_freep) struct config *config = NULL;

	if (config_load(path, &config) < 0)
		return EXIT_FAILURE;
	if (!only_check)
		return server_run(config, state_dir, false);
	config_print(config);
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	static const struct program program = { "judderd", usage, STATE_DIR_DEFAULT,
						.can_be_private = true };
	struct arguments arguments = arguments_parse(&program, argc, argv);

	journal_take_over_log();
	heap_init();
	if (!arguments.is_private)
		return run_with_config(arguments.config_path, arguments.state_dir,
				       arguments.only_checks_config);
	log_set_level(LOG_LEVEL_WARNING);
	return server_run(&(struct config){ 0 }, NULL, true);
}
