/* The lines of a text in UTF-8, or in UTF-16 of either byte order, however they end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "trace/input.h"

#define TEXT_LINE_LIMIT_KIB 64

struct text_line {
	const char *text; /* not terminated, and valid until the next line is read */
	size_t length;
	uint64_t number; /* from 1 */
	bool has_end;    /* only the last line can lack one */
};

struct text_lines;

int text_lines_new(struct trace_input input, struct text_lines **out);
void text_lines_free(struct text_lines *lines);
DEFINE_CLEANUP(struct text_lines *, text_lines_free)

/*
 * 1, or 0 after the last line. -EMSGSIZE for a line over the limit and -EILSEQ for broken UTF-16,
 * both with `out->number` set; or the input's error.
 */
int text_lines_next(struct text_lines *lines, struct text_line *out);
