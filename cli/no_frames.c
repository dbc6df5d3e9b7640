#include "cli/no_frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "ipc/sockets.h"

#if __SIZEOF_POINTER__ == 8
#define OTHER_WORD_SIZE "32-bit"
#else
#define OTHER_WORD_SIZE "64-bit"
#endif

/* A launcher may be static, or of another kind, and start an app that is not. */
#define ONLY_CHILDREN "so judder cannot attach to it, only to programs that it starts"
/* Vulkan's loader still switches on a layer whose manifest is in one of the system's folders. */
#define IGNORED                                                                      \
	"so the loader ignores LD_PRELOAD (Vulkan frames may still reach a judderd " \
	"in " RUNTIME_DIR_DEFAULT ")"
#define DISABLE_VARIABLE "JUDDER_VULKAN_DISABLE"

static const struct {
	const char *fact, *effect, *fix;
} obstacles[] = {
	[OBSTACLE_STATIC] = { "is statically linked", ONLY_CHILDREN,
			      "if it draws by itself, link it dynamically" },
	[OBSTACLE_WORD_SIZE] = { "is a " OTHER_WORD_SIZE " program", ONLY_CHILDREN,
				 "if it draws by itself, use a " OTHER_WORD_SIZE
				 " build of judder" },
	[OBSTACLE_ARCHITECTURE] = { "is for another architecture", ONLY_CHILDREN,
				    "if it draws by itself, use a judder built for that one" },
	[OBSTACLE_SETUID] = { "is setuid", IGNORED,
			      "run judder as the file's owner, or use a copy without that bit" },
	[OBSTACLE_SETGID] = { "is setgid", IGNORED,
			      "run judder under the file's group, or use a copy without that bit" },
	[OBSTACLE_CAPABILITIES] = { "has file capabilities", IGNORED,
				    "run judder as root, or use a copy without them" },
};

static void
warn_of_obstacle(const char *before, const char *command, const struct executable *executable)
{
	char which[PATH_MAX + 32] = "";

	if (executable->is_interpreter)
		snprintf(which, sizeof(which), " is a script for %s, which", executable->path);
	else if (strcmp(command, executable->path) != 0)
		snprintf(which, sizeof(which), " (%s)", executable->path);
	log_warning("%s'%s'%s %s, %s; %s", before, command, which,
		    obstacles[executable->obstacle].fact, obstacles[executable->obstacle].effect,
		    obstacles[executable->obstacle].fix);
}

static void
tell_what_is_left_out(void)
{
#ifndef WITH_GL
	log_info("this judder was built with --disable-gl, so it cannot see GL frames");
#endif
#ifndef WITH_VULKAN
	log_info("this judder was built with --disable-vulkan, so it cannot see Vulkan frames");
#else
	if (getenv(DISABLE_VARIABLE))
		log_info(DISABLE_VARIABLE " is set, so judder cannot see Vulkan frames");
#endif
}

void
no_frames_foresee(const char *command, const struct executable *executable)
{
	if (executable->obstacle != OBSTACLE_NONE)
		warn_of_obstacle("", command, executable);
#if !defined(WITH_GL) && !defined(WITH_VULKAN)
	tell_what_is_left_out();
#endif
}

void
no_frames_explain(const struct child *child, const struct executable *executable)
{
	if (strcmp(basename(child->name), "judder") == 0 &&
	    strcmp(child->first_argument ?: "", "bench") == 0) {
		log_info("a benchmark shows no frames: its samples are spans in the category "
			 "'bench'");
		return;
	}
	if (executable->obstacle != OBSTACLE_NONE) {
		warn_of_obstacle("no frames: ", child->name, executable);
		return;
	}
	if (child_count_survivors(child) > 0)
		log_info("no frames yet: '%s' has ended before what it left running was seen to "
			 "draw",
			 child->name);
	else
		log_info("no frames: no GL swap or Vulkan present was seen in '%s'. It may draw "
			 "without them, have ended too early, have handed over to an instance that "
			 "was running already, or have started an app that is static, setuid, "
			 "in a sandbox or without judder's environment",
			 child->name);
	tell_what_is_left_out();
}
