#pragma once

#include <sys/types.h>

/* A reader's bytes. `read` returns their number, 0 at the end, or a negative errno. */
struct trace_input {
	ssize_t (*read)(void *context, void *data, size_t size);
	void *context;
};
