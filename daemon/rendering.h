/* Follows whether any producer renders, and tells the sources. See "Rendering" in ipc/shm.h. */
#pragma once

#include "daemon/producer.h"

/* What was last seen of one producer. Start from zero. */
struct rendering_seen {
	uint64_t stamp;
	uint64_t at_ns;    /* what the stamp is taken to mean */
	uint64_t n_frames; /* recorded, while there is no stamp */
};

int rendering_start(struct daemon *daemon);
void rendering_stop(struct daemon *daemon);

/* For after each of a producer's messages, and at each poll. */
void rendering_look(const struct producer *producer, struct rendering_seen *seen);
