#include <getopt.h>
#include <malloc.h>

#include "base/log.h"
#include "base/units.h"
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

/* Left alone, glibc raises this with each large block freed, and keeps a snapshot's memory. */
static void
return_large_blocks_at_once(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
}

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
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "state-dir", required_argument, NULL, 's' },
		{ "check-config", no_argument, NULL, 'k' },
		{ "private", no_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	const char *config_path = NULL, *state_dir = STATE_DIR_DEFAULT;
	bool only_check = false, is_private = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? usage : "judderd " PACKAGE_VERSION "\n", stdout);
			return EXIT_SUCCESS;
		}
		if (option == '?') {
			log_info("see 'judderd --help'");
			return EXIT_USAGE;
		}
		config_path = option == 'c' ? optarg : config_path;
		state_dir = option == 's' ? optarg : state_dir;
		only_check |= option == 'k';
		is_private |= option == 'p';
	}
	if (optind < argc || state_dir[0] == '\0') {
		if (optind < argc)
			log_error("unexpected argument '%s'; see 'judderd --help'", argv[optind]);
		else
			log_error("--state-dir needs a directory");
		return EXIT_USAGE;
	}
	journal_take_over_log();
	return_large_blocks_at_once();
	if (!is_private)
		return run_with_config(config_path, state_dir, only_check);
	log_set_level(LOG_LEVEL_WARNING);
	return server_run(&(struct config){ 0 }, NULL, true);
}
