/* The runner is a program of its own, so that this one links no GL. It parses the options. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/child_environment.h"
#include "cli/commands.h"
#include "cli/locate.h"

static const char help[] =
	"Usage: judder bench [WORKLOAD...] [OPTION...]\n"
	"\n"
	"Time drawing on the CPU and on the GPU, apart. It needs no display. A WORKLOAD is a\n"
	"built-in one's name, a GLSL fragment shader, a shared object, or a folder of those;\n"
	"the default is all that are built in. Times are for one loop.\n"
	"\n"
	"  --list              only name the workloads\n"
	"  --match LIST        only names with one of these in them; ^ and $ anchor one,\n"
	"                      and ~ before it excludes\n"
	"  --device GPU        a node such as /dev/dri/renderD128, EGL's number, or software\n"
	"  --platform NAME     only device, surfaceless or gbm, not the first that works\n"
	"  --size WxH          of the target (default 1280x720)\n"
	"  --msaa N            samples per pixel (default 0)\n"
	"  --gpu-ms MS         choose the loops that make a frame this long (default 5)\n"
	"  --loops N           this many a frame; 'forever' holds a load until interrupted\n"
	"  --max-loops N       never more than this (default 1000000)\n"
	"  --frame-lag N       frames in flight, and frames of warm-up (default 5)\n"
	"  --samples N         each in a fresh process and context (default 10)\n"
	"  --timeout TIME      give up on a set-up or frame that takes this long\n"
	"                      (default 10s, or five times --gpu-ms if that is more)\n"
	"  --no-fork           keep to one process, as for a debugger; there is no timeout\n"
	"  --no-timing-thread  finish each frame, and time CPU and GPU together\n"
	"  --write-png DIR     save what each workload drew, as NAME.png\n"
	"  --json              print results that 'judder compare' reads\n";

static bool
asks_for_help(char **argv)
{
	for (; *argv && strcmp(*argv, "--") != 0; argv++)
		if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0)
			return true;
	return false;
}

#ifdef WITH_BENCH
static void
become_runner(char **argv)
{
	static char name[] = "judder";
	autofree char *path = locate_library(BENCH_RUNNER_FILE);

	if (!path) {
		log_error(BENCH_RUNNER_FILE " is not in " PKGLIBDIR
					    ": install the package judder-bench, or judder again");
		return;
	}
	/* What stands in for a closed one must do so there too. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		fcntl(fd, F_SETFD, 0);
	argv[0] = name;
	/* The shim's work in each GL call would be timed as the driver's. */
	if (child_environment_drop_shim() == 0)
		execv(path, argv);
	log_error("cannot start %s: %s", path, strerror(errno));
}
#else
static void
become_runner(char **argv)
{
	log_error("this judder was built with --disable-bench; configure it with --enable-bench");
}
#endif

int
command_bench(int argc, char **argv)
{
	if (asks_for_help(argv)) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	become_runner(argv);
	return EXIT_FAILURE;
}
