/*
 * The process's monotonic and boot clocks, libevent's included, move only when they are told to. So
 * an input does the same each time, and waits for no timer.
 */
#pragma once

#include <stdint.h>

/* Beyond any real uptime, so that the kernel never ends a wait for a deadline. */
#define CLOCK_START_NS (UINT64_C(1) << 57)

void clock_start_over(void);
void clock_advance(uint64_t ns);
void clock_suspend(uint64_t ns);
