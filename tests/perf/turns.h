/* The app's side of contest.py: it draws only in the turns that it is given. */
#pragma once

#include <stdint.h>

/* Waits for a turn, and gives its number of frames. 0 when there are no more. */
unsigned turn_wait(void);

/* `timed_ns` is the time that the turn's frames took. */
void turn_end(uint64_t timed_ns);
