/* Says on stderr why a command gives no frames. */
#pragma once

#include "cli/child.h"
#include "cli/executable.h"

/* What can be told before it runs, if anything. */
void no_frames_foresee(const char *command, const struct executable *executable);

/* It has ended, and was not seen to swap or present. */
void no_frames_explain(const struct child *child, const struct executable *executable);
