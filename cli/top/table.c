#include "cli/top/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define GAP 2
#define NAME_COLUMNS_MAX 40

struct cell
cell_of(enum style style, const char *format, ...)
{
	struct cell cell = { .style = style };
	va_list args;

	va_start(args, format);
	vsnprintf(cell.text, sizeof(cell.text), format, args);
	va_end(args);
	return cell;
}

struct cell
number_cell(double value, int decimals, const char *unit)
{
	return isnan(value) ? cell_of(STYLE_FAINT, "-")
			    : cell_of(STYLE_PLAIN, "%.*f%s", decimals, value, unit);
}

static int
full_width(const struct table *table, const struct pen *pen, size_t index)
{
	const struct column *column = &table->columns[index];
	int width = pen_width_of(pen, column->title);

	if (column->kind == COLUMN_REST)
		return column->width;
	for (size_t row = 0; row < table->n_rows; row++) {
		int cell_width = pen_width_of(pen, table->cell(table->data, row, index).text);

		width = MAX(width, cell_width);
	}
	return column->kind == COLUMN_NAME ? MIN(width, NAME_COLUMNS_MAX)
					   : MAX(width, column->width);
}

static int
spare_columns(const struct table *table, const struct pen *pen)
{
	int spare = pen->n_columns - TABLE_MARGIN + GAP;

	for (size_t i = 0; i < table->n_columns; i++)
		spare -= table->widths[i] ? table->widths[i] + GAP : 0;
	return spare;
}

/* The first column always stays. */
static bool
leave_one_out(struct table *table)
{
	size_t least = 0;

	for (size_t i = 1; i < table->n_columns; i++)
		if (table->widths[i] &&
		    (!least || table->columns[i].need < table->columns[least].need))
			least = i;
	if (least)
		table->widths[least] = 0;
	return least;
}

void
table_fit(struct table *table, const struct pen *pen)
{
	int full[TABLE_COLUMNS_MAX], spare, spare_before;

	for (size_t i = 0; i < table->n_columns; i++) {
		const struct column *column = &table->columns[i];

		full[i] = table->is_needless[i] ? 0 : full_width(table, pen, i);
		table->widths[i] =
			column->kind == COLUMN_NAME ? MIN(full[i], column->width) : full[i];
	}
	while ((spare = spare_columns(table, pen)) < 0 && leave_one_out(table))
		continue;
	do {
		spare_before = spare;
		for (size_t i = 0; spare > 0 && i < table->n_columns; i++) {
			if (table->widths[i] && table->widths[i] < full[i]) {
				table->widths[i]++;
				spare--;
			}
		}
	} while (spare < spare_before);
	for (size_t i = 0; i < table->n_columns; i++)
		if (table->columns[i].kind == COLUMN_REST && table->widths[i])
			table->widths[i] += spare;
}

/* Returns where the next column starts. */
static int
draw_cell(const struct table *table, struct pen *pen, size_t index, int start, struct cell cell)
{
	int width = table->widths[index];
	bool is_number = table->columns[index].kind == COLUMN_NUMBER;

	if (width == 0)
		return start;
	pen_skip_to(pen, cell.style,
		    start + (is_number ? width - pen_width_of(pen, cell.text) : 0));
	pen_write_within(pen, cell.style, cell.text, width);
	return start + width + GAP;
}

void
table_draw_heading(const struct table *table, struct pen *pen)
{
	int start = TABLE_MARGIN;

	for (size_t i = 0; i < table->n_columns; i++)
		start = draw_cell(table, pen, i, start,
				  cell_of(STYLE_HEADING, "%s", table->columns[i].title));
	pen_skip_to(pen, STYLE_HEADING, pen->n_columns);
	pen_end_line(pen);
}

void
table_draw_row(const struct table *table, struct pen *pen, size_t row, bool is_selected)
{
	int start = TABLE_MARGIN;

	if (is_selected)
		pen_write(pen, STYLE_STRONG, ">");
	for (size_t i = 0; i < table->n_columns; i++) {
		struct cell cell = table->cell(table->data, row, i);

		if (is_selected && cell.style == STYLE_PLAIN)
			cell.style = STYLE_STRONG;
		start = draw_cell(table, pen, i, start, cell);
	}
}

void
table_draw(struct table *table, struct pen *pen)
{
	size_t room = (size_t)MAX(pen->n_rows - pen->row - 1, 0);
	size_t n_shown = table->n_rows <= room || room < 2 ? MIN(table->n_rows, room) : room - 1;
	size_t n_left = table->n_rows - n_shown;

	table->n_rows = n_shown;
	table_fit(table, pen);
	table_draw_heading(table, pen);
	for (size_t row = 0; row < n_shown; row++) {
		table_draw_row(table, pen, row, false);
		pen_end_line(pen);
	}
	if (n_left > 0) {
		pen_skip_to(pen, STYLE_PLAIN, TABLE_MARGIN);
		pen_write(pen, STYLE_FAINT, cell_of(STYLE_FAINT, "and %zu more", n_left).text);
		pen_end_line(pen);
	}
}
