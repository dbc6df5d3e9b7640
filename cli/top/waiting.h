/*
 * Signals as flags. A descriptor would not do: with signals blocked, nothing could end a write to a
 * full pipe or a stopped terminal.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Catches those that ask a program to end, and with `has_screen` those of job control and size. */
void top_signals_catch(bool has_screen);
void top_signals_release(void);

bool top_is_asked_to_end(void);

/* Whether it has come since the last such call. */
bool top_signal_take(int number);

/* Until a descriptor is ready, a signal has come, or the monotonic deadline. */
void top_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns);
