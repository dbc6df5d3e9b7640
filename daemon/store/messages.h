/* The store's parts of the control protocol's replies. */
#pragma once

#include "daemon/replies.h"
#include "daemon/store/store.h"

/* Fills and returns `out`, which points into the store; NULL without a state directory. */
Control__Storage *describe_storage(const struct daemon *daemon, Control__Storage *out);

/* `since_ns` is how far back to go. */
int reply_with_incidents(struct daemon *daemon, struct catalog *catalog, uint64_t since_ns,
			 reply_sender *send, void *data);
