/* A folder that lasts for one input, in memory if possible. */
#pragma once

#include <stddef.h>

struct scratch_path {
	char text[320];
};

/* Also starts the clock over. */
void scratch_begin(void);

/* Also requires that no descriptor has been left open since the beginning. */
void scratch_end(void);

struct scratch_path scratch_path(const char *name);

/* Makes the folders that it needs. */
void scratch_append(const char *name, const void *data, size_t size);
