/* Fork and thread exit. Unloading needs nothing: the library is linked never to be unloaded. */
#pragma once

#include <stdbool.h>

/* Has the calling thread's buffer and watcher cleaned up when it exits. */
bool lifecycle_watch_thread(void);
