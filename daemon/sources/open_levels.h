/* The levels that a source has begun and not ended, for when it cannot end them itself. */
#pragma once

#include "daemon/sources/source.h"

/* Start from zero. */
struct open_levels {
	struct open_level *table; /* NULL if there are none */
};

void open_levels_follow(struct open_levels *levels, const struct source_sample *sample);

/* Gives the host a gap for each. */
void open_levels_end(struct open_levels *levels, struct source_host *host, uint64_t at_ns);

void open_levels_clear(struct open_levels *levels);
