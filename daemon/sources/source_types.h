/* Every source. The registry lists those that were not configured out. */
#pragma once

#include "daemon/sources/source.h"

extern const struct source_type vblank_source;
extern const struct source_type fdinfo_source;
extern const struct source_type sysfs_source;
extern const struct source_type nvml_source;
extern const struct source_type tracefs_source;
