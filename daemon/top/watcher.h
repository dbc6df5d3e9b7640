/* The daemon's side of `judder top`: a listener for each client, which exists only while it asks.
 */
#pragma once

#include "daemon/replies.h"

struct top_watcher;

/* Makes `*watcher` if it is NULL. */
int reply_with_top(struct daemon *daemon, struct top_watcher **watcher, reply_sender *send,
		   void *data, struct problem *problem);
void top_watcher_free(struct top_watcher *watcher);
