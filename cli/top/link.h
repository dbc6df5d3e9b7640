/* Keeps a model up to date from the daemon, without ever waiting for it, and outlasts a restart. */
#pragma once

#include "cli/client.h"
#include "cli/top/model.h"

struct top_link {
	struct client client; /* poll its descriptor, which is -1 while the daemon is away */
	struct top_model model;
	uint64_t interval_ns;
	uint64_t due_ns, asked_ns; /* monotonic; the second is 0 unless a reply is awaited */
	uint64_t n_intervals;      /* that have ended, in a reply or a problem */
};

/* Waits for the first reply. Logs its error; end it with top_link_close() in any case. */
int top_link_open(struct top_link *link, const char *directory, uint64_t interval_ns);
void top_link_close(struct top_link *link);

/* Call it when the descriptor is readable, and at `due_ns`. True if the model has changed. */
bool top_link_serve(struct top_link *link);
