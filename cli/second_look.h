/* Keeps a way back to a trace that is being written, to print its verdict afterwards. */
#pragma once

#include <stdint.h>

#include "cli/output.h"

/* All zeroes is none. */
struct second_look {
	FILE *trace; /* the output's file or, for a stream, a copy in memory */
	bool is_copy;
	uint64_t size;
};

void second_look_init(struct second_look *look, const struct output *output);
void second_look_deinit(struct second_look *look);

/* Takes what the output took. Gives up on a trace that would be slow or large to measure. */
void second_look_add(struct second_look *look, const void *data, size_t size);

/* On stderr; or else how to get it. Nothing for a trace without frames. */
void second_look_print(const struct second_look *look);
