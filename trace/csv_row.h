/* The cells of one line of CSV. */
#pragma once

#include <csv.h>

#include "base/array.h"
#include "trace/text_lines.h"

struct csv_row {
	struct csv_parser parser;
	ARRAY_OF(char) text;
	ARRAY_OF(const char *) cells; /* in `text`, without quotes or padding */
	size_t n_filled;              /* up to the last cell that is not empty */
};

void csv_row_init(struct csv_row *row);
void csv_row_deinit(struct csv_row *row);

/* 0 or -ENOMEM; or -EBADMSG for a quote out of place, with the cells before it. */
int csv_row_split(struct csv_row *row, const struct text_line *line, char separator);

/* The index of the first cell with this text, whatever its case, or -1. */
int csv_row_find(const struct csv_row *row, const char *text);
