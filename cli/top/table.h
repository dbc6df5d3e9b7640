/* A table that fits its pen: names are shortened, and then the least needed columns are left out.
 */
#pragma once

#include <stddef.h>

#include "base/macros.h"
#include "cli/top/pen.h"

#define TABLE_COLUMNS_MAX 8
/* Before the first column, for a selection's mark. */
#define TABLE_MARGIN 2

struct column {
	const char *title;
	enum {
		COLUMN_NAME,   /* as wide as its cells, and not shortened below `width` */
		COLUMN_TEXT,   /* at least `width`, so that a change does not move the others */
		COLUMN_NUMBER, /* the same, and set to the right */
		COLUMN_REST,   /* the last: all that is left, and at least `width` */
	} kind;
	int width;
	int need; /* the lowest goes first */
};

struct cell {
	enum style style;
	char text[256];
};

struct table {
	const struct column *columns;
	size_t n_columns, n_rows;
	const void *data;
	struct cell (*cell)(const void *data, size_t row, size_t column);
	bool is_needless[TABLE_COLUMNS_MAX]; /* left out even if there is room */
	int widths[TABLE_COLUMNS_MAX];       /* from table_fit(); 0 for one that is left out */
};

#define TABLE_OF(column_array, count, source, function)         \
	((struct table){ .columns = (column_array),             \
			 .n_columns = ARRAY_SIZE(column_array), \
			 .n_rows = (count),                     \
			 .data = (source),                      \
			 .cell = (function) })

struct cell cell_of(enum style style, const char *format, ...) PRINTF_LIKE(2, 3);

/* A dash if the value is NAN. */
struct cell number_cell(double value, int decimals, const char *unit);

void table_fit(struct table *table, const struct pen *pen);
void table_draw_heading(const struct table *table, struct pen *pen);

/* Leaves the pen on the row, at the start of a COLUMN_REST. */
void table_draw_row(const struct table *table, struct pen *pen, size_t row, bool is_selected);

/* All of the above, for the rows that fit. It says how many do not. */
void table_draw(struct table *table, struct pen *pen);
