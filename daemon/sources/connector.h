/* A connector's state, from its directory in sysfs. */
#pragma once

#include <string.h>

#include "daemon/sources/gpu_files.h"

/* False too if the file cannot be read. */
static inline bool
connector_says(const struct gpu_files *files, const char *directory, const char *name,
	       const char *wanted)
{
	char text[32];

	gpu_files_read_text(files, directory, name, text, sizeof(text));
	return strcmp(text, wanted) == 0;
}
