/* Rebuilds, from its ring file alone, a session as it was when its daemon died. */
#pragma once

#include "daemon/session.h"

/* Start from zero. */
struct salvage {
	/* Stopped, and with no ring: its clocks and its feeds' counts are all that is set. */
	struct session session;
	struct chunk_list chunks;
	uint64_t n_events;
	bool is_from_another_boot;
	char damage[160]; /* in words; "" if there is none */
};

/*
 * For a thread other than the event loop's. -EBADMSG if the file gives nothing, and is no sound and
 * empty ring either.
 */
int salvage_read(struct salvage *salvage, int fd, const _Atomic bool *is_cancelled,
		 struct problem *problem);
void salvage_deinit(struct salvage *salvage);
