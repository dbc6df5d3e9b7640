/* What a command's file says about whether libraries can be preloaded into it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

enum obstacle {
	OBSTACLE_NONE, /* or none that can be seen */
	OBSTACLE_STATIC,
	OBSTACLE_WORD_SIZE,
	OBSTACLE_ARCHITECTURE,
	OBSTACLE_SETUID,
	OBSTACLE_SETGID,
	OBSTACLE_CAPABILITIES,
};

struct executable {
	enum obstacle obstacle;
	char path[PATH_MAX]; /* of the binary that would run */
	bool is_interpreter; /* the command is a script */
};

/* Follows PATH as execvp() does, and then #! lines, also through env(1). */
void executable_inspect(const char *command, struct executable *out);
