/*
 * The library's one lock, for everything off the usual path. While a thread holds it, it cannot be
 * cancelled, and its errno is kept for it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void library_lock(void);
bool library_try_lock(void);
void library_unlock(void);

/* Unlocks until library_wake_all() or the monotonic deadline; false after the deadline. */
bool library_wait(uint64_t deadline_ns);
void library_wake_all(void);

/* In the child of a fork. True if a thread that is now gone was holding the lock. */
bool library_reset_lock(void);
