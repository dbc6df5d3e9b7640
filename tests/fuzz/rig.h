/* What the targets for files share. */
#pragma once

#include <stdbool.h>

#include "tests/fuzz/fuzz.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

/*
 * Whether to try the `way`th of `n_ways` on an input of this size. A replay tries all of them, and
 * libFuzzer one, which keeps its runs short.
 */
bool is_turn_of(size_t way, size_t n_ways, size_t size);

/* Takes the next of the files in `rest`, which "\n--\n" separates. The first newline is its own. */
bool take_next_file(struct bytes *rest, struct bytes *file);

/* Sends stdout to an empty file in memory. */
void capture_stdout(void);

/* What has been written since, with a NUL after it. The caller frees it. */
char *captured_stdout(size_t *size);
