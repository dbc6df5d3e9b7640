/*
 * The library's one thread. It sleeps until the daemon has something to say or, with no daemon,
 * until the next try at connecting.
 *
 * A process ends when its last thread does, so ours must not outlive the app's. It therefore
 * leaves with the thread that started it, and the next use of any site starts another.
 *
 * Calls need the library's lock.
 */
#pragma once

#include <stdbool.h>

/* Starts it unless it runs. The first call in a process also connects. */
void watcher_start(void);
void watcher_stop(void);

/* Stops it if the calling thread started it. */
void watcher_thread_exits(void);

/* In the child of a fork, which has no watcher. */
void watcher_forget(bool is_torn);
