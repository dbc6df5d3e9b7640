/* Reads the GPU sources on a thread, and remembers when a GPU was throttled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct throttle_watch;

/* Of the GPU with this node, or for "" of any. NULL if it cannot be started, which is logged. */
struct throttle_watch *throttle_watch_start(const char *node);

/* The others accept NULL. */
void throttle_watch_stop(struct throttle_watch *watch);

/* Waits, briefly, for a reading that is made after this call. False if no GPU tells of throttling.
 */
bool throttle_watch_catch_up(struct throttle_watch *watch);

bool throttle_watch_saw(struct throttle_watch *watch, uint64_t from_ns, uint64_t to_ns);
