/*
 * In judderd: a source that runs in the helper while one answers, and in this process otherwise.
 * Each change of place ends its levels with a gap.
 */
#pragma once

#include "daemon/sources/source.h"

/* What to run in the place of `type`: itself, if no helper could host it. */
#ifdef WITH_HELPER
const struct source_type *helped_source_for(const struct source_type *type);
#else
static inline const struct source_type *
helped_source_for(const struct source_type *type)
{
	return type;
}
#endif
