/* `judder top` on the whole of a terminal, with keys. */
#pragma once

#include "cli/top/link.h"

#ifdef WITH_NCURSES

/* Whether standard output is a terminal that can move its cursor. */
bool top_screen_is_possible(void);

/* Until `count` intervals have ended, a key or a signal. Logs its error; gives the exit status. */
int top_screen_run(struct top_link *link, uint64_t count);

#else

static inline bool
top_screen_is_possible(void)
{
	return false;
}

#define top_screen_run(link, count) EXIT_FAILURE

#endif
